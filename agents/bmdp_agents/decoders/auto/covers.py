"""Fitting markers to a sample: a greedy search for columns that cover each row exactly once."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from bmdp_agents.decoders.auto.arrays import compact, group_sums
from bmdp_agents.decoders.auto.columns import level_indicators
from bmdp_agents.decoders.auto.data import Data
from bmdp_agents.decoders.auto.fit import Fit
from bmdp_agents.decoders.auto.joining import join
from bmdp_agents.decoders.auto.markers import MOST_MARKERS, SHOWN, Markers
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.protocols import NONE, Array

MOST_COLUMNS = 8_192
UNDECIDED_SHARE = 0.02  # of the values that are on; with more halfway, the columns are not two-valued
CLASH = 4.0  # a sighting beside another marker cancels this many that were expected and did not come
OWNED = 0.6  # a marker's features are on in this share of its rows, and its rows have this share of them
THRESHOLDING = 0.05  # the scaled overlap of noisy values, which will now and then cross the threshold
SEEDS = 2  # from each of three tests
UNMARKED_SHARE = 0.3  # of the rows; with more, markers are not how the states show


def fit_covers(data: Data, held: Markers | None = None) -> Iterator[Fit]:
    """The sets of markers that most rows show one of, grown from the seed of `held` or from likely ones."""
    if (threshold := held.threshold if held else _threshold(data.spread(32))) is None:
        return
    steps, bits = data.steps, data.mapped(lambda observations: observations > threshold)
    used = np.flatnonzero(bits.any(0))
    taken = np.zeros(bits.shape[1], bool)
    taken[used[level_indicators(bits[:, used], steps.levels)]] = True
    bits[:, taken] = True  # or they would pass for markers
    for seed in [held.seed] if held else seeds(bits, steps):
        if not taken[seed]:
            markers = find_markers(threshold, bits, steps, seed)
            if ((found := markers.absorb(bits)) == 0).mean() <= UNMARKED_SHARE:
                taken |= markers.weights.any(0)
                yield _fit(data, markers, bits, found)


def _threshold(some: Array) -> float | None:
    """The value that parts off from on, if the entries of some rows have two."""
    low, high = float(some.min()), float(some.max())
    if low == high or some.shape[1] > MOST_COLUMNS:
        return None
    middle = (low + float(np.median(some[some >= (low + high) / 2]))) / 2 if low >= 0 else high * 0.4
    undecided = np.count_nonzero(np.abs(some - middle) < 0.1 * (high - low))
    return middle if undecided <= UNDECIDED_SHARE * np.count_nonzero(some > middle) else None


def _fit(data: Data, markers: Markers, bits: Array, found: Array) -> Fit:
    steps, clusters = data.steps, compact(found)
    states = join(data, clusters, clusters)[clusters]
    if states.max() < clusters.max():  # the states describe the steps better than the clusters did
        states = join(data, clusters, states)[clusters]
    markers.joined[:] = states.max() + 1
    markers.joined[found] = states
    # A row is doubtful if it shows the markers of two states, both common, equally well.
    shares = markers.shares(bits)
    rivals = (np.bincount(found, minlength=shares.shape[1]) > 10) & (markers.joined != states[:, None])
    overlap = float(((shares * rivals).max(1) > shares.max(1) - 0.03).mean())
    inexact = THRESHOLDING * (len(np.unique(data.spread(4))) > 2)
    return Fit("markers", steps, clusters, states, lambda: markers, True, overlap, inexact)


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


def find_markers(threshold: float, bits: Array, steps: Steps, seed: int) -> Markers:
    """From one feature, keep adding the best attested of those that are seldom on beside any so far."""
    columns = np.flatnonzero(bits.any(0) & ~bits.all(0) | (np.arange(bits.shape[1]) == seed))
    on = bits[:, columns].astype(np.float32)
    # Sightings within one episode are worth less, since a nuisance persists.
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
        credits -= CLASH * sightings[rows].sum(0)
        scores = credits + attested * (1 - free.mean())  # the clashes that a nuisance would have had
        best = int(np.where(free_totals > 0, scores, -np.inf).argmax())
    features = np.zeros((len(found), bits.shape[1]), bool)
    features[:, columns] = np.array(found, bool).reshape(len(found), len(columns))
    # Of two markers that are on together, the one that is so more often is the one that leaks.
    shown = on @ features[:, columns].T > SHOWN * features.sum(1)
    order = np.argsort((shown[shown.sum(1) > 1].sum(0) + 1) / np.log(2 + shown.sum(0)), kind="stable")
    weights = (features / features.sum(1, keepdims=True)).astype(np.float32)[order]
    return Markers(
        threshold,
        weights,
        bits[~free].any(0) | (bits.sum(0) > len(bits) / 2),
        np.arange(len(found) + 1),
        seed,
    )
