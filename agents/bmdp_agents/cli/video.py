"""Recording a policy with Gymnasium's recorder."""

import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium as gym

from bmdp_agents.diagnostics.playing import Policy, SideBySide, step_limit
from bmdp_agents.diagnostics.truth import Env
from bmdp_agents.files import write_whole

EPISODES = 3
MAX_FRAMES = 500  # the recorder holds them all in memory


def check_video(name: str) -> None:
    if Path(name).suffix.lower() != ".mp4":
        raise ValueError(f"--video needs the name of an MP4 file, such as policy.mp4, not {name!r}")
    if find_spec("moviepy") is None:
        raise ImportError("--video needs MoviePy: pip install moviepy")


def record(agent: Any, env: Env, path: Path, seed: int) -> None:
    """Write a few greedy episodes in `env`, whose render mode is "rgb_array", as one video."""
    with tempfile.TemporaryDirectory() as folder:
        videos = Path(folder, "videos")
        with gym.wrappers.RecordVideo(
            env, str(videos), lambda k: k == 0, video_length=MAX_FRAMES
        ) as recorder:
            for number in range(EPISODES):
                episode, policy = SideBySide([recorder], [seed + number]), Policy(agent, 1, env.action_space)
                for _ in range(min(step_limit(env), MAX_FRAMES)):
                    if episode.playing.any():
                        episode.step(policy(episode.observations))
        write_whole(path, next(videos.glob("*.mp4")).read_bytes())
