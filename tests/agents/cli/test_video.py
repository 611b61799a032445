from pathlib import Path

import numpy as np
import pytest

moviepy = pytest.importorskip("moviepy")

RENDERERS = """
import gymnasium as gym, numpy as np

class Fading(gym.Env):
    '''Two steps long. It draws the time as a shade, always into the same buffer.'''
    metadata = {"render_modes": ["rgb_array"]}
    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)

    def __init__(self, render_mode=None, buffer=np.zeros((15, 21, 3), np.uint8), shade=100):
        self.render_mode, self.buffer, self.shade = render_mode, buffer, shade

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return self.time, 0.0, self.time == 2, False, {}

    def render(self):
        self.buffer[:] = self.shade * self.time
        return self.buffer if self.render_mode else None

def set_already():
    return Fading("rgb_array", np.zeros((15, 21, 4), np.uint8))

def unaware():
    return Fading(None, np.zeros((15, 21), float), 100 / 255)

def blind():
    env = Fading()
    env.metadata = {}
    return env
"""


@pytest.mark.parametrize("name", ["Fading", "set_already", "unaware"])
def test_any_renderer_gives_each_of_its_frames(bmdp, name):
    Path("own_parts.py").write_text(RENDERERS)
    bmdp(f"train own_parts:{name} --agent random --episodes 2 --save a")
    bmdp(f"eval a own_parts:{name} --episodes 2 --video new/policy.mp4")
    with moviepy.VideoFileClip("new/policy.mp4") as clip:
        frames = np.array(list(clip.iter_frames()))
    assert frames.shape[1:] == (16, 22, 3)
    assert frames.mean(axis=(1, 2, 3)) == pytest.approx([0, 100, 200] * 3, abs=5)


def test_what_cannot_be_recorded_is_refused_first(bmdp):
    Path("own_parts.py").write_text(RENDERERS)
    bmdp("train own_parts:blind --agent random --episodes 2 --save a")
    for name, message in (("policy.txt", "MP4"), ("policy.mp4", "render mode 'rgb_array'")):
        printed = bmdp(f"eval a own_parts:blind --video {name}", 1)
        assert message in printed.err and not printed.out
