"""Reading rows as pictures: undoing a camera's shaking, picking out a colour, and summing over squares."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from bmdp_agents.decoders.auto.colours import Colour
from bmdp_agents.experience.columns import CACHED_ENTRIES, blocks
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

MOST_FEATURES = 768  # fitting the noise costs their cube
LEAST_PIXELS = 10_000  # of a much larger picture, only every second or third row and column is read
REACH = 3  # pixels; the largest shift that is undone
SHIFTS = np.array(list(product(range(-REACH, REACH + 1), repeat=2)))
SHAKEN = 0.9  # undoing the shifts must leave at most this share of the mismatch with the backdrop


@saved("picture")
@dataclass(frozen=True)
class Picture:
    """Turns rows of this shape, whose channels are the shortest axis, into at most `MOST_FEATURES`."""

    shape: tuple[int, ...]
    channels: Array | None = None  # those that are read, if not all
    backdrop: "Backdrop | None" = None  # to which each frame is aligned
    colour: Colour | None = None  # the only one that is shown

    _unsaved = ("_poolers",)

    def frames(self, observations: Array) -> Array:
        """[n, height, width, channels], aligned."""
        frames = observations.reshape(-1, *(*self.shape, 1)[:3])
        frames = np.moveaxis(frames, 1, 3) if frames.shape[1] < frames.shape[3] else frames
        if (stride := math.isqrt(frames.shape[1] * frames.shape[2] // LEAST_PIXELS)) > 1:
            frames = frames[:, ::stride].take(np.arange(0, frames.shape[2], stride), 2)
        frames = frames if self.channels is None else frames.take(self.channels, 3)
        return self.backdrop.aligned(frames) if self.backdrop else frames

    def __call__(self, observations: Array) -> Array:
        """Float32 sums [n, features] over squares. For bytes they are exact, whatever the batch."""
        frames = (self.frames(observations[block]) for block in blocks(observations, entries=CACHED_ENTRIES))
        if colour := self.colour:
            return np.concatenate([self.pooled(colour.members.take(colour.cells(each))) for each in frames])
        return np.concatenate([self.pooled(each) for each in frames])

    def pooled(self, frames: Array) -> Array:
        down, across = self._poolers
        strips = down @ frames.astype(np.float32).reshape(len(frames), down.shape[1], len(across))
        return (strips @ across).reshape(len(frames), len(down) * across.shape[1])

    @cached_property
    def _poolers(self) -> tuple[Array, Array]:
        """The matrices that sum runs of rows, and runs of columns within each channel."""
        _, height, width, channels = (
            Picture(self.shape, self.channels).frames(np.zeros(self.shape, bool)).shape
        )
        channels, block = 1 if self.colour else channels, 1
        while -(-height // block) * -(-width // block) * channels > MOST_FEATURES and block < max(self.shape):
            block += 1
        down, across = (
            np.eye(-(-side // block), dtype="f")[np.arange(side) // block] for side in (height, width)
        )
        return down.T.copy(), np.kron(across, np.eye(channels, dtype="f"))

    def steadied(self, observations: Array) -> "Picture | None":
        """This with a backdrop, if some observations [n, features] are shifted against one another."""
        frames = self.frames(observations)
        if min(frames.shape[1:3]) <= 2 * REACH:
            return None
        first = Backdrop(frames[0])
        if SHIFTS[first.mismatches(frames).argmin(1)].any(1).mean() < 1 / 3:
            return None
        plain = Backdrop(np.median(frames, axis=0).astype(frames.dtype))
        best, least = None, SHAKEN * np.median(plain.mismatches(frames)[:, len(SHIFTS) // 2])
        # Shaking wipes thin lines from the median, but not from one frame.
        for backdrop in (plain, first, Backdrop(frames[-1])):
            for _ in range(2):
                shifts = SHIFTS[backdrop.mismatches(frames).argmin(1)]
                shifts -= np.round(shifts.mean(0)).astype(np.int64)
                backdrop = Backdrop(np.median(plain.moved(frames, shifts), axis=0).astype(frames.dtype))
            if (mismatch := np.median(backdrop.mismatches(frames).min(1))) < least:
                best, least = backdrop, mismatch
        return replace(self, backdrop=best) if best else None


@saved("backdrop")
@dataclass(frozen=True)
class Backdrop:
    """What most frames show. A frame's shift is the one by which it matches this best."""

    frame: Array  # [height, width, channels]

    _unsaved = ("_shifted",)

    @cached_property
    def _shifted(self) -> tuple[Array, ...]:
        """The backdrop's range of grey, and for each shift the three terms of a mean squared difference."""
        grey = _greys(self.frame[None])[0]
        greys, weights = np.zeros((2, len(SHIFTS), *grey.shape), np.float32)
        for each, shift in enumerate(SHIFTS):
            target, source = _overlap(-shift, grey.shape)
            greys[each][target], weights[each][target] = grey[source], 1 / grey[source].size
        greys, weights = greys.reshape(len(SHIFTS), -1).T, weights.reshape(len(SHIFTS), -1).T
        return grey.min(), grey.max(), weights, -2 * weights * greys, (weights * greys**2).sum(0)

    def mismatches(self, frames: Array) -> Array:
        """[n, shifts] mean squared differences. Clipping keeps a bright sprite from deciding the match."""
        darkest, brightest, squared, linear, constant = self._shifted
        rows = _greys(frames).reshape(len(frames), -1).clip(darkest, brightest)
        return rows**2 @ squared + rows @ linear + constant

    def aligned(self, frames: Array) -> Array:
        return self.moved(frames, SHIFTS[self.mismatches(frames).argmin(1)])

    def moved(self, frames: Array, shifts: Array) -> Array:
        """Each frame with its shift undone, and the backdrop where that leaves a gap."""
        moved = np.repeat(self.frame[None], len(frames), axis=0)
        for result, frame, shift in zip(moved, frames, shifts.tolist(), strict=True):
            target, source = _overlap(shift, frame.shape)
            result[target] = frame[source]
        return moved


def _greys(frames: Array) -> Array:
    return frames @ np.ones(frames.shape[3], np.float32)


def _overlap(shift: Array, shape: tuple[int, ...]) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Where a picture's pixels land when `shift` is undone, and where they come from."""
    target = tuple(slice(max(0, -by), side - max(0, by)) for by, side in zip(shift, shape, strict=False))
    return target, tuple(slice(max(0, by), side + min(0, by)) for by, side in zip(shift, shape, strict=False))
