"""Reading rows as pictures: their layout, and how far a shaking camera has shifted each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bmdp_agents.decoders.auto.arrays import squared_norms
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

REACH = 3  # pixels; the largest shift that is undone
SHAKEN = 0.9  # undoing the shifts must leave at most this share of the mismatch with the backdrop


def frames_of(observations: Array, shape: tuple[int, ...]) -> Array:
    """[n, height, width, channels] for rows of this shape, in which the channels are the shortest axis."""
    frames = observations.reshape(-1, *(*shape, 1)[:3])
    return np.moveaxis(frames, 1, 3) if frames.shape[1] < frames.shape[3] else frames


def pooler(side: int, block: int) -> Array:
    """The matrix [blocks, side] that averages runs of `block` pixels."""
    members = np.arange(side) // block == np.arange(-(-side // block))[:, None]
    return (members / members.sum(1, keepdims=True)).astype(np.float32)


def _windows(planes: Array, fill: float) -> Array:
    """[n, shifts, shifts, height, width] views of planes [n, height, width]."""
    n, height, width = planes.shape
    padded = np.full((n, height + 2 * REACH, width + 2 * REACH), fill, planes.dtype)
    padded[:, REACH:-REACH, REACH:-REACH] = planes
    return sliding_window_view(padded, (height, width), axis=(1, 2))


@saved("auto-backdrop")
@dataclass(frozen=True)
class Backdrop:
    """What most frames show, in grey. A frame's shift is the one by which it matches this best."""

    grey: Array  # [height, width]
    dark: float  # what lies beyond its edge

    _unsaved = ("_shifted",)

    @cached_property
    def _shifted(self) -> tuple[Array, Array]:
        shifted = _windows(self.grey[None] - np.float32(self.dark), 0).reshape(-1, self.grey.size)
        return shifted, squared_norms(shifted)

    def mismatches(self, greys: Array) -> Array:
        """[n, shifts] squared distances. Clipping keeps a bright sprite from pulling the match to itself."""
        rows = (greys.clip(self.dark, self.grey.max()) - np.float32(self.dark)).reshape(len(greys), -1)
        shifted, norms = self._shifted
        return squared_norms(rows)[:, None] - 2 * rows @ shifted.T + norms

    def steadied(self, planes: Array, greys: Array, fill: float = 0) -> Array:
        """Planes [n, height, width], each moved back by the shift of its grey frame."""
        down, across = np.divmod(self.mismatches(greys).argmin(1), 2 * REACH + 1)
        return _windows(planes, fill)[np.arange(len(planes)), 2 * REACH - down, 2 * REACH - across]


def shaken_backdrop(greys: Array) -> Backdrop | None:
    """The backdrop of some frames [n, height, width], if they are shifted against one another."""
    dark, plain = float(np.quantile(greys, 0.005)), np.median(greys, axis=0)
    unshifted = Backdrop(plain, dark).mismatches(greys)[:, 2 * REACH * (REACH + 1)]
    best, least = None, SHAKEN * np.median(unshifted)
    for start in (plain, *greys[:3]):  # shaking wipes thin lines from the median, but not from one frame
        backdrop = Backdrop(start, dark)
        for _ in range(2):
            backdrop = Backdrop(np.median(backdrop.steadied(greys, greys, dark), axis=0), dark)
        if (mismatch := np.median(backdrop.mismatches(greys).min(1))) < least:
            best, least = backdrop, mismatch
    return best
