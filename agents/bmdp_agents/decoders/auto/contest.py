"""One refit: improves the states so far, now and then tries other starts, and keeps the best."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from bmdp_agents.decoders.auto import views
from bmdp_agents.decoders.auto.arrays import group_means
from bmdp_agents.decoders.auto.choice import winner
from bmdp_agents.decoders.auto.covers import Cover, fit_covers
from bmdp_agents.decoders.auto.indicators import indicators
from bmdp_agents.decoders.auto.markers import Markers
from bmdp_agents.decoders.auto.model import Model
from bmdp_agents.decoders.auto.search import Fit, Search
from bmdp_agents.decoders.auto.space import Sample, shows_level
from bmdp_agents.decoders.auto.splits import LEAST_EPISODES
from bmdp_agents.decoders.auto.starts import STARTS, near_rows, ward_cuts
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.decoders.auto.verdict import doubt
from bmdp_agents.experience.subsets import ranks_within
from bmdp_agents.protocols import Array, Experience

WARM_ROUNDS, EAGER_ROUNDS, CAUTIOUS_ROUNDS = 3, 6, 10
CHEAP_SUBSPACES = 12  # a mixture of more takes seconds to refit
KERNEL_STATES = 32  # the landmarks cover no more
LEVEL_ROWS = 40  # of each level, for its offset; the error of a mean of fewer would pass for a new state
WIDE = 256  # beyond so many columns clusters are dear to fit, and markers are tried first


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
        self.experience, self.steps, self.varying, self.rng = experience, steps, varying, rng
        self.without, self.search, self.shows_level = without, Search(without), False
        self.fits: list[Fit | Cover] = []  # all that took part

    @cached_property
    def sample(self) -> Sample:
        view = views.plain_view(self.observations, self.steps.levels, self.shape, self.varying)
        return self._levelled(Sample(view, self.observations, self.steps, "directions" in self.without))

    def read_level(self) -> bool:
        """Test whether each level adds an offset to its observations, and fit accordingly."""
        self.shows_level = False
        self.shows_level = shows_level(self.sample)
        return self._levelled(self.sample).shows_level

    def _levelled(self, sample: Sample) -> Sample:
        sample.shows_level, levels = self.shows_level, self.experience.levels
        n_levels = self.steps.levels.max() + 1
        if self.shows_level and len(self.steps) < min(len(levels), LEVEL_ROWS * n_levels / 2):
            chosen = np.flatnonzero(ranks_within(levels, np.arange(len(levels))) < LEVEL_ROWS)
            sample.level_means = group_means(
                sample.view(self.experience.observations[chosen]), levels[chosen]
            )
        return sample

    def resume(self, model: Model | Markers, lightly: bool = False) -> Fit | Cover | None:
        """Go on from a model's clusters, in the kind of view that it has; `lightly`, a dear one stays."""
        if isinstance(model, Markers):
            covers = fit_covers(model.indicator, self.observations, self.steps, self.search, model.seed)
            return covers[0] if covers else None
        clusters = model.clusters(self.observations, self.sample.steps.levels)
        sample, states = self.sample, model.joined[clusters]
        if model.view.mixture is not None:
            components = model.view.components(self.observations)
            if lightly and model.view.mixture.n_components > CHEAP_SUBSPACES:
                return self.search.settle(self._lifted(model.view), components, None, True, 1)
            return self._in_subspaces(components)
        if model.view.landmarks is not None:
            sample = self._in_kernel(clusters)
        elif model.view.is_brisk:
            sample = self._brisk(states) or sample
        return self.search.settle(sample, clusters, states, model.eager, WARM_ROUNDS)

    def best(self, held: Fit | Cover | None, thorough: bool) -> Fit | Cover:
        """The best of `held` and of fits from scratch: from every start, or from one if not `thorough`."""
        covers = [held] if isinstance(held, Cover) else []
        clustered = held if isinstance(held, Fit) else None
        if is_wide := self.observations.shape[1] > WIDE:
            covers += self._covers()
            if covers and _convinces(cover := winner(covers)):
                self.fits = [*covers]
                return winner(list[Fit | Cover]([clustered, cover])) if clustered else cover
        best = self._best_clusters(clustered, thorough)
        if not is_wide and not _convinces(best):
            covers += self._covers()
        self.fits += covers
        return winner(list[Fit | Cover]([best, winner(covers)])) if covers else best

    def _covers(self) -> list[Cover]:
        if "markers" in self.without:
            return []
        ways = indicators(self.observations, self.shape, self.varying)
        return [
            cover for way in ways for cover in fit_covers(way, self.observations, self.steps, self.search)
        ]

    def _best_clusters(self, held: Fit | None, thorough: bool) -> Fit:
        has_history = "dynamics" not in self.without and self.steps.episodes.max() + 1 >= LEAST_EPISODES
        starts = STARTS[: 2 + int(has_history and self.steps.levels.any())]
        is_firm, builds_up = held is not None and held.is_firm, has_history
        if not thorough:
            turn = self.rng.integers(len(starts) + has_history)
            starts = starts[turn : turn + 1]
            builds_up &= not starts or not is_firm
        fits = [held] if held else []
        if (thorough or not is_firm) and (brisk := self._brisk(0 * self.steps.levels)):
            fits.append(self._eager(brisk, near_rows(brisk)))
        fits += [self._eager(self.sample, start(self.sample)) for start in starts]
        in_subspaces = held is not None and held.sample.view.mixture is not None
        if thorough and not in_subspaces and views.lie_in_subspaces(self.sample.rows, self.rng):
            fits.append(self._in_subspaces(None))
        if builds_up:
            self._add_cautious(fits, held, thorough)
        best = winner(fits)
        lifted = self._lifts(fits, best, thorough) if builds_up and "kernel" not in self.without else []
        self.fits = [*fits, *lifted]
        return winner([best, *lifted]) if lifted else best

    def _eager(self, sample: Sample, clusters: Array, states: Array | None = None) -> Fit:
        return self.search.settle(sample, clusters, states, True, EAGER_ROUNDS)

    def _add_cautious(self, fits: list[Fit], held: Fit | None, thorough: bool) -> None:
        """States built up from one by the dynamics. Each kind of fit is also a start for the other kind."""
        cautious = self.search.settle(self.sample, 0 * self.steps.levels, None, False, CAUTIOUS_ROUNDS)
        fits.append(cautious)
        for fit in filter(None, [cautious, held]):
            if not fit.eager and fit.sample is self.sample and fit.states.any():
                fits.append(self._eager(self.sample, fit.clusters, fit.states))
        eagers = [fit for fit in fits if fit.eager]
        if eagers and (eager := winner(eagers)).is_rough and (thorough or not eager.is_firm):
            fits.append(self.search.settle(eager.sample, eager.clusters, eager.states, False, EAGER_ROUNDS))

    def _lifts(self, fits: list[Fit], best: Fit, thorough: bool) -> list[Fit]:
        """Fits in a kernel view, if the best so far has found no separate Gaussians."""
        vouched = max(fit.states.max() + 1 for fit in fits if not fit.eager)
        is_plain, found_some = best.sample.view.is_plain, best.states.any()
        will_do = not best.is_rough or (best.is_firm and is_plain and not thorough)
        if (will_do and found_some) or vouched >= KERNEL_STATES:
            return []
        counts = [3 + 2 * vouched, 4 + 4 * vouched]  # well over the states so far, since pruning is easy
        cuts = ward_cuts(self.sample, counts if thorough else [self.rng.choice(counts)])
        if is_plain and found_some and not best.eager:
            cuts.append(best.states)
        return [self.search.settle(self._in_kernel(cut), cut, None, False, EAGER_ROUNDS) for cut in cuts]

    def _in_kernel(self, labels: Array) -> Sample:
        return self._lifted(views.kernel_view(self.sample.view, self.sample.rows, labels, self.rng))

    def _brisk(self, labels: Array) -> Sample | None:
        view = views.brisk_view(self.sample.view, self.sample.rows, self.steps, labels)
        if view is None or "directions" in self.without:
            return None
        return self._levelled(Sample(view, self.observations, self.steps))

    def _lifted(self, view: views.View) -> Sample:
        sample = Sample(view, self.observations, self.steps)
        if view.landmarks is not None:  # rounding in a matrix product makes copies differ
            sample.originals = self.sample.originals
            self._levelled(sample)
        return sample

    def _in_subspaces(self, labels: Array | None) -> Fit:
        view = views.subspace_view(self.sample.view, self.sample.rows, labels, self.rng)
        return self.search.settle(self._lifted(view), view.components(self.observations), None, True, 1)


def _convinces(fit: Fit | Cover) -> bool:
    return not fit.is_rough and doubt(fit) is None
