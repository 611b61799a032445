"""A latent MDP seen through an emission, as a Gymnasium environment."""

import operator
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from bmdp_gym import planning
from bmdp_gym.batch import Batch
from bmdp_gym.emissions import Emission, Latent, make_emission
from bmdp_gym.emissions.aliased import Aliased
from bmdp_gym.emissions.base import is_additive
from bmdp_gym.emissions.named import is_latent
from bmdp_gym.emissions.one_hots import OneHotRows
from bmdp_gym.emissions.unroll import carry_at, is_built_in, unroll, worth_unrolling
from bmdp_gym.limits import check_episode
from bmdp_gym.mdp import LatentMDP

BLOCK_VALUES = 16_384  # noise is drawn this many values at a time: few calls, and it stays in cache


class BlockMDPEnv(gym.Env[Any, Any]):
    """A block MDP: hidden states follow `mdp`, and the agent sees what `emission` makes of them.

    Actions are `Discrete(mdp.n_actions)`. An episode has `mdp.horizon` steps and ends with
    `terminated=True`. `info` holds `latent_state` and `level`, for evaluation. A copy that is given a new
    `np_random` in mid-episode has a future of its own.

    Args:
        mdp: the latent task.
        emission: an `Emission`, or a name in `emissions.EMISSIONS`.
        render_mode: None, "rgb_array" or "ansi".
        **emission_options: `instance`, `observe_level`, `noise` and the rest of `make_emission`'s options.

    Raises:
        TypeError: `mdp` is no `LatentMDP`, or an option is unknown.
        ValueError: an option is out of range, or one episode's observations would not fit in memory.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array", "ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self,
        mdp: LatentMDP,
        emission: Emission | str = "gaussian",
        *,
        render_mode: str | None = None,
        **emission_options: Any,
    ) -> None:
        if not isinstance(mdp, LatentMDP):
            raise TypeError(f"mdp must be a LatentMDP, got {type(mdp).__name__}")
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise ValueError(f"render_mode must be None, 'rgb_array' or 'ansi', got {render_mode!r}")
        self.metadata = dict(self.metadata)  # Gymnasium's vector environments write to it
        self.mdp, self.horizon, self.render_mode = mdp, mdp.horizon, render_mode
        shown = np.arange(mdp.n_states) if is_latent(emission) else mdp.appearances
        self.emission = make_emission(
            emission, shown.max() + 1, mdp.horizon, backdrop=mdp.backdrop, **emission_options
        )
        if (shown != np.arange(mdp.n_states)).any():
            self.emission = Aliased(self.emission, shown)
        self.observation_space = self.emission.space
        check_episode(self.horizon, self.observation_space)
        self.action_space = gym.spaces.Discrete(mdp.n_actions)
        self._additive: Any = self.emission if is_additive(self.emission) else None
        self._one_hots = isinstance(getattr(self._additive, "means", None), OneHotRows)
        self._unrolled = worth_unrolling(self.emission, mdp.n_states)
        self._block = max(1, BLOCK_VALUES // int(np.prod(self.observation_space.shape or ())))
        self._discrete = isinstance(self.observation_space, gym.spaces.Discrete)
        self._path: list[int] = []
        self._actions: list[int] = []
        self._reward = 0.0
        self._carry: Any = None
        self._shown_carry: Any = None

    @cached_property
    def optimal_value(self) -> float:
        """The largest expected return, exactly."""
        return planning.optimal_value(self.mdp)

    @cached_property
    def uniform_value(self) -> float:
        """The expected return of uniformly random actions, exactly."""
        return planning.uniform_value(self.mdp)

    def batch(self, n: int, seed: int | np.random.Generator | None = None) -> Batch:
        """`n` separate copies that step together and leave this environment untouched.

        Args:
            n: the number of copies.
            seed: seeds their one generator.

        Raises:
            ValueError: `n` is not a positive integer, or a batch of observations would be too large.
        """
        return Batch(self.mdp, self.emission, n, seed)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode.

        Args:
            seed: seeds the chance in this episode and later ones; it never changes the task.
            options: ignored.

        Returns:
            The first observation, and `info` with "latent_state" and "level".
        """
        super().reset(seed=seed)
        self._rng = rng = self.np_random
        state = int(self.mdp.sample_initial(1, rng)[0])
        self._path, self._actions = [state], []
        self._carry = self.emission.initial(1, rng)
        self._draw_ahead(0)
        return self._observe(state, 0), {"latent_state": state, "level": 0}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take one action.

        Args:
            action: an integer below `mdp.n_actions`.

        Returns:
            The observation, the reward, whether the horizon is reached, False, and `info`.

        Raises:
            ResetNeeded: no episode is under way.
            ValueError: the action is not one of the task's.
        """
        path = self._path
        level = len(path)
        if not 0 < level <= self.horizon:
            ended = f"the episode ended after {self.horizon} steps: call reset() before step()"
            raise ResetNeeded(ended if path else "step() was called before reset()")
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if not 0 <= index < self.mdp.n_actions:
            raise ValueError(f"action must be an integer from 0 to {self.mdp.n_actions - 1}, got {action!r}")
        if self._np_random is not self._rng:
            self._redraw_future()
        draws = self._draws
        state, reward = self.mdp.sample_one(level - 1, path[-1], index, draws.pop(), draws.pop(), self._rng)
        path.append(state)
        self._actions.append(index)
        self._reward = reward
        info = {"latent_state": state, "level": level}
        return self._observe(state, level), reward, level == self.horizon, False, info

    def render(self) -> Any:
        """The latent task with the path so far, beside the current observation.

        Returns:
            A uint8 frame [320, 640, 3] for "rgb_array", or a string for "ansi".

        Raises:
            ResetNeeded: no episode has been started.
        """
        from bmdp_gym.rendering import render

        if self.render_mode is None:
            gym.logger.warn("render() needs a render_mode: pass 'rgb_array' or 'ansi' to gym.make")
            return None
        if not self._path:
            raise ResetNeeded("render() was called before reset()")
        return render(self.render_mode, self.mdp, self.emission, self._path, self._observation)

    def _draw_ahead(self, level: int) -> None:
        """Draw the chance in a block of levels from this one on."""
        levels = np.arange(level, min(level + self._block, self.horizon + 1))
        self._first_drawn = level
        self._draws: list[float] = self._rng.random(2 * len(levels)).tolist()
        if self._additive:
            self._background = self._additive.background(levels, self._rng)
        elif self._unrolled:
            self._ahead, self._carries = unroll(
                self.emission, self.mdp.n_states, levels, self._carry, self._rng
            )
            self._carry = carry_at(self._carries, -1)

    def _redraw_future(self) -> None:
        """Drop what the last generator drew for later steps, and draw it again from the present."""
        self._rng, level = self.np_random, len(self._path) - 1
        if self._unrolled and not self._additive:
            self._carry = carry_at(self._carries, level - self._first_drawn)
        elif not self._additive and is_built_in(self.emission):
            present = np.array(self._path[-1:]), np.array([level])
            _, self._carry = self.emission.sample(*present, self._shown_carry, self._rng)
        self._draw_ahead(level)

    def _observe(self, state: int, level: int) -> Any:
        row = level - self._first_drawn
        if row == self._block:
            self._draw_ahead(level)
            row = 0
        if self._one_hots:
            observation = self._background[row].copy()
            observation[state] += 1
        elif self._additive:
            observation = self._additive.means[state] + self._background[row]
        elif self._unrolled:
            observation = self._ahead[row * self.mdp.n_states + state].copy()
        elif type(self.emission) is Latent:
            observation = state
        else:
            self._shown_carry = self._carry
            batch, self._carry = self.emission.sample(
                np.array([state]), np.array([level]), self._carry, self._rng
            )
            observation = int(batch[0]) if self._discrete else batch[0]
        if self.render_mode:
            self._observation = np.array(observation)
        return observation
