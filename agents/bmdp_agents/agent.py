"""The default agent: a tabular learner on states decoded from the same episodes that it learns from."""

import copy
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from bmdp_agents.arguments import checked_levels, flag
from bmdp_agents.base import Agent, Horizon
from bmdp_agents.experience.history import for_learner
from bmdp_agents.experience.recording import Ending
from bmdp_agents.experience.trajectories import Trajectories
from bmdp_agents.learners import FrontierLearner
from bmdp_agents.memory import Memory
from bmdp_agents.model.goals import plan_for_rewards, plan_to_goal
from bmdp_agents.model.learned import LearnedModel
from bmdp_agents.model.samples import Gallery
from bmdp_agents.policy import PlannedPolicy
from bmdp_agents.protocols import Array, LearnerFactory, TabularLearner, Trajectory
from bmdp_agents.running.collecting import LoggedTask, replay
from bmdp_agents.running.learner_slot import LearnerSlot
from bmdp_agents.running.predicting import table_actions, with_memory
from bmdp_agents.running.tracker import StateTracker
from bmdp_agents.schema import saved

SPARE_STATES = 1.5  # a fixed-size table is made this much too large, so that it is rarely rebuilt


@saved("decoding-agent", "_slot tracker _gallery _unrewarded _logged_plan")
class DecodingAgent(Agent):
    """Learns a decoder from observations to states, and runs `learner` on those states.

    Every episode serves both. When the decoder changes materially, the log is relabelled and replayed.

    Args:
        env: As for `Agent`, like `discount`, `seed` and `env_seed`.
        decoder: A name, `module:Name`, a scikit-learn clusterer or pipeline, or a `DynamicsDecoder`.
        learner: A name, `module:Name`, or a factory `learner(spec, rng)`.
        horizon: "auto" reads the environment's, or else takes the length at which all episodes terminate.
            With none, the task is stationary and `discount` applies.
        memory: Whether to split a label by a question about the episode so far, where that pays.
        action_masks: Whether to heed `info["action_mask"]`, or the environment's `action_masks()`.
        pool_levels: Whether a clusterer is fitted to all levels at once. The default decoder decides itself.
        features: A function, fitted transformer or torch module from a batch of observations to features.
        memory_mb: The bound on kept observations. By default 65,536 of them, in at most 256 MB.
        reward_free: Whether to explore every reachable state and action, whatever the rewards, for `plan`.
        max_return: The best possible expected return. Once a policy is seen to reach it, exploring stops.

    Raises:
        ValueError: If a name is unknown, a space is not supported, or a number is out of range.
    """

    _infers_horizon = True
    _unsaved = ("_model",)
    _model: LearnedModel | None = None

    def __init__(
        self,
        env: Any,
        decoder: Any = "auto",
        learner: str | LearnerFactory = "auto",
        *,
        horizon: Horizon = "auto",
        discount: float = 0.99,
        memory: bool = True,
        action_masks: bool = True,
        pool_levels: bool | None = None,
        features: Any = None,
        memory_mb: float | None = None,
        reward_free: bool = False,
        max_return: float | None = None,
        seed: int | None = None,
        env_seed: int | None = None,
    ) -> None:
        super().__init__(
            env, horizon=horizon, discount=discount, max_return=max_return, seed=seed, env_seed=env_seed
        )
        self._shape.masks = flag("action_masks", action_masks)
        if flag("reward_free", reward_free):
            if learner != "auto":
                raise ValueError(f"reward_free=True works with the default learner only, not {learner!r}")
            learner = functools.partial(FrontierLearner, reward_free=True)
        self._slot = LearnerSlot(learner, self.rng)
        self.tracker = StateTracker(
            decoder,
            reader=self._reader,
            horizon=self.horizon,
            pool_levels=pool_levels,
            features=features,
            memory_mb=memory_mb,
            memory=flag("memory", memory),
            discount=self.discount,
            horizon_may_change=self._shape.infers,
            rng=self.rng,
        )
        self.tracker.compact = True
        self._slot.rebuild(self._spec(1))
        self._gallery = Gallery()
        self._unrewarded = 0  # the log's first trajectories, if they came with no rewards
        self._logged_plan: Array | None = None  # the actions [levels, states] until learning goes on

    @classmethod
    def from_data(
        cls, trajectories: Trajectories, *, horizon: Horizon = "auto", seed: int | None = None, **options: Any
    ) -> Self:
        """An agent fitted to logged episodes, with no environment. After `set_env` it can `learn` further.

        Until then `predict` follows a cautious plan for the logged rewards, unless a `learner` is given. The
        episodes count in `num_episodes`.

        Args:
            trajectories: From `collect`, or made from arrays, a file or a Minari dataset.
            horizon: "auto" takes that of `trajectories`, or else the length at which all terminate.
                With None, the task is stationary.
            seed: Seeds the agent.
            **options: Any other argument of the constructor.

        Raises:
            ValueError: If an episode does not fit the spaces or the horizon. The message names it.
        """
        if not isinstance(trajectories, Trajectories):
            raise TypeError(
                f"from_data takes Trajectories, not {trajectories!r:.60}. See Trajectories(observations, "
                "actions), Trajectories.load(path) and Trajectories.from_minari(dataset)."
            )
        agent = cls(LoggedTask(trajectories), horizon=horizon, seed=seed, **options)
        agent.env = None
        agent._fit(trajectories)
        if options.get("learner", "auto") == "auto":
            agent._logged_plan = plan_for_rewards(agent.model(), None).actions
        return agent

    def __repr__(self) -> str:
        return super().__repr__().replace("(", f"(n_states={self.n_states}, ", 1)

    @property
    def learner(self) -> TabularLearner:
        """The tabular learner, which is replaced whenever it is rebuilt."""
        return self._slot.learner

    @property
    def decoder(self) -> Any:
        """The agent's own copy of the decoder. The default one has `clean` and `doubt`."""
        return self.tracker.decoder

    @property
    def memory(self) -> Memory:
        """The splits of labels by their history. There are none on a block MDP."""
        return self.tracker.memory

    @property
    def n_states(self) -> int:
        """How many states the decoder tells apart. A state that recurs at several levels counts once."""
        return self.tracker.n_states

    def decode(self, observations: Any, level: Any = 0) -> Any:
        """The integer label of one observation or of each in a batch, at one level or at one level each."""
        rows, batched = self._reader.read_many(observations)
        labels = self.tracker.decode(rows, checked_levels(level, len(rows), self.horizon))
        return labels if batched else labels[0]

    def model(self) -> LearnedModel:
        """A snapshot of the decoded states and the steps between them, with examples and pictures."""
        if self._model is None:
            tracker, unrewarded = self.tracker, self._unrewarded
            if unrewarded:  # the model counts episodes, which a change of horizon has cut up or joined
                whole, rewarded = (len(list(tracker.episodes(True, first))) for first in (0, unrewarded))
                unrewarded = whole - rewarded
            sample = self._gallery.sample(tracker)
            self._model = LearnedModel(tracker, self._reader, sample, self._slot.spec, unrewarded)
        return copy.copy(self._model)  # so that its dense tables are the caller's own

    def plan(
        self, goal: Any = None, *, reward: Callable[[Any], Any] | None = None, level: int | None = None
    ) -> PlannedPolicy:
        """A policy for a new goal or reward, planned cautiously in `model()` with no new episodes.

        Args:
            goal: One observation. Its state counts as reached at any step. Where moves depend on the level,
                as in a lock, an observation that shows its level must be reached at that level.
            reward: A function from a batch of n observations to n numbers, paid on arriving at each.
            level: The level at which to reach the goal.

        Raises:
            ValueError: If the goal matches no known state, or cannot be reached. The message says which.
        """
        if (goal is None) == (reward is None) or (goal is None and level is not None):
            raise ValueError("Give either a goal, with a level if you like, or reward=function")
        if reward is not None and not callable(reward):
            raise TypeError(f"reward must be a function of a batch of observations, not {reward!r:.80}")
        model = self.model()
        if reward is not None:
            return PlannedPolicy(self, model.matcher.tracker, plan_for_rewards(model, reward))
        level = None if level is None else checked_levels(level, 1, self.horizon).item()
        rows, _ = self._reader.read_many(goal)
        if len(rows) != 1:
            raise ValueError(f"goal must be one observation, not a batch of {len(rows)}")
        return PlannedPolicy(self, model.matcher.tracker, plan_to_goal(model, rows[0], level))

    def set_env(self, env: Any) -> None:
        """Go on learning from an environment with the same spaces and horizon, or raise `ValueError`."""
        try:
            super().set_env(env)
        except ValueError as error:
            if self._logged_plan is None:
                raise
            raise ValueError(
                f"{error}. Unless Trajectories is given observation_space and action_space, it guesses them."
            ) from None

    def _fit(self, data: Trajectories) -> None:
        tracker, shape, labels, horizon = self.tracker, self._shape, [], None
        for actions, terminated in zip(data.actions, map(bool, data.terminated), strict=True):
            if shape.infers and len(actions):
                horizon = shape.revise_horizon(len(actions), Ending(terminated, not terminated, False))
        if horizon:
            self._set_horizon(horizon)
        tracker.fit(replay(data, shape))
        for trajectory in replay(data, shape):  # again, as the log may have dropped observations
            rows = trajectory.observations
            labels.append(tracker.decode(rows, np.arange(len(rows)) * bool(self.horizon)))
            self._gallery.add(rows, tracker, self._reader)
            if self.horizon:
                self._levels.add(rows[:-1])
        tracker.set_labels(np.concatenate(labels))
        self._unrewarded = len(labels) if data.rewards is None else 0
        self._progress.episodes, self._progress.timesteps = len(data), data.n_steps
        self._rebuild()

    def _rebuild(self) -> None:
        spec = self._spec(round(SPARE_STATES * self.tracker.state_limit))
        self._slot.rebuild(spec, self.tracker.episodes(first=self._unrewarded))

    def _require_room(self, horizon: int) -> None:
        log = self.tracker.log
        log.capacity_for(log.observations[:1].nbytes or self._reader.row_bytes, horizon)
        self._slot.require_room(replace(self._slot.spec, horizon=horizon))

    def _horizon_changed(self) -> None:
        self._model = self._logged_plan = None
        self.tracker.set_horizon(self.horizon)
        self._gallery.levels.values[:] = 0
        self._rebuild()

    def _act(self, observation: Array, level: int, copy: int, mask: Array | None = None) -> int:
        tracker = self.tracker
        state = tracker.label(observation, level)
        if tracker.memory.splits:
            state = tracker.remember(self._progress.running[copy], state)
        return self._slot.act(level, state, mask)

    def _update(self, trajectory: Trajectory, copy: int) -> None:
        slot, tracker = self._slot, self.tracker
        self._model = self._logged_plan = None
        changed = tracker.add(trajectory, self._progress.running[copy])
        self._gallery.add(trajectory.observations, tracker, self._reader)
        outgrown = (
            not slot.grows and max(tracker.state_limit - 1, tracker.latest.states.max()) >= slot.spec.n_states
        )
        if outgrown or (changed and not slot.relearns):
            self._rebuild()
            return
        for segment in for_learner(tracker.latest, self.horizon):
            slot.update(segment)
        if changed:
            slot.relearn(tracker.episodes(gaps=True, first=self._unrewarded))

    def _policy(
        self, rows: Array, levels: Array, masks: Array | None, memories: Array
    ) -> tuple[Array, Array | None]:
        plan = self._logged_plan
        choose = self._slot.greedy_actions if plan is None else functools.partial(table_actions, plan)
        return with_memory(self.memory, choose, levels, self.tracker.decode(rows, levels), masks, memories)

    def _visits_by_level(self, rows: Array) -> Array:
        levels = np.arange(len(rows))
        return self.tracker.log.visits(levels, self.tracker.decode(rows, levels))
