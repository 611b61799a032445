"""How well a labelling predicts each step, from the counts of other episodes alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmdp_agents.decoders.auto.arrays import combine, compact
from bmdp_agents.decoders.auto.dependence import dependence
from bmdp_agents.decoders.auto.space import SIGNIFICANCE
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.protocols import Array

# The weight, in steps, of a coarser prediction beside a context's own counts. The likeliest is used.
CONCENTRATIONS = np.array([0.1, 0.5, 2, 10, 50, 1e4])[:, None]
STAYING = (0, 0.1, 0.3, 0.6, 0.9)  # likewise, the chance that a label merely persists


@dataclass(frozen=True)
class Forecast:
    """The chances [steps, actions] of each step's outcome, had each action been taken."""

    marginal: Array
    baseline: (
        Array  # given the action, the level and that labels persist: what an echo, clock or nuisance has
    )
    informed: Array  # given the label too


class Predictions:
    """What `states` [n] tell of the whole steps of a sample, in nats. There must be some."""

    def __init__(self, steps: Steps, states: Array) -> None:
        taken = steps.taken
        self.here, self.ahead, self.rewards = (
            states[taken],
            steps.following(states)[taken],
            steps.rewards[taken],
        )
        self.levels, self.episodes = steps.levels[taken], steps.episodes[taken]
        self.actions = compact(steps.actions[taken])
        self._taken = np.arange(len(taken)), self.actions
        self._contexts = [self.here, combine(self.here, self.levels)][: 1 + self.levels.any()]
        self._tries = [self._elsewhere(each) for each in (0 * self.here, self.levels, *self._contexts)]
        self.tested = self._tries[2][self._taken] > 0  # another episode took this action at this label
        self.outcomes = combine(self.ahead, self.rewards)
        self._fine = self._forecast(self.outcomes, self.ahead == self.here)

    @cached_property
    def foresight(self) -> float:
        """For a tested step, what the label tells of the next and the reward, beyond the baseline."""
        gains = np.log(self._fine.informed[self._taken] / self._fine.baseline[self._taken])
        return float(gains[self.tested].sum() / (self.tested.sum() + 1))

    @cached_property
    def nuisance(self) -> float:
        """For each step, what the baseline tells."""
        return float(np.log(self._fine.baseline[self._taken] / self._fine.marginal[self._taken]).mean())

    @cached_property
    def control(self) -> float:
        """Over all steps, what the labels before and after tell of the action, and the first of the reward.

        Where labels are many, the action shows sooner in whether the commonest one follows.
        """
        coarse = self._forecast(1 * (self.ahead == np.bincount(self.ahead).argmax()))
        told = max(
            self._telling(each.informed) - self._telling(each.baseline) for each in (self._fine, coarse)
        )
        if np.ptp(self.rewards):
            paying = self._forecast(compact(self.rewards))
            told += float(np.log(paying.informed[self._taken] / paying.baseline[self._taken]).sum())
        return told if told >= SIGNIFICANCE else self._sure_effect() or told

    def _sure_effect(self) -> float:
        """What actions do at each label by a permutation test, beyond echoing; 0 unless that is significant.

        Under a settled policy the action gives the label away, so the baseline seems to tell of it too.
        """
        effect = dependence(self.ahead, self.actions, self.here)
        if effect >= SIGNIFICANCE:
            effect = min(effect, dependence(self.actions, self.here, self.ahead))
        return effect if effect >= SIGNIFICANCE else 0.0

    @cached_property
    def repeatability(self) -> Array:
        """[tested steps] the share of the same tries in other episodes that had the same outcome."""
        hits = self._elsewhere(combine(self.here, self.outcomes))[self._taken]
        return hits[self.tested] / self._tries[2][self._taken][self.tested]

    def _telling(self, chances: Array) -> float:
        return float(np.log(chances[self._taken] / chances.mean(1)).sum())

    def _elsewhere(self, keys: Array) -> Array:
        """[steps, actions] how often other episodes took each action with each step's key."""
        width = self.actions.max() + 1
        everywhere, within = (
            np.bincount(each * width + self.actions, minlength=(each.max() + 1) * width).reshape(-1, width)[
                each
            ]
            for each in (keys, combine(keys, self.episodes))
        )
        return everywhere - within

    def _forecast(self, outcomes: Array, stays: Array | None = None) -> Forecast:
        """Ever finer contexts, each of which backs off to the last (MacKay and Peto 1995)."""
        (tries, level_tries, *label_tries), hits = self._tries, self._elsewhere(outcomes)
        marginal = np.broadcast_to((_summed(hits) + 0.5) / (_summed(tries) + 1), hits.shape)
        chances = self._backed_off(hits, tries, marginal)
        if self.levels.any():
            chances = self._backed_off(
                _summed(self._elsewhere(combine(self.levels, outcomes))), _summed(level_tries), chances
            )
        baseline = chances
        if stays is not None:
            stayed, alike = stays[:, None], self._elsewhere(1 * stays)
            unavoidable = ((np.bincount(self.actions, stays) + 1) / (np.bincount(self.actions) + 1)).min()
            baseline = self._likeliest(
                [chances + min(share, unavoidable) * (stayed - chances) for share in STAYING]
            )
            shares = 0.95 * (np.where(stayed, alike, tries - alike) + stays.mean()) / (tries + 1)
            chances = self._likeliest([baseline, chances + shares * (stayed - chances)])
        label_hits = [self._elsewhere(combine(context, outcomes)) for context in self._contexts]
        for hits, tries in zip(label_hits, label_tries, strict=True):
            chances = self._backed_off(_summed(hits), _summed(tries), chances)
        for hits, tries in zip(label_hits, label_tries, strict=True):
            chances = self._backed_off(hits, tries, chances)
        return Forecast(marginal, baseline, chances)

    def _backed_off(self, hits: Array, tries: Array, coarser: Array) -> Array:
        own_hits, own_tries = (
            each[self._taken] if each.shape[1] > 1 else each[:, 0] for each in (hits, tries)
        )
        chances = (own_hits + CONCENTRATIONS * coarser[self._taken]) / (own_tries + CONCENTRATIONS)
        weight = CONCENTRATIONS[np.log(chances).sum(1).argmax()]
        return (hits + weight * coarser) / (tries + weight)

    def _likeliest(self, choices: list[Array]) -> Array:
        return max(choices, key=lambda chances: np.log(chances[self._taken]).sum())


def _summed(counts: Array) -> Array:
    return counts.sum(1, keepdims=True)
