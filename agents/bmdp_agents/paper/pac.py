"""The provable algorithm of Feng et al. 2020 (Algorithm 1)."""

import logging
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from bmdp_agents.arguments import checked_levels, whole_number
from bmdp_agents.base import Agent, Horizon
from bmdp_agents.paper.oracle import Oracle
from bmdp_agents.paper.sampling import Policy, SamplingRoutine
from bmdp_agents.paper.schedule import make_schedule
from bmdp_agents.paper.standards import DECODER_DELTA, DECODER_ERROR, LabelStandards
from bmdp_agents.protocols import Array, Episode, LearnerFactory, Trajectory
from bmdp_agents.running.collector import checked_action
from bmdp_agents.running.learner_slot import LearnerSlot
from bmdp_agents.saving.schema import saved

MAX_BUDGET = 10_000_000  # trajectories: tens of minutes on the smallest lock, and far more on anything else

logger = logging.getLogger(__name__)


@saved(
    "pac-agent",
    "n_states schedule values _oracle _no_standards _slot _candidates _total_return _evaluations _updates "
    "_routine _playing",
)
class PACAgent(Agent):
    """Finds an ε-optimal policy with probability 1 − δ, given a good enough decoder and learner.

        repeat N times:                                         _restart
            restart the learner
            for k = 1..K:                                       _sampled
                update the learner with TSR(its policy)
            run TSR(its final policy); keep that policy with the decoders
        play each kept policy for L episodes; return the best   _evaluated

    `restarts`, `learner_episodes`, `rounds`, `batch` and `eval_episodes` are N, K, J, B and L. N, J and L
    default to the paper's formulas; K and B depend on the learner and the decoder. `decoder_error` and
    `decoder_delta` are the oracle's ϵ and δ₁. `n_states` bounds the states of one level.
    The `budget` grows as (K·J)², so this runs on tiny tasks only.
    """

    _routine: SamplingRoutine  # a new one for each restart

    def __init__(
        self,
        env: Any,
        decoder: Any,
        learner: str | LearnerFactory,
        *,
        n_states: int,
        epsilon: float = 0.1,
        delta: float = 0.1,
        horizon: Horizon = "auto",
        seed: int | None = None,
        env_seed: int | None = None,
        restarts: int | None = None,
        learner_episodes: int = 1000,
        rounds: int | None = None,
        batch: int = 100,
        eval_episodes: int | None = None,
        decoder_error: float = DECODER_ERROR,
        decoder_delta: float = DECODER_DELTA,
        fix_labels: bool = True,
        pool_levels: bool = False,
    ) -> None:
        super().__init__(env, horizon=horizon, seed=seed, env_seed=env_seed)
        if self.horizon is None:
            raise ValueError("PACAgent needs episodes of a known length: pass horizon=")
        self._require_one_copy()
        self.n_states = whole_number("n_states", n_states, 1)
        self.schedule = make_schedule(
            self.horizon,
            self.n_states,
            epsilon,
            delta,
            restarts=restarts,
            learner_episodes=learner_episodes,
            rounds=rounds,
            batch=batch,
            eval_episodes=eval_episodes,
        )
        self._oracle = Oracle(decoder, self.n_states, self.horizon, pool_levels)
        self._no_standards = LabelStandards(decoder_error, decoder_delta) if fix_labels else None
        self._slot = LearnerSlot(learner, self.rng)
        self._candidates: list[Policy] = []
        self._total_return = 0.0  # of the candidate under evaluation
        self._evaluations = 0
        self.values: list[float] = []  # the mean return of each candidate evaluated so far
        self._restart()
        self._playing = self._routine.next_policy()

    @property
    def budget(self) -> int:
        """The exact number of episodes in a whole run."""
        return self.schedule.budget

    def __repr__(self) -> str:
        return f"<PACAgent: {self.num_episodes:,} of {self.schedule}>"

    def learn(
        self,
        total_timesteps: int | None = None,
        callback: Any = None,
        *,
        episodes: int | None = None,
        progress_bar: bool = False,
        log_interval: int = 10,
        force: bool = False,
    ) -> Self:
        """Run to the end of the budget, or for so many further steps or episodes.

        With no count, a budget above ten million trajectories is refused unless `force` is true.
        """
        self._require_one_copy()
        if total_timesteps is None and episodes is None and self.budget > MAX_BUDGET and not force:
            raise ValueError(
                f"PACAgent's budget is {self.schedule}, above the limit of {MAX_BUDGET:,}. Lower "
                "learner_episodes, rounds or batch, use URLAgent, or go on with learn(force=True)."
            )
        logger.info("PACAgent's budget is %s", self.schedule)
        return super().learn(
            total_timesteps, callback, episodes=episodes, progress_bar=progress_bar, log_interval=log_interval
        )

    def decode(self, observations: Any, level: Any) -> Any:
        """The states that the policy behind `predict` sees in these observations."""
        rows, batched = self._reader.read_many(observations)
        states = self._best().decoding(rows, checked_levels(level, len(rows), self.horizon))
        return states if batched else states[0]

    def _act(self, observation: Array, level: int, copy: int) -> int:
        return self._playing.act(observation, level)

    def _update(self, trajectory: Trajectory, copy: int) -> None:
        if self._finished():
            return
        if len(self._candidates) == self.schedule.restarts:
            self._evaluated(float(trajectory.rewards.sum()))
        elif (episode := self._routine.record(trajectory)) is not None:
            self._sampled(episode)
        if len(self._candidates) < self.schedule.restarts:
            self._playing = self._routine.next_policy()
        elif not self._finished():
            self._playing = self._candidates[len(self.values)]

    def _restart(self) -> None:
        spec = replace(self._spec(self.n_states), total_episodes=self.schedule.learner_episodes)
        self._slot.rebuild(spec)
        self._updates = 0
        self._routine = SamplingRoutine(self._oracle, self.schedule, deepcopy(self._no_standards), self.rng)
        self._routine.start(self._table(self._slot.act))

    def _sampled(self, episode: Episode) -> None:
        """A call of the sampling routine has returned."""
        if self._updates < self.schedule.learner_episodes:
            self._slot.update(episode)
            self._updates += 1
            final = self._updates == self.schedule.learner_episodes
            self._routine.start(self._table(self._slot.greedy if final else self._slot.act))
            return
        self._candidates.append(self._routine.policy)
        if len(self._candidates) < self.schedule.restarts:
            self._restart()

    def _evaluated(self, episode_return: float) -> None:
        self._total_return += episode_return
        self._evaluations += 1
        if self._evaluations == self.schedule.eval_episodes:
            self.values.append(self._total_return / self._evaluations)
            self._total_return, self._evaluations = 0.0, 0

    def _finished(self) -> bool:
        return len(self.values) == self.schedule.restarts

    def _greedy(self, observations: Array, levels: Array) -> Array:
        return self._best()(observations, levels)

    def _best(self) -> Policy:
        """The best candidate evaluated; before that, the newest; before that, the learner's greedy policy."""
        if self._candidates:
            return self._candidates[int(np.argmax(self.values)) if self.values else -1]
        return Policy(self._table(self._slot.greedy), self._routine.decoding)

    def _table(self, choose: Callable[[int, int], int]) -> Array:
        """π [levels, states]. An episode meets each level once, so its choices can be drawn ahead."""
        levels, states = range(self._oracle.n_levels - 1), range(self.n_states)
        return np.array([[checked_action(choose(h, s), self.n_actions) for s in states] for h in levels])

    def _require_one_copy(self) -> None:
        if getattr(self.env, "num_envs", 1) > 1:
            raise ValueError(
                "PACAgent plays its episodes one after another, so it takes a single environment, "
                f"not a vector environment of {self.env.num_envs}"
            )
