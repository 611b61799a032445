"""Gymnasium's vector interface over a batch."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from bmdp_gym.arguments import integer
from bmdp_gym.env import BlockMDPEnv

AUTORESET_MODES = {
    spelling: mode
    for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP, AutoresetMode.DISABLED)
    for spelling in (mode, mode.value, mode.name.lower())
}


class BlockMDPVectorEnv(VectorEnv):
    """`num_envs` copies of a `BlockMDPEnv`, with no Python loop over them; wrappers on `env` are left out.

    All episodes are as long, so the copies start and end together.

    Args:
        env: a `BlockMDPEnv`, or a wrapper around one.
        num_envs: the number of copies.
        autoreset_mode: an `AutoresetMode`, or its value.
        max_episode_steps: truncate episodes after this many steps, as `TimeLimit` does; None or -1 for never.

    Raises:
        TypeError: `env` is no `BlockMDPEnv`.
        ValueError: an argument is out of range, or a batch of observations would be too large.
    """

    def __init__(
        self,
        env: gym.Env,
        num_envs: int,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
    ) -> None:
        single = getattr(env, "unwrapped", env)
        if not isinstance(single, BlockMDPEnv):
            raise TypeError(f"env must be a BlockMDPEnv, got {type(single).__name__}")
        if not isinstance(autoreset_mode, AutoresetMode | str) or autoreset_mode not in AUTORESET_MODES:
            raise ValueError(
                f"autoreset_mode must be a gymnasium.vector.AutoresetMode, got {autoreset_mode!r}"
            )
        self._single, self._batch = single, single.batch(integer("num_envs", num_envs, 1))
        self.num_envs, self.render_mode = self._batch.n, single.render_mode
        self.mdp, self.emission, self.horizon = single.mdp, single.emission, single.horizon
        unlimited = max_episode_steps is None or max_episode_steps == -1
        self.max_episode_steps = None if unlimited else integer("max_episode_steps", max_episode_steps, 1)
        self._last_level = min(self.horizon, self.max_episode_steps or self.horizon)
        self.autoreset_mode = AUTORESET_MODES[autoreset_mode]
        self.metadata = {**single.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = single.observation_space
        self.single_action_space = single.action_space
        self.observation_space = batch_space(single.observation_space, self.num_envs)
        self.action_space = batch_space(single.action_space, self.num_envs)
        self._paths: list[np.ndarray] = []

    @property
    def optimal_value(self) -> float:
        """The largest expected return over the whole horizon, exactly."""
        return self._single.optimal_value

    @property
    def uniform_value(self) -> float:
        """The expected return of uniformly random actions over the whole horizon, exactly."""
        return self._single.uniform_value

    def batch(self, n: int, seed: int | np.random.Generator | None = None) -> Any:
        """`n` separate copies, as in `BlockMDPEnv.batch`."""
        return self._single.batch(n, seed)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode in every copy.

        Args:
            seed: an integer, or a list of them that together seed the one generator of all copies.
            options: ignored, but for a "reset_mask", which must select every copy.

        Returns:
            Observations [num_envs, ...], and `info` with "latent_state" and "level", each [num_envs].

        Raises:
            ValueError: the mask leaves out a copy.
        """
        if options and not np.all(options.get("reset_mask", True)):
            raise ValueError(
                "these copies reset together; for a partial reset_mask use vectorization_mode='sync'"
            )
        if isinstance(seed, list | tuple | np.ndarray):
            given = [entry for entry in seed if entry is not None]
            seed = int(np.random.SeedSequence(given).generate_state(1, np.uint64)[0]) if given else None
        super().reset(seed=seed)
        self._batch.rng = self.np_random
        return self._shown(self._batch.reset()), self._info()

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Take one action in each copy.

        Args:
            actions: integers, [num_envs].

        Returns:
            Observations [num_envs, ...]; rewards, terminations and truncations, each [num_envs]; and `info`.

        Raises:
            ResetNeeded: no episodes are under way, and autoreset does not start them.
            ValueError: the actions have another shape or type, or one is not the task's.
        """
        batch, n = self._batch, self.num_envs
        if self._np_random is not batch.rng:
            batch.redraw_future(self.np_random)
        if batch.level < self._last_level:
            observations, rewards = batch.step(actions)
        elif self.autoreset_mode is AutoresetMode.NEXT_STEP:
            observations, rewards = batch.reset(), np.zeros(n)
        else:
            raise ResetNeeded(f"the episodes ended after {batch.level} steps: call reset() before step()")
        terminated, truncated = batch.level == self.horizon, batch.level == self.max_episode_steps
        info = self._info()
        if (terminated or truncated) and self.autoreset_mode is AutoresetMode.SAME_STEP:
            final = self._masked(final_obs=np.fromiter(observations, dtype=object, count=n), final_info=info)
            observations = batch.reset()
            info = self._info() | final
        return self._shown(observations), rewards, np.full(n, terminated), np.full(n, truncated), info

    def render(self) -> Any:
        """One frame per copy. Raises `ResetNeeded` if no episodes have been started."""
        from bmdp_gym.rendering import render

        if self.render_mode is None:
            return self._single.render()
        if not self._paths:
            raise ResetNeeded("render() was called before reset()")
        copies = zip(np.transpose(self._paths).tolist(), self._observations, strict=True)
        return tuple(render(self.render_mode, self.mdp, self.emission, *copy) for copy in copies)

    def _shown(self, observations: np.ndarray) -> Any:
        if self.render_mode:
            self._paths[self._batch.level :] = [self._batch.states]
            self._observations = observations.copy()
        return tuple(observations) if isinstance(self.observation_space, gym.spaces.Tuple) else observations

    def _info(self) -> dict[str, Any]:
        levels = np.full(self.num_envs, self._batch.level)
        return self._masked(latent_state=self._batch.states.copy(), level=levels)

    def _masked(self, **entries: Any) -> dict[str, Any]:
        """Gymnasium pairs each key with a mask of the copies that have it."""
        return entries | {f"_{key}": np.ones(self.num_envs, dtype=bool) for key in entries}
