"""The trajectory sampling routine, TSR (Algorithm 2)."""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.paper.oracle import Decoding, Oracle
from bmdp_agents.paper.schedule import Schedule
from bmdp_agents.paper.standards import LabelStandards
from bmdp_agents.protocols import Array, Episode, Trajectory
from bmdp_agents.schema import saved


@saved("decoded-policy")
@dataclass(frozen=True)
class Policy:
    """π∘f: a policy on states, applied to decoded observations."""

    actions: Array  # π, [levels, states]
    decoding: Decoding  # f

    def act(self, observation: Array, level: int) -> int:
        """The action for one observation [features]."""
        return self.actions.item(level, self.decoding.state(observation, level))

    def __call__(self, observations: Array, levels: Array) -> Array:
        """The actions [n] for observations [n, features] at levels [n]."""
        return self.actions[levels, self.decoding(observations, levels)]


@saved("sampling-routine", "oracle schedule rng standards policies decoding training test rounds_left")
class SamplingRoutine:
    """Simulates one trajectory of a tabular policy π, as if the states could be seen. The paper's loop is

        for i = 1..J:
            add π∘f to Π                                        _begin_round
            play |Π|·B training trajectories from Unif(Π)       next_policy, record
            play B test trajectories from π∘f                   next_policy, record
            f ← FixLabel(ULO(training), Z); add to Z from test  _end_round
        play π∘f, and return its decoded trajectory             next_policy, record

    where |Π| = (k−1)J + i in call k. Here the agent plays the episodes, so that it can stop and be saved
    after any of them: it calls `start(π)`, then `next_policy` and `record` until an episode comes back.
    """

    def __init__(
        self, oracle: Oracle, schedule: Schedule, standards: LabelStandards | None, rng: np.random.Generator
    ) -> None:
        self.oracle = oracle
        self.schedule = schedule
        self.rng = rng
        self.standards = standards  # Z, or None to leave labels as the oracle gives them
        self.policies: list[Policy] = []  # Π
        self.decoding = oracle.blank()  # f
        self.training: list[Trajectory] = []
        self.test: list[Trajectory] = []
        self.rounds_left = 0

    @property
    def policy(self) -> Policy:
        """π∘f, with the newest f."""
        return Policy(self.policies[-1].actions, self.decoding)

    def start(self, actions: Array) -> None:
        """Begin a call for the policy π [levels, states]. Π, f and Z carry over from the last call."""
        self.rounds_left = self.schedule.rounds
        self._begin_round(actions)

    def next_policy(self) -> Policy:
        """The policy to play in the next episode."""
        if self._needs_training():
            return self.policies[self.rng.integers(len(self.policies))]
        return self.policy

    def record(self, trajectory: Trajectory) -> Episode | None:
        """Take in that episode. The last of a call comes back decoded."""
        if not self.rounds_left:
            return self.decoding.episode(trajectory)
        (self.training if self._needs_training() else self.test).append(trajectory)
        if len(self.test) >= self.schedule.batch:
            self._end_round()
            if self.rounds_left:
                self._begin_round(self.policy.actions)
        return None

    def _needs_training(self) -> bool:
        return self.rounds_left > 0 and len(self.training) < len(self.policies) * self.schedule.batch

    def _begin_round(self, actions: Array) -> None:
        self.policies.append(Policy(actions, self.decoding))

    def _end_round(self) -> None:
        decoding = self.oracle.fit(self.training, self.rng)
        if self.standards is not None:
            decoding = self.standards.fix(decoding)
            self.standards.confirm(decoding, self.oracle.experience(self.test), len(self.test))
        self.decoding, self.training, self.test = decoding, [], []
        self.rounds_left -= 1
