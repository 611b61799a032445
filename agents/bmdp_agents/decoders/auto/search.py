"""The one loop: every view that suits the data is fitted from each of its starts, and the fits compete."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from bmdp_agents.decoders.auto import starts, views
from bmdp_agents.decoders.auto.arrays import agreement
from bmdp_agents.decoders.auto.checks import SOME_CONTROL, evidence, failed_check
from bmdp_agents.decoders.auto.choice import winner
from bmdp_agents.decoders.auto.covers import fit_covers
from bmdp_agents.decoders.auto.data import Data
from bmdp_agents.decoders.auto.fit import Fit, Model
from bmdp_agents.decoders.auto.model import NearestMean
from bmdp_agents.decoders.auto.radius import fit_radii
from bmdp_agents.decoders.auto.refining import WARM_ROUNDS, refine
from bmdp_agents.decoders.auto.sample import Sample
from bmdp_agents.decoders.auto.space import shows_level
from bmdp_agents.decoders.auto.splits import LEAST_EPISODES
from bmdp_agents.decoders.auto.table import fit_table
from bmdp_agents.protocols import Array

SAME = 0.97  # two fits that put this share of the rows together have found the same states

Start = Callable[[Sample], Iterator[Fit]]


def _from(guess: Callable[[Sample], Array], rule: str) -> Start:
    return lambda sample: iter([refine(sample, rule, guess(sample))])


def _from_leader(sample: Sample) -> Iterator[Fit]:
    """The best fit so far, under the other rule."""
    leader = sample.data.memo["leader"]
    if leader.space and leader.states.any():
        rule = "dynamics" if leader.by_distance else "distance"
        yield refine(leader.space.sample, rule, leader.clusters, leader.states)


STARTS: dict[str, Start] = {
    "neighbours": _from(starts.near_rows, "distance"),
    "fast neighbours": _from(starts.near_in_fast_directions, "distance"),
    "first rows": _from(starts.first_rows, "distance"),
    "one cluster": _from(starts.one_cluster, "dynamics"),
    "leader": _from_leader,
    "ward": _from(lambda sample: starts.ward_clusters(views.plain_sample(sample.data)), "dynamics"),
    "k-means": _from(starts.ward_clusters, "k-means"),
    "radius": fit_radii,
}


@dataclass(frozen=True)
class Clustered:
    """Clusters in a view, from some `STARTS`. A held model's view and clusters are the only start.

    Attributes:
        follows_states: whether the view is renewed from the held model's states, and not from its clusters.
    """

    view: Callable[..., Iterator[Sample]]
    starts: tuple[str, ...]
    follows_states: bool = False

    def __call__(self, data: Data, held: NearestMean | None = None) -> Iterator[Fit]:
        if len(data.steps) < 2:  # one row shows no noise
            return
        if held is None:
            for sample in self.view(data):
                for name in self.starts:
                    if name not in data.without:
                        yield from (replace(fit, name=f"{fit.name}, {name}") for fit in STARTS[name](sample))
            return
        clusters = data.mapped_with_levels(held.clusters)
        labels = held.joined[clusters] if self.follows_states else clusters
        sample = next(self.view(data, held.view, labels), None) or views.plain_sample(data)
        if held.rule == "radius":
            yield from fit_radii(sample, held)
        else:
            yield refine(sample, held.rule, clusters, held.joined[clusters], WARM_ROUNDS)


VIEWS: dict[str, Callable[..., Iterator[Fit]]] = {
    "exact": fit_table,
    "markers": fit_covers,
    "colours": Clustered(views.colours, ("radius",)),
    "plain": Clustered(views.plain, ("neighbours", "fast neighbours", "first rows")),
    "fast columns": Clustered(views.fast_columns, ("neighbours",), follows_states=True),
    "slow columns": Clustered(views.slow_columns, ("neighbours",), follows_states=True),
    "steadied": Clustered(views.steadied, ("neighbours",)),
}
# For rows that form no separate Gaussians. These cost more, so they join once the rest have fallen short.
FURTHER_VIEWS: dict[str, Callable[..., Iterator[Fit]]] = {
    "plain": Clustered(views.plain, ("one cluster", "leader", "k-means")),
    "kernel": Clustered(views.kernel, ("ward",)),
    "subspaces": Clustered(views.subspaces, ("radius",)),
}


def resume(data: Data, model: Model) -> Fit | None:
    """The model, refitted from where it is."""
    entry = (FURTHER_VIEWS | VIEWS).get(getattr(model, "origin", ""))
    data.shows_level = isinstance(model, NearestMean) and len(model.offsets) > 1
    return next(entry(data, model), None) if entry else None


def search(data: Data, held: Fit | None, pool_levels: bool) -> tuple[Fit, bool]:
    """The best of the held fit and of fits from scratch, and whether another of them has found the same."""
    data.shows_level = False  # while it is tested
    data.shows_level = not pool_levels and shows_level(views.plain_sample(data))
    fits = [held] if held else []
    for entries in (VIEWS, FURTHER_VIEWS):
        fits += [fit for name, entry in entries.items() if name not in data.without for fit in entry(data)]
        if not fits:
            raise ValueError(f"without={sorted(data.without)} leaves no view that suits these observations")
        finer = _finer(best := winner(fits), fits)
        if finer and data.memory_needs(finer.states, best.states):
            best, finer = finer, None
        data.memo["leader"] = best
        is_confirmed = sum(are_alike(fit, best) for fit in fits) > 1 and best.is_firm
        if data.n_episodes < LEAST_EPISODES or (is_confirmed and holds_up(best, data)):
            break
    return best, is_confirmed and not finer


def _finer(best: Fit, fits: list[Fit]) -> Fit | None:
    """The finest firm fit whose states recur, if it has more than the best. It may yet prove to matter."""
    firm = [fit for fit in fits if fit.is_firm and best.states.max() < fit.states.max() < len(fit.states) / 2]
    return max(firm, key=lambda fit: fit.states.max(), default=None)


def are_alike(fit: Fit, other: Fit) -> bool:
    return agreement(fit.states, other.states) > SAME


def holds_up(fit: Fit, data: Data) -> bool:
    """Whether a fit passes every check, and has shown some effect of actions if there has been time to."""
    is_early = bool(data.n_episodes < 2 * LEAST_EPISODES and fit.states.any())
    return not failed_check(fit, data) and (is_early or evidence(fit) >= SOME_CONTROL)
