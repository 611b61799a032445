"""An environment from elsewhere, and wrappers of every kind, for the tests of scoring."""

import gymnasium as gym
import numpy as np
from gymnasium import wrappers


class Corridor(gym.Env):
    """Four rooms named by tuples, seen through noise. Action 2 moves on and 1 back; the last room pays 1."""

    observation_space = gym.spaces.Box(-9, 9, (4,))
    action_space = gym.spaces.Discrete(2, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room = 0
        return self.shown()

    def step(self, action):
        assert action in self.action_space
        self.room = self.room + 1 if action == 2 else 0
        observation, info = self.shown()
        return observation, float(self.room == 3), self.room == 3, False, info

    def shown(self):
        observation = np.eye(4)[self.room] + self.np_random.normal(0, 0.05, 4)
        return observation.astype(np.float32), {"latent_state": ("room", self.room)}


def corridor():
    return wrappers.TimeLimit(Corridor(), 8)


class Counting(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        return self.env.step(action)


class LateBonus(gym.Wrapper):
    """Doubles a reward that random play hardly ever earns."""

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, 2 * reward, *rest


SAME_TASK = {
    "shuffled": lambda env: wrappers.TransformAction(env, lambda a: (a + 2) % 4, env.action_space),
    "from 1": lambda env: wrappers.TransformAction(env, lambda a: a - 1, gym.spaces.Discrete(4, start=1)),
    "scaled view": lambda env: wrappers.TransformObservation(env, lambda row: 7 - 10 * row, None),
    "idle limit": lambda env: wrappers.TimeLimit(env, 100),
    "counting": Counting,
}
OTHER_TASK = {
    "scaled reward": lambda env: wrappers.TransformReward(env, lambda reward: 10 * reward),
    "own step": LateBonus,
    "cut short": lambda env: wrappers.TimeLimit(env, 2),
    "sticky": lambda env: wrappers.StickyAction(env, 0.05),
    "two actions": lambda env: wrappers.TransformAction(env, lambda a: a, gym.spaces.Discrete(2)),
    "frame skip": lambda env: wrappers.MaxAndSkipObservation(env, 2),
}
