"""The views of `search.VIEWS`. Each gives the samples that suit the data, which may be none.

With the view and the clusters [n] of an earlier fit, each gives that view's successor.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bmdp_agents.decoders.auto.arrays import group_means, group_sizes, squared_distances
from bmdp_agents.decoders.auto.colours import conserved_colours
from bmdp_agents.decoders.auto.data import Data
from bmdp_agents.decoders.auto.features import View, plain_view
from bmdp_agents.decoders.auto.pictures import MOST_FEATURES, Picture
from bmdp_agents.decoders.auto.sample import Sample
from bmdp_agents.decoders.auto.starts import ward_clusters
from bmdp_agents.decoders.mixtures import choose_family, fit_mixture
from bmdp_agents.protocols import Array

FRAMES = 32  # enough to find the backdrop, and the colours that nearly every frame has
MOST_KEPT = 0.85  # of the columns; leaving out fewer is not worth a fit
LANDMARKS = 300
KERNEL_WIDTH = 1.5  # of the median squared distance
CHEAP_SUBSPACES = 12  # a mixture of more takes seconds to refit


def plain_sample(data: Data) -> Sample:
    if "plain" not in data.memo:
        shape = data.experience.shape
        picture = Picture(shape) if shape and np.prod(shape) > MOST_FEATURES else None
        data.memo["plain"] = Sample("plain", data, *plain_view(data, picture))
    return data.memo["plain"]


def plain(data: Data, held: View | None = None, labels: Array | None = None) -> Iterator[Sample]:
    yield plain_sample(data)


def fast_columns(data: Data, held: View | None = None, labels: Array | None = None) -> Iterator[Sample]:
    """Without the columns of high autocorrelation that the labels do not explain.

    A slow nuisance takes many episodes to show all its directions, but only a few to show its columns.
    """
    return _some_columns("fast columns", data, ~_are_slow(data) | _are_explained(data, labels))


def slow_columns(data: Data, held: View | None = None, labels: Array | None = None) -> Iterator[Sample]:
    """Without the columns of low autocorrelation that the labels do not explain. Noise may be loud."""
    return _some_columns("slow columns", data, _are_slow(data) | _are_explained(data, labels))


def _are_slow(data: Data) -> Array:
    """Whether each column's correlation between steps is over 1/2."""
    rows, steps = plain_sample(data).rows, data.steps
    changes = ((rows[steps.taken] - rows[steps.after[steps.taken]]) ** 2).sum(0) / max(len(steps.taken), 1)
    return changes < rows.var(0)


def _are_explained(data: Data, labels: Array | None) -> Array | bool:
    rows = plain_sample(data).rows
    return labels is not None and (rows - group_means(rows, labels)[labels]).var(0) <= rows.var(0) / 2


def _some_columns(name: str, data: Data, kept: Array) -> Iterator[Sample]:
    sample = plain_sample(data)
    kept = np.flatnonzero(kept[: len(sample.view.columns)])
    if 0 < len(kept) <= MOST_KEPT * len(sample.view.columns):
        view = sample.view.keeping(kept).with_codes(rows := sample.rows[:, kept])
        yield Sample(name, data, view, None if view.codes else rows)


def kernel(data: Data, held: View | None = None, labels: Array | None = None) -> Iterator[Sample]:
    """Closeness to some of the rows, in which states that are curved or have many modes are linear."""
    sample, distinct = plain_sample(data), np.unique(data.originals)
    labels = ward_clusters(sample) if labels is None else labels
    rarity = 1 / np.sqrt(group_sizes(labels[distinct])[labels[distinct]])
    chosen = data.rng.choice(distinct, min(LANDMARKS, len(distinct) // 2 + 1), False, rarity / rarity.sum())
    landmarks = sample.rows[chosen] / (scales := sample.even_scales(labels))
    width = np.sqrt(np.median(squared_distances(landmarks, landmarks)) * KERNEL_WIDTH) or 1
    yield Sample("kernel", data, replace(sample.view, kernel=(landmarks / width, scales * width)))


def subspaces(data: Data, held: View | None = None, labels: Array | None = None) -> Iterator[Sample]:
    """The one-hot of the subspace that each row lies in. States that are subspaces all have the same mean."""
    sample = plain_sample(data)
    if held and held.mixture and held.mixture.n_components > CHEAP_SUBSPACES:
        yield Sample("subspaces", data, held)
    elif held or choose_family(sample.rows / (sample.rows.std(0) + 1e-30), data.rng) == "subspace":
        rows = sample.rows[:, : len(sample.view.columns)] + sample.view.centre
        mixture = fit_mixture("subspace", rows, data.rng, labels)
        yield Sample("subspaces", data, replace(sample.view, mixture=mixture))


def steadied(data: Data, held: View | None = None, labels: Array | None = None) -> Iterator[Sample]:
    """Pictures with a camera's shaking undone."""
    picture = held.picture if held else _scene(data)
    if picture and picture.backdrop:
        yield Sample("steadied", data, *plain_view(data, picture))


def colours(data: Data, held: View | None = None, labels: Array | None = None) -> Iterator[Sample]:
    """For each conserved colour, how many of its pixels each part of the picture has."""
    if held:
        yield Sample("colours", data, held)
    elif scene := _scene(data):
        found = conserved_colours(scene.frames(data.spread(FRAMES)))
        pictures = [replace(scene, colour=colour) for colour in found]

        def read(observations: Array) -> Array:  # all at once, since they share their cells
            cells = found[0].cells(scene.frames(observations))
            return np.stack([pictures[0].pooled(colour.members.take(cells)) for colour in found], axis=1)

        for picture, rows in zip(pictures, data.mapped(read).swapaxes(0, 1) if found else (), strict=True):
            yield Sample("colours", data, View(picture, np.arange(rows.shape[1]), 0 * rows[0]), rows)


def _scene(data: Data) -> Picture | None:
    """The picture less any channel that shows only the level, and steadied if it shakes."""
    if "scene" not in data.memo and data.experience.shape is not None:
        picture, levels = Picture(data.experience.shape), data.steps.levels
        rows = data.steps.rows[levels == np.sort(levels)[len(levels) // 2]]
        frames = data.mapped(picture.frames, rows[:: 1 + len(rows) // FRAMES])
        if (varies := (frames != frames[0]).any((0, 1, 2))).any() and not varies.all():
            picture = replace(picture, channels=np.flatnonzero(varies))
        data.memo["scene"] = picture.steadied(data.spread(FRAMES)) or picture
    return data.memo.get("scene")
