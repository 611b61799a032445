"""What all agents share: `learn`, `predict`, `save` and `load`, in the manner of Stable-Baselines3."""

import math
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from numbers import Real
from typing import Any, Literal, Self

import numpy as np

from bmdp_agents import saving
from bmdp_agents.arguments import finite_number, flag, optional_number
from bmdp_agents.experience.levels import LevelReader, LevelTable
from bmdp_agents.experience.task_record import record_after_move
from bmdp_agents.protocols import NONE, Array, TabularSpec, Trajectory
from bmdp_agents.running.collector import Goal, Player, Progress
from bmdp_agents.running.envs import EnvShape, as_env
from bmdp_agents.running.predicting import PASS_STATE, allowed, unpack
from bmdp_agents.running.reporting import LogWriter, ProgressBar
from bmdp_agents.running.stepping import make_collector
from bmdp_agents.saving.archive import File
from bmdp_agents.saving.loader import loader
from bmdp_agents.sb3.callbacks import Callbacks
from bmdp_agents.sb3.model import SB3Model
from bmdp_agents.schema import saved

Horizon = int | Literal["auto"] | None


@saved(
    "agent",
    "horizon n_actions discount seed env_seed max_return rng _shape _reader _levels _progress",
    optional="_stationary_discount",
)
class Agent(SB3Model):
    """Plays an environment and keeps count. A subclass fills in `_act`, `_update` and `_greedy`.

    Args:
        env: A Gymnasium environment, a vector environment or an id. Its actions are `Discrete`, or
            `MultiDiscrete` or `MultiBinary` with at most 4,096 combinations.
        horizon: "auto" reads the environment's. With None, the task is stationary.
        discount: Applies to a stationary task only.
        max_return: The best possible expected return, where it is known. The learner finds it in its spec.
        seed: Seeds the agent.
        env_seed: Seeds the resets. By default it is derived from `seed`.

    Raises:
        ValueError: If a space is not supported, a number is out of range, or an episode would not fit.
    """

    _keeps_discrete = False  # True: a Discrete observation arrives as [integer], not one-hot
    _infers_horizon = False  # True: it has `_horizon_changed` and `_require_room`
    _unsaved: tuple[str, ...] = ("env", "_logger", "_logs", "_vec_env")
    env: Any = None
    max_return: float | None

    def __init__(
        self,
        env: Any,
        *,
        horizon: Horizon = "auto",
        discount: float = 0.99,
        max_return: float | None = None,
        seed: int | None = None,
        env_seed: int | None = None,
    ) -> None:
        self.env = as_env(env)
        self._shape = EnvShape(self.env, horizon, self._keeps_discrete, self._infers_horizon)
        self._reader = self._shape.reader
        self.horizon, self.n_actions = self._shape.horizon, self._shape.n_actions
        if not isinstance(discount, Real) or not (0 < discount < 1 or (self.horizon and discount == 1)):
            raise ValueError(f"discount must be above 0 and, with no horizon, below 1, not {discount!r}")
        self.discount: float = 1.0 if self.horizon else float(discount)
        self._stationary_discount: float = self.discount
        self.max_return = None if max_return is None else finite_number("max_return", max_return)
        self.seed = optional_number("seed", seed)
        own_seeds, env_seeds, level_seeds = np.random.SeedSequence(self.seed).spawn(3)
        self.rng: np.random.Generator = np.random.default_rng(own_seeds)
        env_seed = optional_number("env_seed", env_seed)
        self.env_seed: int = int(env_seeds.generate_state(1)[0]) if env_seed is None else env_seed
        # Hashed, so that neighbouring values of env_seed share no episodes.
        self._progress = Progress(int(np.random.SeedSequence(self.env_seed).generate_state(1)[0]))
        self._start_reading_levels(level_seeds)

    def __repr__(self) -> str:
        sizes = f"n_actions={self.n_actions}, horizon={self.horizon}"
        return f"{type(self).__name__}({sizes}, episodes={self.num_episodes}, steps={self.num_timesteps})"

    def learn(
        self,
        total_timesteps: int | None = None,
        callback: Any = None,
        *,
        episodes: int | None = None,
        progress_bar: bool = False,
        log_interval: int | None = 10,
        reset_num_timesteps: bool = False,
    ) -> Self:
        """Take this many further steps or episodes, whichever comes first.

        Args:
            total_timesteps: The number of steps.
            callback: A Stable-Baselines3 callback, a function of `(locals, globals)`, or a list of them. It
                runs after every step, and stops learning by returning False.
            episodes: The number of episodes.
            progress_bar: Whether to show one.
            log_interval: A logger given to `set_logger` is written to after this many episodes or, on a
                stationary task, segments. None writes nothing.
            reset_num_timesteps: Whether the counts of steps and episodes start again from 0. What was
                learned is kept either way.

        Raises:
            ValueError: If there is no count or no environment, or the environment gives an invalid step.
            RuntimeError: If only `episodes` is given, and an episode does not end.
        """
        steps = optional_number("total_timesteps", total_timesteps)
        episodes = optional_number("episodes", episodes)
        if steps is None and episodes is None and type(self)._finished is Agent._finished:
            raise ValueError("Say how long to learn: learn(total_timesteps) or learn(episodes=...)")
        interval = optional_number("log_interval", log_interval, least=1) if self._logs else None
        progress_bar = flag("progress_bar", progress_bar)
        if self.env is None:
            raise ValueError(
                "The agent has no environment to learn from: use load(path, env) or set_env(env)"
            )
        if flag("reset_num_timesteps", reset_num_timesteps):
            self._progress.reset_counts()
        on_update: list[Callable[[], None]] = []
        goal = Goal(
            math.inf if steps is None else self.num_timesteps + steps,
            math.inf if episodes is None else self.num_episodes + episodes,
            on_update=on_update,
        )
        player = Player(self._act, self._learn_from, self._finished, self._set_horizon)
        collector = make_collector(self.env, self._shape, player, self._progress, goal)
        with goal.interrupt, ExitStack() as stack:
            stack.callback(goal.drop_listeners)
            if progress_bar:
                on_update.append(stack.enter_context(ProgressBar(self._progress, steps, episodes)).on_update)
            if interval:
                on_update.append(stack.enter_context(LogWriter(self, interval)).on_update)
            if callback is not None:
                callbacks = stack.enter_context(Callbacks(self, callback, collector))
                goal.on_step = callbacks.on_step
                on_update.append(callbacks.on_update)
            collector.run()
        return self

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, tuple[Array, ...] | None]:
        """The greedy action for one observation or a batch, and the `state` to pass with the next.

        Args:
            observation: As the environment gives it, or a batch of n.
            state: What the last call returned: `(levels [n],)`, with what each copy remembers as a second
                entry once memory has split a label. It is None while neither is needed.
            episode_start: Starts a copy's level and memory afresh. With neither this nor `state`, the level
                is read from the observation.
            deterministic: Has no effect, since the policy is always greedy.
            action_masks: True for each allowed action, for one observation or for each of the batch.

        Raises:
            ValueError: If the action depends on a level or a history that is neither given nor readable.
        """
        rows, batched = self._reader.read_many(observation)
        masks = None if action_masks is None else self._shape.actions.masks(action_masks, len(rows))
        levels, memories = unpack(state, episode_start, len(rows), self.horizon)
        at = np.zeros(len(rows), np.int64)
        if self.horizon:
            if (unknown := levels == NONE).any():
                levels[unknown] = 0 if self.horizon == 1 else self._levels.read(rows[unknown])
            memories[levels == 0, 0] = NONE
            at[:] = levels
            for copy in np.flatnonzero(levels == NONE).tolist():
                same = np.full(self.horizon, copy)
                at[copy] = self._any_level(rows[same], None if masks is None else masks[same], memories[same])
        actions, remembered = self._policy(rows, at, masks, memories)
        actions = self._shape.actions.many_to_env(actions)
        carried = (np.where(levels == NONE, NONE, levels + bool(self.horizon)),)
        state = (*carried, remembered) if remembered is not None else carried if self.horizon else None
        return (actions if batched else actions[0]), state

    def set_env(self, env: Any) -> None:
        """Go on learning from another environment with the same spaces and horizon.

        Raises:
            ValueError: If they differ.
        """
        env = as_env(env)
        self._shape.require(env)
        self._shape.task = record_after_move(self._shape.task, env)
        self.env = env

    def save(self, path: File, metadata: dict[str, Any] | None = None) -> Any:
        """Write a zip file, and return its `Path` or the file object.

        Args:
            path: A name, which gets ".zip" if it has no suffix, or a binary file object.
            metadata: JSON data for `saving.read_metadata`.

        Raises:
            OSError: If the file cannot be written. An earlier file of that name stays whole.
            TypeError: If a part cannot be saved without pickle.
        """
        return saving.save(self, path, metadata, self._shape.task)

    @loader
    def load(cls: Any, path: File, env: Any = None, **parts: Any) -> Any:
        """A saved agent. Called on an instance, this also loads into it.

        Args:
            path: A name, with or without ".zip", or a binary file object.
            env: The environment to go on learning from.
            **parts: Your own `learner`, `decoder` or `features`, passed again.

        Raises:
            ValueError: If the file is damaged or foreign, a part is missing, or `env` has other spaces.
        """
        agent = saving.load(path, cls, parts)
        if env is not None:
            agent.set_env(env)
        agent._loaded(**parts)
        return agent

    def _any_level(self, rows: Array, masks: Array | None, memories: Array) -> int:
        """A level to act at, for an observation that does not show its own. The arguments hold it H times."""
        actions = self._policy(rows, np.arange(len(rows)), masks, memories)[0]
        if (actions == actions[0]).all():
            return 0
        message = "The best action depends on the level, which the agent cannot read from this observation. "
        if not self._shape.infers:
            raise ValueError(message + PASS_STATE)
        # The user gave no horizon, and so had no reason to pass a level.
        visits = self._visits_by_level(rows)
        votes = np.bincount(actions, visits)
        if np.count_nonzero(votes) != 1:
            warnings.warn(f"{message}It takes the usual one. {PASS_STATE}", stacklevel=3)
        return int(np.where(actions == votes.argmax(), visits, -1).argmax())

    def _visits_by_level(self, rows: Array) -> Array:
        """How often the state of an observation, which `rows` holds H times, has come up at each level."""
        return np.ones(len(rows))

    def _policy(
        self, rows: Array, levels: Array, masks: Array | None, memories: Array
    ) -> tuple[Array, Array | None]:
        """The greedy actions [n] that the masks allow, and the memories that follow, if any are kept."""
        return allowed(np.asarray(self._greedy(rows, levels)), masks), None

    def _start_reading_levels(self, seeds: Any) -> None:
        self._levels: LevelReader | LevelTable = LevelTable()
        if self.horizon and not self._reader.n_discrete:
            self._levels = LevelReader(self.horizon, np.random.default_rng(seeds))

    def _set_horizon(self, horizon: int | None) -> None:
        """Adopt the horizon that the episodes imply, unless there is no room for it, or withdraw it."""
        if horizon:
            try:
                self._shape.require_room(horizon)
                self._require_room(horizon)
            except ValueError as error:
                self._shape.infers = False
                message = f"All episodes have had {horizon:,} steps, yet rewards stay discounted. {error}"
                warnings.warn(message, stacklevel=2)
                return
        self.horizon = self._shape.horizon = horizon
        self.discount = 1.0 if horizon else self._stationary_discount
        self._start_reading_levels(self.env_seed)
        self._horizon_changed()

    def _require_room(self, horizon: int) -> None:
        """Raise `ValueError` if what the agent keeps would not fit with this horizon."""

    def _horizon_changed(self) -> None:
        """Learn the past again, under the present `horizon`."""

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
        return TabularSpec(n_states, self.n_actions, self.horizon, self.discount, max_return=self.max_return)

    def _learn_from(self, trajectory: Trajectory, copy: int) -> None:
        if self.horizon and not trajectory.start:
            self._levels.add(trajectory.observations[:-1])
        self._update(trajectory, copy)
