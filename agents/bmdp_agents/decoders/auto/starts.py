"""First guesses at rows that share a state, from which a first estimate of the noise comes."""

import numpy as np
from scipy import linalg, sparse
from scipy.cluster import hierarchy
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from bmdp_agents.decoders.auto.arrays import (
    compact,
    group_means,
    group_sizes,
    squared_distances,
    squared_norms,
)
from bmdp_agents.decoders.auto.sample import Sample
from bmdp_agents.decoders.auto.space import Space, chi_square_limit
from bmdp_agents.protocols import NONE, Array

MOST_ROWS = 2_500  # the search for neighbours costs their square
WARD_ROWS = 1_500


def first_rows(sample: Sample) -> Array:
    """With a single start state, the first observations of all episodes differ by nuisance alone."""
    return np.where(sample.steps.levels == 0, 0, NONE)


def near_rows(sample: Sample) -> Array:
    """Neighbours as the columns stand, which share a state unless a nuisance is louder.

    Pixels have one unit. Scaling them would make each still one's noise as loud as a thing that moves.
    """
    is_picture = sample.data.experience.shape is not None and not sample.data.shows_level
    rows = sample.rows if is_picture else Space(sample, one_cluster(sample), round_only=True).rows
    return neighbours(rows - rows.mean(0), sample, by_angle=False)


def near_in_fast_directions(sample: Sample) -> Array:
    """Neighbours once every direction is equally loud, and those of high autocorrelation are muted."""
    steps, rows = sample.steps, Space(sample, one_cluster(sample)).rows
    rows -= rows.mean(0)
    lagged = rows[steps.taken].T @ rows[steps.after[steps.taken]] / max(len(steps.taken), 1)
    covariances, axes = linalg.eigh(lagged + lagged.T, driver="evd", check_finite=False)
    rows = rows @ axes
    correlations = covariances / 2 / (rows.var(0) + 1e-9)
    return neighbours(rows * np.clip(1 - 1.5 * correlations, 0, 1), sample, by_angle=True)


def one_cluster(sample: Sample) -> Array:
    return np.zeros(len(sample.rows), np.int64)


def ward_clusters(sample: Sample) -> Array:
    """√n clusters by Ward's method. Real data has no round noise, but its near rows are still alike."""
    rows, distinct = sample.evened(one_cluster(sample)), np.unique(sample.originals)
    if len(distinct) < 2:
        return one_cluster(sample)
    chosen = rows[distinct[:: 1 + (len(distinct) - 1) // WARD_ROWS]]
    tree = hierarchy.ward(squareform(np.sqrt(squared_distances(chosen, chosen)), checks=False))
    cut = hierarchy.fcluster(tree, round(np.sqrt(len(distinct))), "maxclust") - 1
    return compact(squared_distances(rows, group_means(chosen, cut)).argmin(1))


def neighbours(rows: Array, sample: Sample, by_angle: bool) -> Array:
    """Groups made by the closer half of the links from each row to its nearest in another episode."""
    chosen = np.unique(sample.originals)
    chosen = chosen[:: 1 + (len(chosen) - 1) // MOST_ROWS]
    picked, episodes, everyone = rows[chosen], sample.steps.episodes[chosen], np.arange(len(chosen))
    norms = squared_norms(picked)
    if by_angle:
        picked /= np.sqrt(norms + 1e-9)[:, None]
    likeness = picked @ picked.T
    if not by_angle:  # halfway between distance and product, or rows near the centre would be near to all
        likeness -= norms / 4
        likeness -= norms[:, None] / 4
    likeness[episodes == episodes[:, None] if episodes.any() else (everyone, everyone)] = -np.inf
    nearest = likeness.argmax(1)
    strengths = likeness[everyone, nearest]
    close = (strengths >= np.median(strengths)) | (nearest[nearest] == everyone)
    if not by_angle:  # a rare state is far from the centre, and so is like any other that is near it
        gaps = squared_norms(picked - picked[nearest])
        close &= gaps <= np.median(gaps) * chi_square_limit(max(rows.shape[1], 1))
    links = sparse.coo_array((np.ones(close.sum()), (everyone[close], nearest[close])), shape=likeness.shape)
    groups = connected_components(links, directed=False)[1]
    labels = np.full(len(rows), NONE)
    labels[chosen] = np.where(group_sizes(groups)[groups] > 1, groups, NONE)
    return compact(labels)
