"""The contact sheet: a few observations of each state, as pictures, strips of values or text."""

import math
import textwrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bmdp_agents.experience.batches import parts_of
from bmdp_agents.experience.observations import LEAST_PICTURE_SIDE
from bmdp_agents.protocols import Array

TILE_WIDTH, CAPTION, MARGIN = 3.0, 0.28, 0.15  # inches
LINE, LINE_LETTERS, LINES_PER_TEXT = 0.125, 50, 3
CHANNELS = (1, 3, 4)


class Tile(NamedTuple):
    state: int
    visits: int
    examples: Any  # a batch in the environment's own form
    note: str  # what the state remembers, if anything


def draw_sheet(tiles: list[Tile], title: str, n: int) -> Figure:
    """Tiles with room for n examples each. All share one scale of colour."""
    batches = [parts_of(tile.examples) for tile in tiles]
    contents = [_content(list(parts.values()), n) for parts in batches]
    for tile, (_, lines) in zip(tiles, contents, strict=True):
        lines[:0] = textwrap.wrap(tile.note, LINE_LETTERS, max_lines=LINES_PER_TEXT)
    images = [image for image, _ in contents if image is not None]
    is_picture = any(_as_pictures(part) is not None for part in batches[0].values())
    image_height = 0.0 if not images else 0.6
    if images and is_picture:
        image_height = min(TILE_WIDTH, TILE_WIDTH * images[0].shape[0] / images[0].shape[1])
    height = CAPTION + image_height + LINE * max(len(lines) for _, lines in contents) + MARGIN
    width = TILE_WIDTH + 2 * MARGIN
    columns = min(len(tiles), max(3, round(math.sqrt(1.3 * len(tiles) * height / width))))
    size = columns * width, math.ceil(len(tiles) / columns) * height + 0.4
    figure = Figure(size)
    axes = figure.add_axes((0, 0, 1, 1))  # one for all tiles, in inches from the top left: many are slow
    layout = "" if is_picture or not images else "; a row of colours is one observation"
    axes.text(MARGIN, 0.25, title + layout, fontsize=11)
    low = min((np.nanmin(image) for image in images), default=0)
    high = max((np.nanmax(image) for image in images), default=1)
    for place, (tile, (image, lines)) in enumerate(zip(tiles, contents, strict=True)):
        left, top = MARGIN + place % columns * width, 0.4 + CAPTION + place // columns * height
        axes.text(left, top - 0.06, f"state {tile.state}", fontsize=10, weight="bold")
        axes.text(left + TILE_WIDTH, top - 0.06, f"seen {tile.visits:,}×", fontsize=9, ha="right")
        if image is not None:
            extent = left, left + TILE_WIDTH, top + image_height, top
            _draw_image(axes, (image - low) / (high - low or 1), extent, is_picture)
        text = "\n".join(lines)
        axes.text(left, top + image_height + 0.03, text, fontsize=7, va="top", parse_math=False, usetex=False)
    axes.set(xlim=(0, size[0]), ylim=(size[1], 0))
    axes.set_axis_off()
    return figure


def _draw_image(
    axes: Axes, image: Array, extent: tuple[float, float, float, float], is_picture: bool
) -> None:
    if image.ndim == 3:
        image = np.nan_to_num(image, nan=1)
    colours = "gray" if is_picture else "viridis"
    axes.imshow(image, colours, vmin=0, vmax=1, extent=extent, aspect="auto", interpolation="antialiased")


def _content(parts: list[Any], n: int) -> tuple[Array | None, list[str]]:
    """An image of the first picture or else of all arrays, and lines for strings and single whole numbers."""
    count = len(parts[0])
    if not count:
        return None, ["no example was kept"]
    written = [
        part for part in parts if isinstance(part, list) or (part.ndim == 1 and part.dtype.kind == "i")
    ]
    arrays = [part for part in parts if not any(part is other for other in written)]
    lines = []
    for example in zip(*written, strict=True):
        text = "• " + " | ".join(map(str, example))
        lines += textwrap.wrap(text, LINE_LETTERS, max_lines=LINES_PER_TEXT, subsequent_indent="  ")
    for part in arrays:
        if (pictures := _as_pictures(part)) is not None:
            gap = max(1, pictures.shape[2] // 16)
            padding = [(0, n - count), (0, 0), (0, gap), (0, 0)][: pictures.ndim]
            return np.hstack(list(np.pad(pictures, padding, constant_values=np.nan)))[:, :-gap], lines
    if not arrays:
        return None, lines
    return np.hstack([part.reshape(count, -1) for part in arrays]).astype(float), lines


def _as_pictures(part: Any) -> Array | None:
    """Floats [n, rows, columns], with a last axis of 3 if in colour, or None if the part is no picture."""
    if isinstance(part, list) or part.ndim not in (3, 4) or sorted(part.shape[1:])[-2] < LEAST_PICTURE_SIDE:
        return None
    if part.ndim == 4:
        if part.shape[3] not in CHANNELS and part.shape[1] < part.shape[3]:
            part = np.moveaxis(part, 1, 3)
        part = part[..., :3] if part.shape[3] >= 3 else part.mean(axis=3)
    return part.astype(np.float32)
