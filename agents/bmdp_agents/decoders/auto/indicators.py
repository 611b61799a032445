"""Yes-or-no features of an observation: the columns that are on, or the places that have some colour."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmdp_agents.decoders.auto.arrays import squared_norms
from bmdp_agents.decoders.auto.pictures import Backdrop, frames_of, pooler, shaken_backdrop
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

MOST_SWITCHES = 8_192
UNDECIDED_SHARE = 0.02  # of the values that are on; with more halfway, the columns are not two-valued
GRID = 32  # the most places along a picture's side
FRAMES = 32  # enough to find the colours that nearly every frame has
PALETTE = 2**15  # the cells into which colour space is cut
MOST_COLOURS = 8
LARGEST_SPOT, SMALLEST_SPOT = 0.12, 3  # a share of the picture, beyond which it is backdrop; and pixels
LIGHTING = 0.2  # the share by which a colour may be brighter, darker, or off in hue
CHUNK_ENTRIES = 2**18  # large batches go through in pieces that stay in the cache


@saved("auto-switches")
@dataclass(frozen=True)
class Switches:
    """Whether each column is nearer the higher of two values."""

    threshold: float

    def __call__(self, observations: Array) -> Array:
        return observations > self.threshold


@saved("auto-palette")
@dataclass(frozen=True)
class Palette:
    """Cuts the colours of some channels, which run from `low` to `low + span`, into equal cells."""

    shape: tuple[int, ...]
    channels: Array
    low: float
    span: float

    @property
    def steps(self) -> int:
        return min(64, round(PALETTE ** (1 / len(self.channels))))

    def colours(self) -> Array:
        """[cells, channels] the middle of each, from 0 to 1."""
        cells = np.indices((self.steps,) * len(self.channels)).reshape(len(self.channels), -1)
        return ((cells.T + 0.5) / self.steps).astype(np.float32)

    def read(self, observations: Array) -> tuple[Array, Array]:
        """Each pixel's cell and grey, [n, height, width]."""
        frames = frames_of(observations, self.shape)
        if frames.dtype == np.uint8 and (self.low, self.span, self.steps) == (0, 256, 32):
            steps = frames >> 3
        else:
            steps = ((frames - np.float32(self.low)) * np.float32(self.steps / self.span)).clip(
                0, self.steps - 1
            )
        first, *others = (steps[..., channel].astype(np.uint16) for channel in self.channels)
        cells, greys = first, first
        for plane in others:
            cells, greys = cells * np.uint16(self.steps) + plane, greys + plane
        return cells, greys


@saved("auto-spots")
@dataclass(frozen=True)
class Spots:
    """Whether each place in a picture is mostly of one colour, once the camera's shaking is undone."""

    palette: Palette
    matches: Array  # [cells] whether each is that colour
    backdrop: Backdrop | None

    _unsaved = ("_poolers",)

    @cached_property
    def _poolers(self) -> tuple[Array, Array]:
        _, height, width, _ = frames_of(np.zeros(self.palette.shape), self.palette.shape).shape
        block = -(-max(height, width) // GRID)
        return pooler(height, block), pooler(width, block).T

    def __call__(self, observations: Array) -> Array:
        (down, across), step = self._poolers, 1 + CHUNK_ENTRIES // observations.shape[1]
        places = np.empty((len(observations), len(down), across.shape[1]), bool)
        for start in range(0, len(observations), step):
            cells, greys = self.palette.read(observations[start : start + step])
            planes = self.matches.take(cells)
            if self.backdrop:
                planes = self.backdrop.steadied(planes, greys.astype(np.float32))
            places[start : start + step] = down @ (planes.astype(np.float32) @ across) > 0.4
        return places.reshape(len(observations), len(down) * across.shape[1])


Indicator = Switches | Spots


def indicators(observations: Array, shape: tuple[int, ...] | None, varying: Array) -> list[Indicator]:
    """The ways of reading these rows [n, d] as yes or no that suit them; `varying` are columns."""
    some = observations[np.linspace(0, len(observations) - 1, min(FRAMES, len(observations))).astype(int)]
    low, high = float(some.min()), float(some.max())
    if low == high:
        return []
    middle = (low + np.median(some[some > (low + high) / 2])) / 2 if low >= 0 else high * 0.4
    undecided = np.count_nonzero(np.abs(some - middle) < 0.1 * (high - low))
    if undecided <= UNDECIDED_SHARE * np.count_nonzero(some > middle) and some.shape[1] <= MOST_SWITCHES:
        return [Switches(float(middle))]
    if shape is None:
        return []
    changes = frames_of(np.isin(np.arange(some.shape[1]), varying), shape)
    if len(channels := np.flatnonzero(changes.any((0, 1, 2)))) > 4:
        return []
    low, high = (0, 256) if some.dtype == np.uint8 and high > 64 else (low, high)
    return list(_spots(Palette(shape, channels, low, high - low), some))


def _spots(palette: Palette, some: Array) -> list[Spots]:
    """One for each colour that nearly every frame has a little of. A passing sprite's is not among them."""
    (cells, greys), colours = palette.read(some), palette.colours()
    noise = np.median(np.abs(np.diff(colours[cells[:4]], axis=2))) / 0.95 + 0.3 / palette.steps
    used, cells = np.unique(cells, return_inverse=True)
    counts = np.array([np.bincount(frame.ravel(), minlength=len(used)) for frame in cells], np.float32)
    found = []
    for _ in range(MOST_COLOURS):
        common = np.argsort(-np.sqrt(counts).sum(0))[:200]
        near = _alike(colours[used], colours[used[common]], noise)
        amounts = np.quantile(counts @ near, 0.1, axis=0)
        if amounts.max() < SMALLEST_SPOT:
            break
        weights = np.sqrt(counts).sum(0) * near[:, amounts.argmax()]
        matches = _alike(colours, (weights @ colours[used] / weights.sum())[None], noise)[:, 0]
        counts[:, matches[used] | near[:, amounts.argmax()]] = 0
        if amounts.max() < LARGEST_SPOT * greys[0].size:
            found.append(matches)
    backdrop = shaken_backdrop(greys.astype(np.float32)) if found else None
    return [Spots(palette, matches, backdrop) for matches in found]


def _alike(colours: Array, centres: Array, noise: float) -> Array:
    """[colours, centres] whether noise and a change of lighting could turn one into the other."""
    products, norms = colours @ centres.T, squared_norms(centres)
    gains = np.clip(products / norms, 1 - LIGHTING / 2, 1 + LIGHTING / 2)
    distances = squared_norms(colours)[:, None] - 2 * gains * products + gains**2 * norms
    return distances < np.maximum(LIGHTING**2 * norms, (3 * noise) ** 2)
