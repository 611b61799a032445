"""Each of Gymnasium's vector wrappers, in each autoreset mode that Gymnasium allows it."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector

from tests.agents.toys import Listener


class Film(gym.Env):
    """Episodes of 1 to 4 steps. The picture's brightness is 50 times the step, which is also the reward."""

    observation_space = spaces.Box(0, 255, (4, 4, 3), np.uint8)
    action_space = spaces.Discrete(3, start=1)

    def __init__(self):
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 5}
        self.render_mode = "rgb_array"

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.length = 0, self.np_random.integers(1, 5)
        return self.render(), {}

    def step(self, action):
        assert 1 <= action <= 3 and self.steps < self.length
        self.steps += 1
        return self.render(), float(self.steps), bool(self.steps == self.length), False, {"steps": self.steps}

    def render(self):
        return np.full((4, 4, 3), 50 * self.steps, np.uint8)


def as_dict(env):
    space = spaces.Dict(view=env.single_observation_space, other=env.single_observation_space)
    return vector.TransformObservation(env, lambda view: {"view": view, "other": view}, None, space)


def to_torch(env):
    pytest.importorskip("array_api_compat")
    return vector.NumpyToTorch(env)


single = gym.wrappers
WRAPPERS = {
    "DictInfoToList": vector.DictInfoToList,
    "RecordEpisodeStatistics": vector.RecordEpisodeStatistics,
    "both": lambda env: vector.DictInfoToList(vector.RecordEpisodeStatistics(env)),
    "NumpyToTorch": to_torch,
    "TransformObservation": lambda env: vector.TransformObservation(env, lambda view: view + 1),
    "FilterObservation": lambda env: vector.FilterObservation(as_dict(env), ["view"]),
    "FlattenObservation": vector.FlattenObservation,
    "GrayscaleObservation": vector.GrayscaleObservation,
    "ReshapeObservation": partial(vector.ReshapeObservation, shape=(16, 3)),
    "DtypeObservation": partial(vector.DtypeObservation, dtype=np.float64),
    "RescaleObservation": lambda env: vector.RescaleObservation(
        vector.DtypeObservation(env, np.float32), 0, 9
    ),
    "NormalizeObservation": vector.NormalizeObservation,
    "TransformAction": lambda env: vector.TransformAction(env, lambda actions: 4 - actions),
    "VectorizeTransformAction": lambda env: vector.VectorizeTransformAction(
        env, single.TransformAction, func=lambda pair: 1 + pair.sum(), action_space=spaces.MultiBinary(2)
    ),
    "TransformReward": lambda env: vector.TransformReward(env, lambda rewards: rewards[:, None]),
    "ClipReward": partial(vector.ClipReward, min_reward=0, max_reward=9),
    "NormalizeReward": vector.NormalizeReward,
}


@pytest.mark.parametrize("mode", AutoresetMode, ids=lambda mode: mode.value)
@pytest.mark.parametrize("name", WRAPPERS)
def test_whole_episodes_arrive(name, mode):
    if name == "NumpyToTorch" and mode is AutoresetMode.SAME_STEP:
        pytest.skip("Gymnasium cannot convert its own final observations")
    try:
        env = WRAPPERS[name](SyncVectorEnv([Film] * 3, autoreset_mode=mode))
    except (ValueError, AssertionError):
        assert "Observation" in name and mode is not AutoresetMode.NEXT_STEP
        pytest.skip("Gymnasium refuses this wrapper in this mode")
    lengths = []

    def note(seen, _):
        lengths.extend(int(info["steps"]) for info in seen["infos"] if "terminal_observation" in info)

    agent = Listener(env, horizon=4, seed=0).learn(callback=note, episodes=15)
    assert [len(each.actions) for each in agent.heard] == lengths and len(lengths) >= 15
    for each in agent.heard:
        steps = np.arange(len(each.observations))
        assert each.terminated
        if name != "NormalizeReward":
            assert each.rewards.tolist() == steps[1:].tolist()
        if name != "NormalizeObservation":
            first = agent.heard[0].observations[:2, 0].astype(float)
            np.testing.assert_allclose(
                each.observations[:, 0], first[0] + steps * (first[1] - first[0]), 0.03
            )
