"""The provable algorithm of Feng et al. 2020 (Algorithm 1)."""

import logging
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from bmdp_agents.arguments import checked_levels, finite_number, flag, whole_number
from bmdp_agents.base import Agent, Horizon
from bmdp_agents.paper.oracle import Oracle
from bmdp_agents.paper.schedule import make_schedule
from bmdp_agents.paper.standards import DECODER_DELTA, DECODER_ERROR, LabelStandards
from bmdp_agents.paper.trajectory_sampling import Policy, SamplingRoutine
from bmdp_agents.protocols import Array, Episode, LearnerFactory, Trajectory
from bmdp_agents.running.collector import checked_action
from bmdp_agents.running.learner_slot import LearnerSlot
from bmdp_agents.schema import saved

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

    This is Algorithm 1 of Feng et al. 2020, "Provably Efficient Exploration for Reinforcement Learning Using
    Unsupervised Learning". The `budget` grows as (K·J)², so it runs on tiny tasks only.

    Args:
        env: As for `Agent`, like `horizon`, `seed` and `env_seed`, but a single copy.
        decoder: The unsupervised oracle: anything that `DecodingAgent` takes.
        learner: A name, `module:Name`, or a factory `learner(spec, rng)`.
        n_states: A bound on the states of one level.
        epsilon: ε.
        delta: δ.
        restarts: N; by default the paper's formula.
        learner_episodes: K, which depends on the learner.
        rounds: J; by default the paper's formula.
        batch: B, which depends on the decoder.
        eval_episodes: L; by default the paper's formula.
        decoder_error: The oracle's ϵ.
        decoder_delta: The oracle's δ₁.
        fix_labels: Whether labels are matched between fits, as the paper's FixLabel does.
        pool_levels: Whether one decoder is fitted to all levels.

    Raises:
        ValueError: If there is no horizon, or a value has the wrong type or is out of range.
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
            finite_number("epsilon", epsilon),
            finite_number("delta", delta),
            restarts=restarts,
            learner_episodes=learner_episodes,
            rounds=rounds,
            batch=batch,
            eval_episodes=eval_episodes,
        )
        self._oracle = Oracle(decoder, self.n_states, self.horizon, flag("pool_levels", pool_levels))
        bounds = finite_number("decoder_error", decoder_error), finite_number("decoder_delta", decoder_delta)
        self._no_standards = LabelStandards(*bounds) if flag("fix_labels", fix_labels) else None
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
        log_interval: int | None = 10,
        reset_num_timesteps: bool = False,
        force: bool = False,
    ) -> Self:
        """Run to the end of the budget, or for so many further steps or episodes.

        Args:
            force: Whether to run, with no count, a budget above ten million trajectories. The other
                arguments are those of `Agent.learn`.

        Raises:
            ValueError: If such a budget is not forced, or the environment has several copies.
        """
        self._require_one_copy()
        force = flag("force", force)
        if total_timesteps is None and episodes is None and self.budget > MAX_BUDGET and not force:
            raise ValueError(
                f"PACAgent's budget is {self.schedule}, above the limit of {MAX_BUDGET:,}. Lower "
                "learner_episodes, rounds or batch, use URLAgent, or go on with learn(force=True)."
            )
        logger.info("PACAgent's budget is %s", self.schedule)
        return super().learn(
            total_timesteps,
            callback,
            episodes=episodes,
            progress_bar=progress_bar,
            log_interval=log_interval,
            reset_num_timesteps=reset_num_timesteps,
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
