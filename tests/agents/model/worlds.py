"""Tasks whose states any decoder finds, so that tests of the model judge the model alone."""

import gymnasium as gym
import numpy as np

import bmdp_gym
from bmdp_agents import DecodingAgent, collect


class Largest:
    """Decodes a noisy one-hot in the first columns by its largest entry."""

    def __init__(self, n=None):
        self.n = n

    def refit(self, experience, rng):
        pass

    def decode(self, observations, levels):
        return observations[:, : self.n].argmax(axis=1)


def grid(size=3, horizon=8, slip=0.0):
    return bmdp_gym.BlockMDPEnv(
        bmdp_gym.tasks.rooms(horizon, size=size, slip=slip), "onehot", observe_level=False
    )


def fitted(env, episodes=150, n=None, **options):
    return DecodingAgent.from_data(collect(env, episodes=episodes, seed=0), decoder=Largest(n), **options)


def cell(state, size=3):
    return np.eye(size * size)[state] + np.random.default_rng(state).normal(0, 0.05, size * size)


def reaches(policy, env, state, level=None, episodes=100):
    """The share of episodes in which a policy meets a true state."""
    batch, carried = env.unwrapped.batch(episodes, 0), None
    observations = batch.reset()
    met = (batch.states == state) & (level in (None, 0))
    for step in range(env.unwrapped.horizon):
        actions, carried = policy.predict(observations, carried, step == 0)
        observations, _ = batch.step(actions)
        met |= (batch.states == state) & (level in (None, step + 1))
    return met.mean()


class Corridor(gym.Env):
    """Five rooms in a row, shown as `show(room)`. The last pays 1 and is the end. Actions count from 1."""

    def __init__(self, space, show):
        self.observation_space, self.show = space, show
        self.action_space = gym.spaces.Discrete(2, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room = 0
        return self.show(0), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.room = self.room + 1 if action == 2 else max(0, self.room - 1)
        return self.show(self.room), float(self.room == 4), self.room == 4, False, {}


NAMES = ["hall", "the $5 kitchen$", "cellar", "attic", "garden"]
TEXT = gym.spaces.Text(20, charset="abcdefghijklmnopqrstuvwxyz$5 ")
PICTURES = gym.spaces.Box(0, 255, (3, 5, 5), np.uint8)


def picture(room):
    return np.tile(200 * np.eye(5, dtype=np.uint8)[room], (3, 5, 1))


CORRIDORS = {
    "number": lambda: Corridor(gym.spaces.Discrete(5, start=3), lambda room: room + 3),
    "text": lambda: Corridor(TEXT, NAMES.__getitem__),
    "picture": lambda: Corridor(PICTURES, picture),
    "nested": lambda: Corridor(
        gym.spaces.Dict(name=TEXT, pair=gym.spaces.Tuple([gym.spaces.MultiDiscrete([3, 2]), PICTURES])),
        lambda room: {"name": NAMES[room], "pair": (np.array(divmod(room, 2)), picture(room))},
    ),
}


def walk(policy, env, steps=4):
    """The room that a policy is in after some steps of a plain loop."""
    observation, _ = env.reset()
    for _ in range(steps):
        observation, *_ = env.step(policy.predict(observation)[0])
    return env.room
