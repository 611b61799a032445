"""One refit: improves the states so far, now and then tries other starts, and keeps the best."""

from collections.abc import Collection

import numpy as np

from bmdp_agents.decoders.auto import views
from bmdp_agents.decoders.auto.arrays import agreement
from bmdp_agents.decoders.auto.control import advantage, control, lone_share
from bmdp_agents.decoders.auto.model import Model
from bmdp_agents.decoders.auto.search import Fit, Search
from bmdp_agents.decoders.auto.space import LINGERING, Sample
from bmdp_agents.decoders.auto.splits import LEAST_EPISODES
from bmdp_agents.decoders.auto.starts import STARTS
from bmdp_agents.protocols import Array

WARM_ROUNDS, EAGER_ROUNDS, CAUTIOUS_ROUNDS = 3, 6, 10
LEAD = 1.0  # nats by which a challenger must win
GEOMETRY = 2.0  # nats in favour of clusters that geometry shows to be clean, and against rough ones
ROUGH_SHARE = 0.15  # of what actions explain
KERNEL_STATES = 32  # the landmarks cover no more


class Contest:
    """Fits of one sample, whose rows are `observations` in a plain view."""

    def __init__(
        self, observations: Array, sample: Sample, without: Collection[str], rng: np.random.Generator
    ) -> None:
        self.observations, self.sample, self.rng = observations, sample, rng
        self.without, self.search = without, Search(without)
        self.fits: list[Fit] = []

    def resume(self, model: Model) -> Fit:
        """Go on from a model's clusters, in the kind of view that it has."""
        clusters = model.clusters(self.observations, self.sample.steps.levels)
        sample, states = self.sample, model.joined[clusters]
        if model.view.mixture is not None:
            return self._in_subspaces(model.view.components(self.observations))
        if model.view.landmarks is not None:
            sample = self._lifted(views.kernel_view(sample.view, sample.rows, clusters, self.rng))
        return self.search.settle(sample, clusters, states, model.eager, WARM_ROUNDS)

    def best(self, held: Fit | None, thorough: bool) -> Fit:
        """The best of `held` and of fits from scratch: from every start, or from one if not `thorough`."""
        sample, settle, steps = self.sample, self.search.settle, self.sample.steps
        has_history = "dynamics" not in self.without and steps.episodes.max() + 1 >= LEAST_EPISODES
        starts = STARTS[: 2 + int(has_history and steps.levels.any())]
        starts = starts if thorough else (starts[self.rng.integers(len(starts))],)
        fits = [settle(sample, start(sample), None, True, EAGER_ROUNDS) for start in starts]
        if (held is None or held.sample.view.mixture is None) and views.lie_in_subspaces(
            sample.rows, self.rng
        ):
            fits.append(self._in_subspaces(None))
        if has_history:
            fits.append(cautious := settle(sample, 0 * steps.levels, None, False, CAUTIOUS_ROUNDS))
            for fit in filter(None, [cautious, held]):
                if not fit.eager and fit.sample is sample and fit.joined.max() > 0:
                    fits.append(settle(sample, fit.clusters, fit.states, True, EAGER_ROUNDS))
        fits = [held, *fits] if held else fits
        if has_history and (eager := winner([fit for fit in fits if fit.eager])).is_rough:
            fits.append(settle(eager.sample, eager.clusters, eager.states, False, EAGER_ROUNDS))
        self.fits, best = fits, winner(fits)
        suits_kernel = best.sample is sample and best.is_rough and best.space.persistence < LINGERING
        if (
            suits_kernel
            and has_history
            and "kernel" not in self.without
            and best.joined.max() < KERNEL_STATES
        ):
            lifted = self._lifted(views.kernel_view(sample.view, sample.rows, best.clusters, self.rng))
            fits.append(settle(lifted, best.states, best.states, False, WARM_ROUNDS + 1))
            best = winner([best, fits[-1]])
        return best

    def _lifted(self, view: views.View) -> Sample:
        return Sample(view, self.observations, self.sample.steps)

    def _in_subspaces(self, labels: Array | None) -> Fit:
        view = views.subspace_view(self.sample.view, self.sample.rows, labels, self.rng)
        return self.search.settle(self._lifted(view), view.components(self.observations), None, True, 1)


def winner(fits: list[Fit]) -> Fit:
    """Each fit in turn challenges the best so far."""
    best, credits = fits[0], {id(fit): _credit(fit) for fit in fits}
    for fit in fits[1:]:
        lead = credits[id(fit)] - credits[id(best)]
        if agreement(fit.states, best.states) < 1:
            lead += advantage(fit.sample.steps, fit.states, best.states)
        if lead > LEAD:
            best = fit
    return best


def _credit(fit: Fit) -> float:
    """What speaks for a fit apart from the dynamics: few doubtful rows, and new states seen at once."""
    doubtful = 1.0 if fit.joined.max() == 0 else 5 * fit.overlap + lone_share(fit.sample.steps, fit.states)
    credit = -np.log(doubtful + 0.005)
    if fit.eager and fit.is_rough:  # its accidents pass for states, and seem to explain a little
        return credit - GEOMETRY - ROUGH_SHARE * control(fit.sample.steps, fit.states)
    return credit + GEOMETRY * fit.eager
