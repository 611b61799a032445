"""Fitting markers to a sample: a greedy search for features that cover each row exactly once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from bmdp_agents.decoders.auto.arrays import combine, compact, group_sizes, group_sums
from bmdp_agents.decoders.auto.control import control, dependence, entropy
from bmdp_agents.decoders.auto.indicators import Indicator, Switches
from bmdp_agents.decoders.auto.markers import MOST_MARKERS, SHOWN, Markers
from bmdp_agents.decoders.auto.search import Search
from bmdp_agents.decoders.auto.space import SURPRISE
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.decoders.auto.views import level_indicators
from bmdp_agents.protocols import NONE, Array

CLASH = 4.0  # a sighting beside another marker cancels this many that were expected and did not come
OWNED = 0.6  # a marker's features are on in this share of its rows, and its rows have this share of them
LEAST_MEMORY = 0.2  # the share of a state's entropy that the one before must explain
ROWS_TO_JUDGE = 8  # for each state, before that can be told
SEEDS = 2  # from each of three tests
UNMARKED_SHARE = 0.3  # of the rows; with more, markers are not how the states show


@dataclass(frozen=True)
class Cover:
    """Markers that were fitted to a sample, whose rows have the compact `clusters`."""

    steps: Steps
    markers: Markers
    clusters: Array
    states: Array
    bits: Array

    eager = is_firm = True

    @cached_property
    def is_rough(self) -> bool:
        """Whether state and action say little of the next state. So it is with a text's phrasings."""
        too_few = len(self.states) < ROWS_TO_JUDGE * (self.states.max() + 1)
        if too_few or control(self.steps, self.states) > SURPRISE:
            return False
        foreseen = dependence(self.steps.following(self.states), self.states, 0 * self.states)
        return foreseen <= LEAST_MEMORY * len(self.states) * entropy(self.states, 0 * self.states)

    @property
    def decoded(self) -> Array:
        return self.states

    @property
    def blur(self) -> float:
        return float(self.is_rough)

    @cached_property
    def overlap(self) -> float:
        """The share of rows that show the markers of two states, both common, equally well."""
        shares, joined = self.markers.shares(self.bits), self.markers.joined
        chosen = shares.argmax(1)
        rivals = (np.bincount(chosen, minlength=len(joined)) > 10) & (joined != joined[chosen, None])
        return float(((shares * rivals).max(1) > shares.max(1) - 0.03).mean())


def fit_covers(
    indicator: Indicator, observations: Array, steps: Steps, search: Search, seed: int | None = None
) -> list[Cover]:
    """The sets of markers that most rows show one of, grown from the feature `seed` or from likely ones."""
    bits, covers = indicator(observations), []
    if isinstance(indicator, Switches):  # a one-hot of the level would pass for markers
        used = np.flatnonzero(bits.any(0))
        bits[:, used[level_indicators(bits[:, used], steps.levels)]] = True
    taken = np.zeros(bits.shape[1], bool)
    for feature in seeds(bits, steps) if seed is None else [seed]:
        if taken[feature]:
            continue
        markers = find_markers(indicator, bits, steps, feature)
        found = markers.absorb(bits)
        if (found == 0).mean() <= UNMARKED_SHARE:
            clusters = compact(found)
            states = search.joined(steps, clusters, clusters)[clusters]
            if states.max() < clusters.max():  # the states describe the steps better than the clusters did
                states = search.joined(steps, clusters, states)[clusters]
            markers.joined[:] = states.max() + 1
            markers.joined[found] = states
            covers.append(Cover(steps, markers, clusters, states, bits))
            taken |= markers.weights.any(0)
    return covers


def seeds(bits: Array, steps: Steps) -> list[int]:
    """Features that are likely to be markers: those that actions switch, or that starts have or lack."""
    bits, before = bits.astype(np.float32), steps.taken
    here, there, actions = bits[before], bits[steps.after[before]], steps.actions[before]
    steered, tries = np.zeros(bits.shape[1]), np.ones((len(before), 1), np.float32)
    if len(before):
        on, stays, arrives, n = (group_sums(each, actions) for each in (here, here * there, there, tries))
        steered = _deviance(stays, on) + _deviance(arrives - stays, n - on)
    firsts = (steps.before == NONE) & (steps.levels == 0)
    leading = _deviance(group_sums(bits, 1 * firsts, size=2), np.bincount(firsts, minlength=2)[:, None])
    rarer = bits[firsts].sum(0) < firsts.sum() * bits.mean(0)
    tests = np.array([steered, leading * ~rarer, leading * rarer])
    return list(dict.fromkeys(np.argsort(-tests)[:, :SEEDS].T.ravel().tolist()))


def _deviance(successes: Array, tries: Array) -> Array:
    """Half the G statistic of each column, for a rate that differs between the rows."""

    def likelihood(wins: Array, n: Array) -> Array:
        return special.xlogy(wins, wins) + special.xlogy(n - wins, n - wins) - special.xlogy(n, n)

    return likelihood(successes, tries).sum(0) - likelihood(successes.sum(0), tries.sum(0))


def find_markers(indicator: Indicator, bits: Array, steps: Steps, seed: int) -> Markers:
    """From one feature, keep adding the best attested of those that are seldom on beside any so far."""
    columns = np.flatnonzero(bits.any(0) & ~bits.all(0) | (np.arange(bits.shape[1]) == seed))
    on = bits[:, columns].astype(np.float32)
    # Sightings within one episode are worth less, since a nuisance lingers.
    sightings = on / np.sqrt(np.maximum(group_sums(on, steps.episodes), 1))[steps.episodes]
    attested, totals = sightings.sum(0), on.sum(0)
    scores, credits = attested, np.zeros(len(columns))
    free, free_totals = np.ones(len(on), bool), totals.copy()
    found: list[Array] = []
    best = int(np.searchsorted(columns, seed))
    while free_totals[best] > 0 and (scores[best] > 0 or not found) and len(found) < MOST_MARKERS:
        rows = np.flatnonzero(free & (on[:, best] > 0))
        counts = on[rows].sum(0)
        marker = (counts >= OWNED * np.maximum(len(rows), totals)) & (scores > 0)
        marker &= counts / len(rows) * counts / totals >= 0.8 * counts[best] / totals[best]
        marker[best] = True
        rows = np.flatnonzero(free & ((on[:, best] > 0) | (on[:, marker].mean(1) > 0.5)))
        found.append(marker)
        free[rows] = False
        free_totals -= on[rows].sum(0)
        credits += _foreseen(on, steps, rows, free) * (free_totals / np.maximum(totals, 1)) ** 4
        credits -= CLASH * sightings[rows].sum(0)
        scores = credits + attested * (1 - free.mean())  # the clashes that a nuisance would have had
        best = int(np.where(free_totals > 0, scores, -np.inf).argmax())
    features = np.zeros((len(found), bits.shape[1]), bool)
    features[:, columns] = np.array(found, bool).reshape(len(found), len(columns))
    # Of two markers that are on together, the one that is so more often is the one that leaks.
    shown = on @ features[:, columns].T > SHOWN * features.sum(1)
    order = np.argsort((shown[shown.sum(1) > 1].sum(0) + 1) / np.log(2 + shown.sum(0)), kind="stable")
    return Markers(indicator, features[order], bits[~free].any(0) | (bits.sum(0) > len(bits) / 2), seed)


def _foreseen(on: Array, steps: Steps, rows: Array, free: Array) -> Array | float:
    """How often each feature followed these rows and one action again, in another episode."""
    rows = rows[(steps.after[rows] != NONE) & free[steps.after[rows]]]
    if len(rows) < 2:
        return 0.0
    rows = rows[np.unique(combine(steps.episodes[rows], steps.actions[rows]), return_index=True)[1]]
    actions = compact(steps.actions[rows])
    counts = group_sums(on[steps.after[rows]], actions)
    return (2 * np.maximum(counts - 1, 0) * (counts / group_sizes(actions)[:, None]) ** 2).sum(0)
