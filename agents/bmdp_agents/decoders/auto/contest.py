"""One refit: improves the states so far, now and then tries other starts, and keeps the best."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np

from bmdp_agents.decoders.auto import views
from bmdp_agents.decoders.auto.arrays import agreement, compact
from bmdp_agents.decoders.auto.control import (
    advantage,
    control,
    count_recurring,
    entropy,
    liveliness,
    lone_share,
)
from bmdp_agents.decoders.auto.indicators import Indicator, Switches, indicators
from bmdp_agents.decoders.auto.markers import Cover, Markers, find_markers, seeds
from bmdp_agents.decoders.auto.model import Model
from bmdp_agents.decoders.auto.search import Fit, Search
from bmdp_agents.decoders.auto.space import Sample
from bmdp_agents.decoders.auto.splits import LEAST_EPISODES
from bmdp_agents.decoders.auto.starts import STARTS, near_rows, ward_cuts
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.decoders.auto.verdict import doubt
from bmdp_agents.protocols import Array, Experience

WARM_ROUNDS, EAGER_ROUNDS, CAUTIOUS_ROUNDS = 3, 6, 10
LEAD = 1.0  # nats by which a challenger must win
GEOMETRY = 2.0  # nats in favour of clusters that geometry shows to be clean, and against rough ones
ROUGH_SHARE = 0.15  # of what actions explain
KERNEL_STATES = 32  # the landmarks cover no more
WIDE = 256  # beyond so many columns clusters are dear to fit, and markers are tried first
UNMARKED_SHARE = 0.3  # of the rows; with more, markers are not how the states show

Entry = TypeVar("Entry", bound=Fit | Cover)


class Contest:
    """Fits of the `steps` of some experience, whose `varying` columns alone can tell states apart."""

    def __init__(
        self,
        experience: Experience,
        steps: Steps,
        varying: Array,
        without: Collection[str],
        rng: np.random.Generator,
    ) -> None:
        self.observations, self.shape = experience.observations[steps.rows], experience.shape
        self.steps, self.varying, self.rng = steps, varying, rng
        self.without, self.search, self.shows_level = without, Search(without), False
        self.fits: list[Fit | Cover] = []

    @cached_property
    def sample(self) -> Sample:
        view = views.plain_view(self.observations, self.steps.levels, self.shape, self.varying)
        sample = Sample(view, self.observations, self.steps, "directions" in self.without)
        sample.shows_level = self.shows_level
        return sample

    def covers(self) -> list[Cover]:
        """The sets of markers that most rows show one of."""
        covers: list[Cover] = []
        if "markers" in self.without:
            return covers
        for indicator in indicators(self.observations, self.shape, self.varying):
            bits = self._bits(indicator)
            taken = np.zeros(bits.shape[1], bool)
            for seed in seeds(bits, self.steps):
                if not taken[seed] and (cover := self._cover(indicator, bits, seed)):
                    covers.append(cover)
                    taken |= cover.markers.weights.any(0)
        return covers

    def _bits(self, indicator: Indicator) -> Array:
        bits = indicator(self.observations)
        if isinstance(indicator, Switches):  # a one-hot of the level would pass for markers
            used = np.flatnonzero(bits.any(0))
            bits[:, used[views.level_indicators(bits[:, used], self.steps.levels)]] = True
        return bits

    def _cover(self, indicator: Indicator, bits: Array, seed: int) -> Cover | None:
        markers = find_markers(indicator, bits, self.steps, seed)
        found = markers.absorb(bits)
        if (found == 0).mean() > UNMARKED_SHARE:
            return None
        clusters = compact(found)
        joined = self.search.joined(self.steps, clusters, clusters)
        markers.joined[:] = joined.max() + 1
        markers.joined[found] = joined[clusters]
        return Cover(self.steps, markers, clusters, joined[clusters], bits)

    def resume(self, model: Model | Markers) -> Fit | Cover | None:
        """Go on from a model's clusters, in the kind of view that it has."""
        if isinstance(model, Markers):
            return self._cover(model.indicator, self._bits(model.indicator), model.seed)
        clusters = model.clusters(self.observations, self.sample.steps.levels)
        sample, states = self.sample, model.joined[clusters]
        if model.view.mixture is not None:
            return self._in_subspaces(model.view.components(self.observations))
        if model.view.landmarks is not None:
            sample = self._in_kernel(clusters)
        elif model.view.is_brisk:
            sample = self._brisk(states) or sample
        return self.search.settle(sample, clusters, states, model.eager, WARM_ROUNDS)

    def best(self, held: Fit | Cover | None, thorough: bool) -> Fit | Cover:
        """The best of `held` and of fits from scratch: from every start, or from one if not `thorough`."""
        kept = [held] if isinstance(held, Cover) else []
        is_wide = self.observations.shape[1] > WIDE
        covers = kept + self.covers() if is_wide else kept
        if is_wide and covers and _convinces(cover := winner(covers)):
            self.fits = list(covers)
            return winner([held, cover]) if isinstance(held, Fit) else cover
        best = self._best_clusters(held if isinstance(held, Fit) else None, thorough)
        if not is_wide and not _convinces(best):
            covers += self.covers()
        self.fits += covers
        return winner([best, winner(covers)]) if covers else best

    def _best_clusters(self, held: Fit | None, thorough: bool) -> Fit:
        sample, settle, steps = self.sample, self.search.settle, self.sample.steps
        has_history = "dynamics" not in self.without and steps.episodes.max() + 1 >= LEAST_EPISODES
        starts = STARTS[: 2 + int(has_history and steps.levels.any())]
        builds_up = has_history
        if not thorough:
            turn = self.rng.integers(len(starts) + has_history)
            starts = starts[turn : turn + 1]
            builds_up &= not starts or held is None or not held.is_firm
        fits = [settle(sample, start(sample), None, True, EAGER_ROUNDS) for start in starts]
        if (thorough or held is None or not held.is_firm) and (brisk := self._brisk(0 * steps.levels)):
            fits.insert(0, settle(brisk, near_rows(brisk), None, True, EAGER_ROUNDS))
        if (
            thorough
            and (held is None or held.sample.view.mixture is None)
            and views.lie_in_subspaces(sample.rows, self.rng)
        ):
            fits.append(self._in_subspaces(None))
        if builds_up:
            fits.append(cautious := settle(sample, 0 * steps.levels, None, False, CAUTIOUS_ROUNDS))
            for fit in filter(None, [cautious, held]):
                if not fit.eager and fit.sample is sample and fit.joined.max() > 0:
                    fits.append(settle(sample, fit.clusters, fit.states, True, EAGER_ROUNDS))
        fits = [held, *fits] if held else fits
        eagers = [fit for fit in fits if fit.eager]
        if builds_up and eagers and (eager := winner(eagers)).is_rough and (thorough or not eager.is_firm):
            fits.append(settle(eager.sample, eager.clusters, eager.states, False, EAGER_ROUNDS))
        self.fits, best = fits, winner(fits)
        is_plain = best.sample.view.is_plain
        if builds_up and "kernel" not in self.without and (best.is_rough or not best.states.any()):
            vouched = max(fit.states.max() + 1 for fit in fits if not fit.eager)
            if vouched < KERNEL_STATES and (thorough or not (best.is_firm and is_plain)):
                counts = [3 + 2 * vouched, 4 + 4 * vouched]
                cuts = ward_cuts(sample, counts if thorough else [self.rng.choice(counts)])
                cuts += [best.states] * bool(is_plain and not best.eager and best.states.any())
                lifted = [settle(self._in_kernel(cut), cut, None, False, EAGER_ROUNDS) for cut in cuts]
                self.fits = [*fits, *lifted]
                best = winner([best, *lifted])
        return best

    def _in_kernel(self, labels: Array) -> Sample:
        return self._lifted(views.kernel_view(self.sample.view, self.sample.rows, labels, self.rng))

    def _brisk(self, labels: Array) -> Sample | None:
        view = views.brisk_view(self.sample.view, self.sample.rows, self.steps, labels)
        if view is None or "directions" in self.without:
            return None
        sample = Sample(view, self.observations, self.steps)
        sample.shows_level = self.shows_level
        return sample

    def _lifted(self, view: views.View) -> Sample:
        sample = Sample(view, self.observations, self.steps)
        if view.landmarks is not None:  # rounding in a matrix product makes copies differ
            sample.originals = self.sample.originals
        return sample

    def _in_subspaces(self, labels: Array | None) -> Fit:
        view = views.subspace_view(self.sample.view, self.sample.rows, labels, self.rng)
        return self.search.settle(self._lifted(view), view.components(self.observations), None, True, 1)


def _convinces(fit: Fit | Cover) -> bool:
    return not fit.is_rough and doubt(fit) is None


def winner(fits: Sequence[Entry]) -> Entry:
    """Each fit in turn challenges the best so far."""
    best, credits = fits[0], {id(fit): _credit(fit) for fit in fits}
    for fit in fits[1:]:
        lead = credits[id(fit)] - credits[id(best)]
        if agreement(fit.states, best.states) < 1:
            lead += advantage(fit.steps, fit.states, best.states)
        if lead > LEAD:
            best = fit
    return best


def _credit(fit: Fit | Cover) -> float:
    """What speaks for a fit apart from the dynamics: few doubtful rows, and new states seen at once."""
    steps, states = fit.steps, fit.states
    doubtful = 1.0 if states.max() == 0 else 5 * fit.overlap + lone_share(steps, states)
    blur = float(fit.is_rough) if isinstance(fit, Cover) else fit.eager and fit.blur
    credit = 2 * liveliness(steps, states, blur) - np.log(doubtful + 0.005)
    if not fit.eager:
        return credit
    # Rare states are real long before the dynamics can show it. In a blur, accidents seem to be too.
    gain = GEOMETRY + 2 * np.log(max(1, count_recurring(steps, states))) - entropy(states, 0 * states)
    return credit + (1 - blur) * gain - (blur and blur * (GEOMETRY + ROUGH_SHARE * control(steps, states)))
