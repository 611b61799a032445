"""The latent task with the agent's path, beside the current observation, as a picture or as text."""

import textwrap
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image, ImageDraw

from bmdp_gym.emissions import Digits, Emission, Mazes, Rotated
from bmdp_gym.emissions.base import layers
from bmdp_gym.emissions.digits import MAX_INK
from bmdp_gym.emissions.pixels import CELL
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.planning import optimal_q, reachable_states

FRAME = 640, 320  # multiples of 16, as video encoders like
PANEL = 264  # the side of the observation's square; the task's panel is as tall
TOP, TASK_LEFT, TASK_WIDTH, OBSERVATION_LEFT = 32, 16, 328, 360
PAPER, INK, FAINT, PATH = (255, 255, 255), (40, 40, 50), (215, 218, 225), (235, 110, 20)
LOW_VALUE, HIGH_VALUE = np.array([190, 192, 200]), np.array([30, 95, 180])
SMALLEST_NODE = 6  # pixels; tasks too large for such nodes are drawn as a heat map
MAX_EDGES = 400  # more would hide the nodes
LINE_CHARACTERS = 40  # of a sentence in the observation's square
TEXT_LEVELS, TEXT_STATES = 60, 12  # the window that fits a terminal

_task_pictures: WeakKeyDictionary[LatentMDP, Image.Image] = WeakKeyDictionary()


def render(mode: str, mdp: LatentMDP, emission: Emission, path: list[int], observation: Any) -> Any:
    observation = np.asarray(observation)
    heading = f"level {len(path) - 1} of {mdp.horizon}, latent state {path[-1]}"
    if mode == "ansi":
        shown = np.array2string(observation.ravel(), precision=2, suppress_small=True, threshold=64)
        shown = str(observation) if observation.dtype.kind == "U" else shown
        return "\n".join([heading, *_text_grid(mdp, path), f"observation {shown}", ""])
    if mdp not in _task_pictures:
        _task_pictures[mdp] = _draw_task(mdp)
    frame = _task_pictures[mdp].copy()
    pen = ImageDraw.Draw(frame)
    points = [_position(mdp, level, state) for level, state in enumerate(path)]
    pen.line(points, fill=PATH, width=3, joint="curve")
    _dot(pen, points[-1], 6, PATH)
    _label(pen, TASK_LEFT, 10, heading)
    _label(pen, OBSERVATION_LEFT, 10, "observation")
    _draw_observation(frame, emission, observation)
    return np.array(frame)


def _text_grid(mdp: LatentMDP, path: list[int]) -> list[str]:
    """One row per state and one column per level: @ is here, and o is the path."""
    first_level = max(0, len(path) - TEXT_LEVELS)
    levels = range(first_level, min(first_level + TEXT_LEVELS, mdp.horizon + 1))
    marks = {(level, state): "o" for level, state in enumerate(path)} | {(len(path) - 1, path[-1]): "@"}
    small = mdp.n_states <= TEXT_STATES
    states = range(mdp.n_states) if small else sorted(set(path[first_level:]))
    return [f"{state:>4} " + "".join(marks.get((level, state), ".") for level in levels) for state in states]


def _position(mdp: LatentMDP, level: int, state: int) -> tuple[float, float]:
    if mdp.backdrop is not None:
        side = len(mdp.backdrop) // CELL
        row, column = divmod(state, side)
        return TASK_LEFT + (column + 0.5) * PANEL / side, TOP + (row + 0.5) * PANEL / side
    return TASK_LEFT + (level + 0.5) * TASK_WIDTH / (mdp.horizon + 1), TOP + (
        state + 0.5
    ) * PANEL / mdp.n_states


def _draw_task(mdp: LatentMDP) -> Image.Image:
    frame = Image.new("RGB", FRAME, PAPER)
    if mdp.backdrop is not None:
        _paste(frame, mdp.backdrop, TASK_LEFT, PANEL, PANEL)
        return frame
    pen = ImageDraw.Draw(frame)
    _label(pen, TASK_LEFT, TOP + PANEL + 4, "levels across, states down; blue: reward within reach")
    values = np.vstack([optimal_q(mdp).max(axis=2), np.zeros(mdp.n_states)])
    shade = (values - values.min()) / (np.ptp(values) or 1)
    colours = (LOW_VALUE + shade[..., None] * (HIGH_VALUE - LOW_VALUE)).astype(np.uint8)
    reachable = reachable_states(mdp)
    spacing = min(TASK_WIDTH / (mdp.horizon + 1), PANEL / mdp.n_states)
    if spacing < SMALLEST_NODE:
        colours[~reachable] = PAPER
        _paste(frame, colours.swapaxes(0, 1), TASK_LEFT, TASK_WIDTH, PANEL)
        return frame
    for level, state, ahead in _edges(mdp, reachable):
        pen.line([_position(mdp, level, state), _position(mdp, level + 1, ahead)], fill=FAINT)
    for level, state in np.argwhere(reachable):
        _dot(pen, _position(mdp, level, state), min(9, 0.33 * spacing), tuple(colours[level, state].tolist()))
    return frame


def _edges(mdp: LatentMDP, reachable: np.ndarray) -> list[tuple[int, int, int]]:
    """Each level, reachable state and next state; none if there are too many to draw."""
    edges: set[tuple[int, int, int]] = set()
    for level in range(mdp.horizon):
        ahead, probabilities = mdp.successors(level)
        possible = np.nonzero((probabilities > 0) & reachable[level, :, None, None])
        edges |= {(level, *pair) for pair in zip(possible[0].tolist(), ahead[possible].tolist(), strict=True)}
    return sorted(edges) if len(edges) <= MAX_EDGES else []


def _draw_observation(frame: Image.Image, emission: Emission, observation: np.ndarray) -> None:
    pen = ImageDraw.Draw(frame)
    *wrappers, source = layers(emission)
    if observation.ndim == 0:
        _label(pen, OBSERVATION_LEFT, TOP + PANEL // 4, textwrap.fill(str(observation), LINE_CHARACTERS))
    elif isinstance(source, Mazes) and not wrappers:
        _paste(frame, source.picture(observation), OBSERVATION_LEFT, PANEL, PANEL)
    elif observation.ndim == 3 and observation.dtype == np.uint8:
        colours = observation[..., :3] if observation.shape[2] >= 3 else observation[..., 0]
        _paste(frame, colours, OBSERVATION_LEFT, PANEL, PANEL)
    elif isinstance(source, Digits) and not any(isinstance(layer, Rotated) for layer in wrappers):
        places, side = source.codes.shape[1], PANEL * 3 // 4
        ink = np.hstack(list(observation[: 64 * places].reshape(places, 8, 8))) / MAX_INK
        _paste(frame, (255 * (1 - ink)).astype(np.uint8), OBSERVATION_LEFT, side, side // places)
        _bars(pen, observation[64 * places :], TOP + side + 16, PANEL - side - 16)
    else:
        _bars(pen, observation.ravel(), TOP, PANEL)


def _bars(pen: ImageDraw.ImageDraw, values: np.ndarray, top: int, height: int) -> None:
    if not values.size:
        return
    low, high = min(float(values.min()), 0), max(float(values.max()), 0)
    scale, width = height / (high - low or 1), PANEL / len(values)
    zero = top + high * scale
    for index, value in enumerate(values.tolist()):
        left, (upper, lower) = OBSERVATION_LEFT + index * width, sorted((zero, zero - value * scale))
        pen.rectangle((left, upper, left + max(0, width - 2), lower), fill=INK)
    _label(pen, OBSERVATION_LEFT, TOP + PANEL + 4, f"{len(values)} values from {low:.3g} to {high:.3g}")


def _paste(frame: Image.Image, pixels: np.ndarray, left: int, width: int, height: int) -> None:
    frame.paste(Image.fromarray(pixels).resize((width, height), Image.Resampling.NEAREST), (left, TOP))


def _dot(pen: ImageDraw.ImageDraw, centre: tuple[float, float], radius: float, colour: tuple) -> None:
    x, y = centre
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=colour)


def _label(pen: ImageDraw.ImageDraw, left: int, top: int, text: str) -> None:
    pen.text((left, top), text, fill=INK, font_size=13)
