"""What each release after the first freezes. Add cases freely, but keep the environments of those here."""

from functools import partial

import gymnasium as gym
import numpy as np

from bmdp_agents import BrieeAgent, DecodeObservation, DecodingAgent, HomerAgent, PPEAgent, collect
from bmdp_agents.decoders.inverse import InverseDecoder
from bmdp_agents.experience.leaves import JpegFrames
from tests.compat import cases
from tests.compat.cases import LAKE, LATENT, Case, tabular, task


def default(env, episodes=25, **options):
    return Case(partial(DecodingAgent, **options), env, episodes)


def levelwise(agent, **options):
    return Case(partial(agent, episodes_per_level=8, **options), task(horizon=2), episodes=20)


def logged(env, seed):
    agent = DecodingAgent.from_data(collect(env, episodes=30, seed=seed), seed=seed)
    agent.set_env(env)
    return agent


def planned(env, seed):
    agent = DecodingAgent(env, reward_free=True, seed=seed).learn(episodes=40)
    policy = agent.plan(agent.model().examples(1, n=1)[0])
    policy.set_env(env)
    return policy


def own_screens():
    """FrozenLake's position as a line of text, with no noise."""
    return gym.wrappers.TransformObservation(LAKE(), lambda cell: f"Cell {cell}.", gym.spaces.Text(20))


def large_ids():
    """Integers beyond float64, beside a fraction."""
    space = gym.spaces.Tuple([gym.spaces.Box(0, 2**61, (), np.int64), gym.spaces.Box(0, 1, ())])
    return gym.wrappers.TransformObservation(LAKE(), lambda cell: (2**60 + cell, 0), space)


def jpeg_frames(env, seed):
    data = collect(env, episodes=2, seed=seed)
    data.observation_space = JpegFrames(env.observation_space.shape)
    agent = DecodingAgent.from_data(data, seed=seed)
    agent.set_env(env)
    return agent


class Recall(gym.Env):
    """Shows random signs after a blank, and pays for the action that `rule(signs, actions)` so far names."""

    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)

    def __init__(self, rule):
        self.rule = rule

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.signs, self.actions = [2, 2], [0]
        return 2, {}

    def step(self, action):
        reward = float(action == self.rule(self.signs, self.actions))
        self.actions.append(int(action))
        self.signs.append(int(self.np_random.choice([sign for sign in range(3) if sign != self.signs[-1]])))
        return self.signs[-1], reward, False, len(self.actions) > 8, {}


RULES = {
    "last-action": lambda signs, actions: 1 - actions[-1],
    "recent-labels": lambda signs, actions: signs[-2] == (signs[-1] + 1) % 3,
    "has-happened": lambda signs, actions: (0, 1) not in zip(signs[1:], actions[1:], strict=False),
}
SMALL_MAZE = partial(task, "Maze", horizon=4, size=2, noise=2)
AS_AT_FIRST = """default-untrained default-mid-episode default-thinned default-cartpole per-level
    fitted-features own-clusterer own-decoder own-agent url pcid pac wrapper-stationary"""

CASES = {
    "default": default(task()),
    "default-table": default(LAKE),
    "default-offsets": default(task("DiabolicalLock", n_actions=3), 40),
    "default-distracted": default(task("DistractedLock", n_chains=3), 40),
    "default-digits": default(task("DigitsLock"), 35),
    "default-codes": default(task(emission="categorical"), 15),
    "default-subspaces": default(task(emission="subspace"), 20),
    "default-bits": default(task("ChainLock", horizon=6, n_states=3, n_bits=32), 40),
    "default-switches": default(task("ChainLock", horizon=8, n_states=4, n_bits=300), 15),
    "default-text": default(task("TextRooms", n_live=2), 25),
    "default-pixels": default(SMALL_MAZE(), 15),
    "default-pooled": default(SMALL_MAZE(size=3, horizon=4, noise=1), 8, memory_mb=0.12),
    "default-text-table": default(own_screens, 12),
    "default-sprites": default(SMALL_MAZE(sprites=1, sprite_size=5, jitter=1), 40),
    "default-colour": default(SMALL_MAZE(size=4, horizon=8, noise=10, sprites=1), 3),
    "default-reward-free": default(task(), reward_free=True),
    "default-max-return": default(task(), 40, max_return=0.5),
    "default-memory": default(task("CueLock"), 60),
    **{f"default-{name}": default(partial(Recall, rule), 40) for name, rule in RULES.items()},
    "default-masks": default(partial(gym.make, "Taxi-v4", max_episode_steps=20), 4),
    "default-large-ids": default(large_ids, 6),
    "default-jpeg": Case(jpeg_frames, SMALL_MAZE(), episodes=0),
    "default-logged": Case(logged, task(), episodes=0),
    "planned-policy": Case(planned, task(), episodes=0),
    "inverse": default(task(horizon=2), 6, decoder=InverseDecoder(updates=4)),
    **{f"tabular-{name}": tabular(name, LATENT) for name in (*cases.LEARNERS, "ucbvi")},
    **{f"tabular-{name}-stationary": tabular(name, LAKE) for name in ("auto", "ucbvi")},
    "ppe": levelwise(PPEAgent, epochs=1),
    "homer": levelwise(HomerAgent, epochs=1),
    "briee": levelwise(BrieeAgent, rounds=1, updates=2),
    "wrapper": Case(partial(DecodeObservation, bonus=0.5), task(), base=DecodeObservation),
    **{name: cases.CASES[name] for name in AS_AT_FIRST.split()},
}
EPISODES = {"episodes": task(), "episodes-text": task("TextRooms", instance=1)}
