"""Colours of which every frame has about the same small amount, as it has of a thing that moves about.

Passing sprites are a sparse nuisance, with no few directions to discount. One colour's pixels omit them.
"""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.decoders.auto.arrays import squared_distances
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

CELLS = 2**15  # into which colour space is cut
MOST_CHANNELS = 4  # with more, the cells are too coarse
MOST_COLOURS, CANDIDATES = 8, 200
LARGEST_AREA = 1 / 8  # of the picture; a colour that covers more is backdrop
WIDEST_RADIUS, RADII = 0.3, 5  # of the range of values; the narrowest is set by the noise


@saved("colour")
@dataclass(frozen=True)
class Colour:
    """A set of cells of colour space, whose values run from `low` to `low + span`."""

    low: float
    span: float
    members: Array  # [cells] bool

    def cells(self, frames: Array) -> Array:
        """The cell [n, height, width] of each pixel."""
        return _cells(frames, self.low, self.span)


def _n_steps(channels: int) -> int:
    return min(64, round(CELLS ** (1 / channels)))


def _cells(frames: Array, low: float, span: float) -> Array:
    steps = _n_steps(frames.shape[3])
    places = np.subtract(frames, low, dtype=np.float32)
    places *= steps / span
    places = places.clip(0, steps - 1, out=places).astype(np.uint16)
    cells = places[..., 0]
    for channel in range(1, frames.shape[3]):
        cells = cells * np.uint16(steps) + places[..., channel]
    return cells


def conserved_colours(frames: Array) -> list[Colour]:
    """Those of some frames [n, height, width, channels], from the most plentiful down."""
    (n, height, width, channels), low = frames.shape, float(frames.min())
    if channels > MOST_CHANNELS or not (span := float(frames.max()) - low) or width < 2:
        return []
    steps, cells = _n_steps(channels), _cells(frames, low, span).reshape(n, -1)
    middles = ((np.indices((steps,) * channels).reshape(channels, -1).T + 0.5) / steps).astype(np.float32)
    counts = np.array([np.bincount(frame, minlength=len(middles)) for frame in cells], np.float32)
    used = np.flatnonzero(counts.any(0))
    counts, seen, found = counts[:, used], middles[used], []
    noise = np.median(np.abs(np.diff(middles[cells[:4]], axis=1))) / 0.95  # neighbours differ by so much
    narrowest = 3 * noise + 1 / steps
    radii = np.geomspace(narrowest, max(narrowest, WIDEST_RADIUS), RADII)
    for _ in range(MOST_COLOURS):
        weights = np.sqrt(counts).sum(0)  # which favours what many frames have
        near = squared_distances(seen, seen[np.argsort(-weights)[:CANDIDATES]]) < narrowest**2
        amounts = _lower_decile(counts @ near)
        if not amounts.any():
            break
        weights *= (first := near[:, amounts.argmax()])
        within = squared_distances(middles, (weights @ seen / weights.sum())[None]) < radii**2
        totals = counts @ within[used]
        steadiness = _lower_decile(totals) / np.maximum(-_lower_decile(-totals), 1)
        radius = (steadiness >= 0.9 * steadiness.max()).argmax()
        if np.median(totals[:, radius]) < LARGEST_AREA * height * width:
            found.append(Colour(low, span, within[:, radius]))
        counts[:, first | within[used, radius]] = 0
    return found


def _lower_decile(values: Array) -> Array:
    return np.sort(values, axis=0)[len(values) // 10]
