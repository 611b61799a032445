"""Small environments, agents and parts that the tests of the shared machinery have in common."""

import gymnasium as gym
import numpy as np

import bmdp_gym  # noqa: F401
from bmdp_agents import Agent, DecodingAgent, PACAgent, PCIDAgent, TabularAgent, URLAgent


def lock(horizon=3, **options):
    return gym.make("BMDP-Lock-v0", horizon=horizon, **options)


# Every kind of agent, set so that a few dozen episodes reach its refits.
AGENTS = {
    "decoding": lambda env, **options: DecodingAgent(env, **options),
    "tabular": lambda env, **options: TabularAgent(env, "oracleq", **options),
    "url": lambda env, **options: URLAgent(env, batch=12, max_training=24, **options),
    "pcid": lambda env, **options: PCIDAgent(env, episodes_per_level=12, min_cluster_size=2, **options),
    "pac": lambda env, **options: PACAgent(
        env, "kmeans", "oracleq", n_states=3, learner_episodes=50, rounds=1, batch=6, **options
    ),
}


class OptimisticQ:
    """The learner of docs/own-parts.md."""

    def __init__(self, spec, rng):
        self.q = np.ones((spec.horizon + 1, spec.n_states, spec.n_actions))
        self.q[-1], self.rng = 0, rng

    def act(self, level, state):
        q = self.q[level, state]
        return int(self.rng.choice(np.flatnonzero(q == q.max())))

    def greedy(self, level, state):
        return int(self.q[level, state].argmax())

    def update(self, episode):
        for h in reversed(range(len(episode.actions))):
            s, a, after = episode.states[h], episode.actions[h], episode.states[h + 1]
            self.q[h, s, a] += 0.1 * (episode.rewards[h] + self.q[h + 1, after].max() - self.q[h, s, a])


class Listener(Agent):
    """Acts at random, keeps what it is given, and is greedy for the level, modulo the number of actions."""

    def __init__(self, env, **options):
        super().__init__(env, **options)
        self.heard = []

    def _act(self, observation, level, copy):
        return int(self.rng.integers(self.n_actions))

    def _update(self, trajectory, copy):
        self.heard.append(trajectory)

    def _greedy(self, observations, levels):
        return levels % self.n_actions


class Counter(gym.Env):
    """Shows [episode, step, last action] in one reused buffer, and pays the step. Actions count from 1."""

    def __init__(self, lengths=(3, 5, 2), ending="terminated"):
        self.observation_space = gym.spaces.Box(0, 1e6, (3,))
        self.action_space = gym.spaces.Discrete(3, start=1)
        self.lengths, self.ending = lengths, ending
        self.buffer = np.zeros(3, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.length = self.np_random.choice(self.lengths)
        self.buffer[:] = self.buffer[0] + 1, 0, 0
        return self.buffer, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.buffer[1:] = self.buffer[1] + 1, action
        end = bool(self.buffer[1] == self.length)
        terminated = end and self.ending == "terminated"
        return self.buffer, float(self.buffer[1]), terminated, end and not terminated, {}


class Tape(gym.Wrapper):
    """Records every action, and at step `at` passes the result through `fault`."""

    def __init__(self, env, at=None, fault=None):
        super().__init__(env)
        self.actions, self.at, self.fault = [], at, fault

    def step(self, action):
        self.actions.append(int(action))
        result = self.env.step(action)
        return self.fault(*result) if len(self.actions) == self.at else result


def greedy_value(agent, env, episodes=200):
    """The expected return of the greedy policy, on a separate batch of the environment."""
    core = env.unwrapped
    batch, state, value = core.batch(episodes, 0), None, 0.0
    observations = batch.reset()
    for level in range(core.horizon):
        actions, state = agent.predict(observations, state, level == 0)
        value += core.mdp.expected_rewards(level)[batch.states, actions].mean()
        observations, _ = batch.step(actions)
    return value


def tutorial_q_learning(env, episodes, seed=0):
    """The loop of docs/own-parts.md."""
    rng, Q = np.random.default_rng(seed), np.ones((env.observation_space.n, env.action_space.n))
    env.reset(seed=seed)
    env.action_space.seed(seed)
    for _ in range(episodes):
        (state, _), done = env.reset(), False
        while not done:
            action = env.action_space.sample() if rng.random() < 0.01 else int(Q[state].argmax())
            after, reward, terminated, truncated, _ = env.step(action)
            Q[state, action] += 0.3 * (reward + 0.99 * (not terminated) * Q[after].max() - Q[state, action])
            state, done = after, terminated or truncated
    return Q


def table_value(Q, wrapper, episodes=200):
    """The expected return of the greedy policy of a table on a `DecodeObservation`'s labels."""
    core, value = wrapper.unwrapped, 0.0
    batch = core.batch(episodes, 0)
    observations = batch.reset()
    for level in range(core.horizon):
        actions = Q[wrapper.decode(observations, level)].argmax(axis=1)
        value += core.mdp.expected_rewards(level)[batch.states, actions].mean()
        observations, _ = batch.step(actions)
    return value


class Exact:
    """A decoder for observations whose first number is their label."""

    def refit(self, experience, rng):
        self.history_doubt = experience.history_doubt

    def decode(self, observations, levels):
        return observations[:, 0].astype(int)

    watch = decode
