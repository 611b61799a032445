"""The value of an agent's policy, measured on environments of the evaluator's own."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from bmdp_agents.base import Agent
from bmdp_agents.benchmark.catalogue.tabulated import TabulatedEnv
from bmdp_agents.benchmark.catalogue.tasks import with_true_states
from bmdp_agents.benchmark.run.exact import exact_value
from bmdp_agents.diagnostics.playing import (
    COPIES,
    FALLBACK_STEP_LIMIT,
    Policy,
    SideBySide,
    freeze_statistics,
    step_limit,
)
from bmdp_agents.diagnostics.states import StateNumbers
from bmdp_agents.diagnostics.truth import Env, GroundTruth, Tap, ground_truth, is_bare
from bmdp_agents.protocols import Array
from bmdp_gym import BlockMDPEnv, LatentMDP, planning

BATCH = 1_000  # episodes of a block MDP played at once, which bounds the memory for images
FIRST_LOOK = 32  # episodes, after which an evaluation may be given up


class Evaluator:
    """Scores a policy on the task that the agent faces, wrappers included.

    Where ground truth applies, an episode scores the expected rewards of its true states and actions.
    Elsewhere it scores its return, and only a tabulated task has an `optimal_value` and a `uniform_value`.

    Args:
        make_env: makes a new environment at each call.
        true_states: whether the agent is shown true states in place of observations.
        numbers: how the true states of an environment from elsewhere were numbered in training.

    Attributes:
        sampled: whether `predict` gets `deterministic=False`.
    """

    def __init__(
        self,
        make_env: Callable[[], Env],
        *,
        true_states: bool = False,
        numbers: StateNumbers | None = None,
    ) -> None:
        self._make_env, self._true_states, self.sampled = make_env, true_states, False
        self._copies: list[Env] = []
        self.env = make_env()
        self.numbers = numbers or StateNumbers.of(self.env)
        self.truth = truth = ground_truth(self.env)
        self.optimal_value = None if truth is None else truth.core.optimal_value
        self.uniform_value = None if truth is None else truth.core.uniform_value
        self._spent = _spent_states(truth.core.mdp) if truth and is_bare(self.env) else []
        self.scored_by = "returns" if truth is None else "expected rewards"
        self._tabulated: TabulatedEnv | None = None
        if isinstance(env := self.env, TabulatedEnv):
            self.uniform_value, self.optimal_value = (float(v.mean()) for v in env.table.bounds(env.limit))
            self._tabulated = env.showing_true_states() if true_states else env

    def value(self, agent: Any, episodes: int, seed: int, trained_in: Env | None = None) -> float:
        """The mean score of so many episodes. Wrappers that normalise get the statistics of `trained_in`."""
        if (exact := self._exact(agent, seed)) is not None:
            return exact
        if self.truth and self._spent:
            sizes = [min(BATCH, episodes - k) for k in range(0, episodes, BATCH)]
            totals = [self._batched(self.truth, agent, size, seed + k)[0] for k, size in enumerate(sizes)]
            return sum(totals) / episodes
        seeds = np.random.default_rng(seed).integers(2**31, size=episodes).tolist()
        rounds = [seeds[k : k + COPIES] for k in range(0, episodes, COPIES)]
        return sum(self._side_by_side(agent, each, trained_in) for each in rounds) / episodes

    def checkpoint_value(
        self, agent: Any, episodes: int, seed: int, trained_in: Env, needed: float | None
    ) -> float:
        """Like `value`, but it may stop after `FIRST_LOOK` episodes if they rule out the value `needed`.

        An episode's losses V*(s) − Q*(s, a) are never negative, and their sum has the policy's gap to the
        optimum as its mean. So once they exceed the gap allowed to all episodes, the rest cannot make up.
        """
        if (exact := self._exact(agent, seed, needed)) is not None:
            return exact
        if not (self.truth and self._spent) or episodes <= FIRST_LOOK:
            return self.value(agent, episodes, seed, trained_in)
        earned, lost = self._batched(self.truth, agent, FIRST_LOOK, seed)
        rest, optimal = episodes - FIRST_LOOK, self.truth.core.optimal_value
        if needed is not None and lost > episodes * (optimal - needed) and earned < FIRST_LOOK * needed:
            return earned / FIRST_LOOK
        return (earned + rest * self.value(agent, rest, seed + 1)) / episodes

    def close(self) -> None:
        for env in (self.env, *self._copies):
            env.close()

    def _exact(self, agent: Any, seed: int, needed: float | None = None) -> float | None:
        if self._tabulated is None or self.sampled:
            return None
        value = exact_value(self._tabulated, agent, seed, needed)
        self.scored_by = "returns" if value is None else "expected rewards"
        return value

    @cached_property
    def _losses(self) -> Array:
        q = planning.optimal_q(self.env.get_wrapper_attr("mdp"))
        return q.max(axis=-1, keepdims=True) - q

    def _batched(self, truth: GroundTruth, agent: Any, n: int, seed: int) -> tuple[float, float]:
        """The sums of n episodes' scores and losses.

        Drawing observations is most of the cost, so none is drawn that cannot change the score.
        """
        mdp, emission, rng = truth.core.mdp, truth.core.emission, np.random.default_rng(seed)
        policy, total, lost = (
            Policy(agent, n, truth.core.action_space, deterministic=not self.sampled),
            0.0,
            0.0,
        )
        states = mdp.sample_initial(n, rng)
        carry = None if self._true_states else emission.initial(n, rng)
        for level, spent in enumerate(self._spent):
            live = ~spent[states]
            if not live.any():
                break
            # Another agent may remember each copy by its place in the batch.
            if isinstance(agent, Agent) and not live.all() and _is_per_copy((carry, policy.state), len(live)):
                kept = _rows((states, carry, policy.state, policy.starts), live)
                states, carry, policy.state, policy.starts = kept
            shown = states.copy()
            if not self._true_states:
                shown, carry = emission.sample(states, np.full(len(states), level), carry, rng)
            actions = policy(shown).astype(np.int64)
            total += truth.rewards[level][states, actions].sum()
            lost += self._losses[level, states, actions].sum()
            states, _ = mdp.sample(level, states, actions, rng)
        return float(total), float(lost)

    def _side_by_side(self, agent: Any, seeds: list[int], trained_in: Env | None) -> float:
        while len(self._copies) < len(seeds):
            env = self._make_env()
            self._copies.append(with_true_states(env, self.numbers) if self._true_states else env)
        copies = self._copies[: len(seeds)]
        if trained_in is not None:
            freeze_statistics(trained_in, copies)
        taps = [Tap.beneath(env) for env in copies] if self.truth else []
        episodes = SideBySide(copies, seeds)
        policy = Policy(agent, len(seeds), self.env.action_space, deterministic=not self.sampled)
        # A wrapper may spend steps of its own, so a block MDP's episode can outlast its horizon.
        spare = FALLBACK_STEP_LIMIT if isinstance(self.env.unwrapped, BlockMDPEnv) else 0
        for _ in range(self._tabulated.limit if self._tabulated else step_limit(self.env) + spare):
            episodes.step(policy(episodes.observations, episodes.masks))
            if not episodes.playing.any():
                break
        return float(episodes.returns.sum() - sum(tap.luck for tap in taps))


def _is_per_copy(value: Any, n: int) -> bool:
    if type(value) is tuple:
        return all(_is_per_copy(part, n) for part in value)
    return value is None or (isinstance(value, np.ndarray) and value.shape[:1] == (n,))


def _rows(value: Any, chosen: Array) -> Any:
    if type(value) is tuple:
        return tuple(_rows(part, chosen) for part in value)
    return None if value is None else value[chosen]


def _spent_states(mdp: LatentMDP) -> list[Array]:
    """Per level, the states from which no action can earn or lose anything more."""
    in_play, levels = np.zeros(mdp.n_states, dtype=bool), []
    for level in reversed(range(mdp.horizon)):
        pays, leads_on = mdp.expected_rewards(level) != 0, mdp.expected_next(level, in_play * 1.0) != 0
        in_play = (pays | leads_on).any(axis=1)
        levels.append(~in_play)
    return levels[::-1]
