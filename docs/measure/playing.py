"""Plays a tabular learner straight on a `LatentMDP`, and scores it by dynamic programming."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from bmdp_agents.benchmark.run.solved import checkpoints, first_solved, threshold_between
from bmdp_agents.protocols import Episode, LearnerFactory, TabularSpec
from bmdp_gym import LatentMDP, planning

SEGMENT, DISCOUNT = 16, 0.99  # as agents have them on a stationary task


class Player:
    """One learner on one task.

    Args:
        mdp: The task.
        factory: Makes the learner.
        seed: Of the learner and of the task's chance.
        stationary: Hide the horizon, which then is a time limit, and end episodes in terminal states.
    """

    def __init__(self, mdp: LatentMDP, factory: LearnerFactory, seed: int, stationary: bool = False) -> None:
        self.mdp, self.stationary = mdp, stationary
        self.rng, own = np.random.default_rng(seed).spawn(2)
        timing = (None, DISCOUNT) if stationary else (mdp.horizon, 1.0)
        self.learner = factory(TabularSpec(mdp.n_states, mdp.n_actions, *timing), own)
        self.reachable = planning.reachable_states(mdp)[:-1]

    def episodes(self) -> Iterator[tuple[list[int], list[int]]]:
        """The states and the actions of each episode, once the learner has had it."""
        mdp, learner, rng, stationary = self.mdp, self.learner, self.rng, self.stationary
        ends = (mdp.terminal & stationary).tolist()
        while True:
            states, actions, rewards, given = mdp.sample_initial(1, rng).tolist(), [], [], 0
            for level, (move, coin) in enumerate(rng.random((mdp.horizon, 2)).tolist()):
                actions.append(learner.act(0 if stationary else level, states[-1]))
                state, reward = mdp.sample_one(level, states[-1], actions[-1], move, coin, rng)
                states.append(state)
                rewards.append(reward)
                if ends[state] or level + 1 == mdp.horizon or (stationary and level + 1 - given == SEGMENT):
                    columns = (np.array(column[given:]) for column in (states, actions, rewards))
                    learner.update(Episode(*columns, ends[state] or not stationary))
                    given = level + 1
                if ends[state]:
                    break
            yield states[:-1], actions

    def value(self) -> float:
        """The greedy policy's expected return."""
        mdp, greedy = self.mdp, self.learner.greedy
        levels, states = self.reachable.nonzero()
        policy, shown = np.zeros(self.reachable.shape, int), levels * (not self.stationary)
        policy[levels, states] = list(map(greedy, shown.tolist(), states.tolist()))
        return planning.policy_value(mdp, policy)

    def value_after(self, episodes: int) -> float:
        """`value` after so many more episodes."""
        for _ in islice(self.episodes(), episodes):
            pass
        return self.value()

    def regret(self, episodes: int) -> float:
        """The sum over all steps of V* − Q*, whose mean is the return lost in training."""
        q = planning.optimal_q(self.mdp)
        gaps = q.max(axis=2, keepdims=True) - q
        return sum(gaps[range(len(s)), s, a].sum() for s, a in islice(self.episodes(), episodes))

    def episodes_to_solve(self, budget: int) -> float:
        """By the benchmark's definition, with exact values. Infinite if the budget is not enough."""
        threshold = threshold_between(planning.uniform_value(self.mdp), planning.optimal_value(self.mdp))
        schedule, values = checkpoints(budget), []
        for more in np.diff([0, *schedule]):
            values.append(self.value_after(more))
            if first_solved(values[-3:], threshold) is not None:
                return schedule[len(values) - 3]
        return np.inf
