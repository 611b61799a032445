import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import bmdp_gym
from bmdp_gym.emissions import EMISSIONS
from bmdp_gym.planning import optimal_policy
from bmdp_gym.rendering import OBSERVATION_LEFT, PATH


@pytest.mark.parametrize(
    ("env_id", "options"),
    [(env_id, {"horizon": 30}) for env_id in bmdp_gym.ENV_IDS]
    + [("BMDP-Random-v0", {"emission": name, "n_states": 12}) for name in EMISSIONS]
    + [("BMDP-DiabolicalLock-v0", {"horizon": 200})],
)
def test_a_frame_shows_the_growing_path_beside_the_observation(env_id, options):
    env, unseen = gym.make(env_id, render_mode="rgb_array", **options), gym.make(env_id, **options)
    policy = optimal_policy(env.unwrapped.mdp)
    (_, info), _ = env.reset(seed=0), unseen.reset(seed=0)
    first = env.render()
    for level in range(6):
        action = policy[level, info["latent_state"]]
        observation, *_, info = env.step(action)
        last = env.render()
        assert np.array_equal(observation, unseen.step(action)[0])
    assert (last.shape, last.dtype) == ((320, 640, 3), np.uint8)
    assert (last == PATH).all(axis=2).sum() > (first == PATH).all(axis=2).sum() > 0
    assert not np.array_equal(first[:, OBSERVATION_LEFT:], last[:, OBSERVATION_LEFT:])


def test_text_shows_the_path():
    env = gym.make("BMDP-DeepSea-v0", horizon=3, emission="latent", render_mode="ansi")
    policy = optimal_policy(env.unwrapped.mdp)
    with pytest.raises(ResetNeeded):
        env.unwrapped.render()
    env.reset(), env.step(policy[0, 0]), env.step(policy[1, 1])
    lines = [line.strip() for line in env.render().splitlines()]
    assert lines == ["level 2 of 3, latent state 2", "0 o...", "1 .o..", "2 ..@.", "observation [2]"]


def test_a_vector_environment_renders_each_copys_current_episode():
    envs = gym.make_vec("BMDP-Lock-v0", 3, horizon=2, render_mode="ansi")
    envs.reset(seed=0)
    for level in (1, 2, 0, 1):
        states = envs.step([0, 1, 2])[4]["latent_state"]
        headings = [text.splitlines()[0] for text in envs.render()]
        assert headings == [f"level {level} of 2, latent state {state}" for state in states]


def test_record_video_writes_every_frame(tmp_path):
    from moviepy import VideoFileClip

    env = gym.wrappers.RecordVideo(
        gym.make("BMDP-Maze-v0", horizon=3, render_mode="rgb_array"), tmp_path / "v"
    )
    env.reset(seed=0)
    for _ in range(3):
        env.step(1)
    env.close()
    (video,) = (tmp_path / "v").glob("*.mp4")
    with VideoFileClip(video) as clip:
        assert (list(clip.size), clip.n_frames) == ([640, 320], 4)
