"""Rich observations for other people's tabular environments."""

from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_gym.emissions import Emission, make_emission


class EmitObservation(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Show a `Discrete` observation through an emission; dynamics, rewards and endings stay as they are.

    The default is a fixed random vector per state, plus noise. `reset(seed=)` seeds that noise without
    disturbing the environment's own chance. `info["latent_state"]` holds the state, counted from 0.

    Args:
        env: an environment with a `Discrete` observation space.
        emission: an `Emission` or its name. It is always told that the level is 0.
        instance: seeds the emission's fixed parameters.
        **options: those of `make_emission`, such as `noise`.

    Raises:
        ValueError: the observations are not `Discrete`, or an option is out of range.
    """

    def __init__(
        self, env: gym.Env, emission: Emission | str = "embedding", instance: int = 0, **options: Any
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, emission=emission, instance=instance, **options)
        gym.Wrapper.__init__(self, env)
        space = env.observation_space
        if not isinstance(space, gym.spaces.Discrete):
            raise ValueError(f"EmitObservation needs a Discrete observation space, got {space}")
        if options.get("observe_level"):
            raise ValueError("EmitObservation has no level to show; from_toy_text gives a task with levels")
        self.emission = make_emission(emission, int(space.n), instance=instance, **options)
        self.observation_space = self.emission.space
        self._start, self._core = int(space.start), env.unwrapped
        self._rng = np.random.default_rng()
        self._inner_rng: np.random.Generator | None = None
        self._carry: Any = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the environment and the emission's exogenous state; `seed` seeds both."""
        state, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1,)))
            self._inner_rng = self.np_random
        self._follow_np_random()
        self._carry = self.emission.initial(1, self._rng)
        return self._show(state, info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Step the environment, and show its next state through the emission."""
        state, reward, terminated, truncated, info = self.env.step(action)
        self._follow_np_random()
        observation, info = self._show(state, info)
        return observation, reward, terminated, truncated, info

    def _follow_np_random(self) -> None:
        """A new `np_random` gives new noise too; spawning leaves its own draws as they are."""
        if self._inner_rng is not (current := self._core.np_random):
            self._inner_rng, self._rng = current, current.spawn(1)[0]

    def _show(self, state: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        index = int(state) - self._start
        batch, self._carry = self.emission.sample(np.array([index]), np.zeros(1, int), self._carry, self._rng)
        return batch[0], {**info, "latent_state": index}
