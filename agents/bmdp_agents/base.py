"""What all agents share: `learn`, `predict`, `save` and `load`, in the manner of Stable-Baselines3."""

import math
from collections import deque
from numbers import Real
from typing import Any, Literal, Self

import numpy as np

from bmdp_agents.protocols import NONE, Array, TabularSpec, Trajectory
from bmdp_agents.runtime.arguments import optional_number
from bmdp_agents.runtime.envs import as_env, resolve_horizon, spaces_of
from bmdp_agents.runtime.interrupts import DeferredInterrupt
from bmdp_agents.runtime.levels import LevelReader, LevelTable
from bmdp_agents.runtime.loop import Goal, Loop
from bmdp_agents.runtime.observations import ObservationReader
from bmdp_agents.runtime.recording import Recording

Horizon = int | Literal["auto"] | None
RECENT_EPISODES = 100  # the window of the mean return in logs, as in Stable-Baselines3


class Agent:
    """Plays an environment and keeps count. A subclass fills in `_act`, `_update` and `_greedy`."""

    _keeps_discrete = False  # True: a Discrete observation arrives as [integer], not one-hot

    def __init__(
        self,
        env: Any,
        *,
        horizon: Horizon = "auto",
        discount: float = 0.99,
        seed: int | None = None,
        env_seed: int | None = None,
    ) -> None:
        self.env = as_env(env)
        observation_space, action_space = spaces_of(self.env)
        self.horizon = resolve_horizon(self.env, horizon)
        if not isinstance(discount, Real) or not (0 < discount < 1 or (self.horizon and discount == 1)):
            raise ValueError(f"discount must be above 0 and, with no horizon, below 1, not {discount!r}")
        self.discount = 1.0 if self.horizon else float(discount)
        self.n_actions = int(action_space.n)
        self.num_episodes = 0
        self.num_timesteps = 0
        self.seed = optional_number("seed", seed)
        own_seeds, env_seeds, level_seeds = np.random.SeedSequence(self.seed).spawn(3)
        self.rng = np.random.default_rng(own_seeds)
        env_seed = optional_number("env_seed", env_seed)
        self.env_seed = int(env_seeds.generate_state(1)[0]) if env_seed is None else env_seed
        # Hashed, so that neighbouring values of env_seed share no episodes.
        self._reset_seed = int(np.random.SeedSequence(self.env_seed).generate_state(1)[0])
        self._first_action = int(action_space.start)
        self._reader = ObservationReader(observation_space, self._keeps_discrete)
        self._levels: LevelReader | LevelTable = LevelTable()
        if self.horizon and not self._reader.n_discrete:
            self._levels = LevelReader(self.horizon, np.random.default_rng(level_seeds))
        self._running: dict[int, Recording] = {}
        self._recent: deque[tuple[float, int]] = deque(maxlen=RECENT_EPISODES)
        self._loop = Loop(self, self.env)

    def learn(
        self,
        total_timesteps: int | None = None,
        callback: Any = None,
        *,
        episodes: int | None = None,
        progress_bar: bool = False,
    ) -> Self:
        """Take this many further steps or episodes, whichever comes first."""
        steps = optional_number("total_timesteps", total_timesteps)
        episodes = optional_number("episodes", episodes)
        if steps is None and episodes is None and type(self)._finished is Agent._finished:
            raise ValueError("Say how long to learn: learn(total_timesteps) or learn(episodes=...)")
        last_step = math.inf if steps is None else self.num_timesteps + steps
        last_episode = math.inf if episodes is None else self.num_episodes + episodes
        with DeferredInterrupt() as interrupt:
            self._loop.run(Goal(last_step, last_episode, interrupt))
        return self

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, tuple[Array] | None]:
        """The greedy action for one observation or a batch, and the `state` to pass with the next.

        `state` is `(levels,)`, and `episode_start` sets a copy's level back to 0. With neither, the level
        is read from the observation. The policy is greedy whatever `deterministic` says.
        """
        rows, batched = self._reader.read_many(observation)
        if self.horizon is None:
            actions, state = self._greedy(rows, np.zeros(len(rows), np.int64)), None
        else:
            levels = _carried_levels(state, episode_start, len(rows), self.horizon)
            unknown = levels == NONE
            if unknown.any():
                levels[unknown] = 0 if self.horizon == 1 else self._levels.read(rows[unknown])
                for row in rows[levels == NONE]:
                    self._require_no_level(row, self.horizon)
            actions = self._greedy(rows, np.maximum(levels, 0))
            state = (np.where(levels == NONE, NONE, levels + 1),)
        actions = np.asarray(actions, np.int64) + self._first_action
        return (actions if batched else actions[0]), state

    def _require_no_level(self, row: Array, horizon: int) -> None:
        actions = np.asarray(self._greedy(np.tile(row, (horizon, 1)), np.arange(horizon)))
        if (actions != actions[0]).any():
            raise ValueError(
                "The best action depends on the level, which the agent cannot read from this observation. "
                "Pass `state` and `episode_start`: action, state = agent.predict(obs, state, episode_start), "
                "with episode_start=True on the first step of each episode."
            )

    def _act(self, observation: Array, level: int, copy: int) -> int:
        """The action to explore with, counted from 0. `copy` is the index in a vector environment."""
        raise NotImplementedError

    def _update(self, trajectory: Trajectory, copy: int) -> None:
        """Learn from an episode, which may have been cut short, or from a segment of a stationary one."""
        raise NotImplementedError

    def _greedy(self, observations: Array, levels: Array) -> Array:
        """The actions [n] believed best for observations [n, features]. Changes nothing."""
        raise NotImplementedError

    def _finished(self) -> bool:
        """Whether the agent has nothing more to learn, which ends `learn`."""
        return False

    def _loaded(self, **parts: Any) -> None:
        """Runs after `load`, once the user's own parts are back in place."""

    def _spec(self, n_states: int) -> TabularSpec:
        return TabularSpec(n_states, self.n_actions, self.horizon, self.discount)

    def _learn_from(self, trajectory: Trajectory, copy: int) -> None:
        if self.horizon:
            self._levels.add(trajectory.observations[:-1])
        self._update(trajectory, copy)

    def _note_episode(self, total_reward: float, steps: int) -> None:
        self._recent.append((total_reward, steps))

    def _next_reset_seed(self) -> int:
        """Each episode has a seed of its own, so no environment's state needs saving between episodes."""
        self._reset_seed = (self._reset_seed + 1) % 2**31
        return self._reset_seed


def _carried_levels(state: Any, episode_start: Any, n: int, horizon: int) -> Array:
    """The level of each of n copies as far as `predict`'s arguments tell it, else NONE."""
    levels = np.full(n, NONE)
    if state is not None:
        carried = np.ravel(state)
        if carried.dtype.kind not in "iu" or len(carried) not in (1, n) or (carried < NONE).any():
            raise ValueError(f"state must be what predict returned for these {n} copies, not {state!r:.80}")
        levels[:] = carried
    if episode_start is None:
        levels[levels >= horizon] = NONE  # a new episode must have begun, but nobody said when
        return levels
    starts = np.ravel(episode_start).astype(bool)
    if len(starts) not in (1, n):
        raise ValueError(f"episode_start has {len(starts)} entries for {n} observations")
    return np.where(starts, 0, np.minimum(levels, horizon - 1))
