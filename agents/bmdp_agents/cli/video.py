"""Recording a policy in the environment's own pictures."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bmdp_agents.diagnostics.playing import Policy, SideBySide, step_limit
from bmdp_agents.diagnostics.truth import Env
from bmdp_agents.files import write_whole

EPISODES = 3
MAX_FRAMES = 500
DEFAULT_FPS = 30
MODE = "rgb_array"


def check_video(name: str, make_env: Callable[..., Env]) -> None:
    if Path(name).suffix.lower() != ".mp4":
        raise ValueError(f"--video needs the name of an MP4 file, such as policy.mp4, not {name!r}")
    if find_spec("moviepy") is None:
        raise ImportError("--video needs MoviePy: pip install moviepy")
    _rendering(make_env).close()


def record(agent: Any, make_env: Callable[..., Env], path: Path, seed: int) -> None:
    """Write a few greedy episodes as one video. Each frame is encoded before the next is drawn."""
    from moviepy.video.io.ffmpeg_writer import FFMPEG_VideoWriter

    with _rendering(make_env) as env, tempfile.TemporaryDirectory() as folder:
        frames, draft = islice(_frames(agent, env, seed), MAX_FRAMES), Path(folder, "video.mp4")
        first = next(frames)
        size = (first.width + first.width % 2, first.height + first.height % 2)  # players need even sides
        with FFMPEG_VideoWriter(str(draft), size, env.metadata.get("render_fps") or DEFAULT_FPS) as writer:
            for frame in chain([first], frames):
                writer.write_frame(np.asarray(frame.resize(size, Image.Resampling.NEAREST)))
        write_whole(path, draft.read_bytes())


def _rendering(make_env: Callable[..., Env]) -> Env:
    """A user's function may set the render mode itself, take it as an argument, or know nothing of it."""
    env = make_env()
    if str(env.render_mode).startswith(MODE):
        return env
    with suppress(TypeError, ValueError):
        if (asked := make_env(render_mode=MODE)).render_mode == MODE:
            env.close()
            return asked
    if MODE not in env.metadata.get("render_modes", ()):
        raise ValueError(f"--video needs an environment with the render mode {MODE!r}, and {env} has none")
    env.unwrapped.render_mode = MODE
    return env


def _frames(agent: Any, env: Env, seed: int) -> Iterator[Image.Image]:
    for number in range(EPISODES):
        episode, policy = SideBySide([env], [seed + number]), Policy(agent, 1, env.action_space)
        yield from _drawn(env)
        for _ in range(step_limit(env)):
            episode.step(policy(episode.observations, episode.masks))
            yield from _drawn(env)
            if not episode.playing.any():
                break


def _drawn(env: Env) -> Iterator[Image.Image]:
    drawn: Any = env.render()
    for frame in map(np.asarray, drawn if env.render_mode == f"{MODE}_list" else [drawn]):
        if frame.ndim not in (2, 3):
            raise ValueError(f"--video needs pictures from render(), not {drawn!r:.60}")
        shades = frame * 255 if frame.dtype.kind in "bf" and frame.max() <= 1 else frame
        pixels = shades.clip(0, 255).astype(np.uint8)
        yield Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).convert("RGB")
