"""A user's own parts, as the frozen files hold them. Those files depend on this text: do not change it."""

import numpy as np

from bmdp_agents import Agent


class NoisyQ:
    """Draws random numbers in `act` and `update`, so that only an exact replay restores it."""

    def __init__(self, spec, rng):
        self.q, self.rng = np.ones((spec.horizon + 1, spec.n_states, spec.n_actions)), rng
        self.q[-1] = 0

    def act(self, level, state):
        return int((self.q[level, state] + self.rng.normal(0, 0.01, self.q.shape[-1])).argmax())

    def greedy(self, level, state):
        return int(self.q[level, state].argmax())

    def update(self, episode):
        for h, (s, a) in enumerate(zip(episode.states, episode.actions, strict=False)):
            target = episode.rewards[h] + self.q[h + 1, episode.states[h + 1]].max()
            self.q[h, s, a] += self.rng.uniform(0.1, 0.2) * (target - self.q[h, s, a])


class Argmax:
    """A clusterer."""

    def fit(self, X):
        self._mean = X[:, :3].mean(axis=0)
        return self

    def predict(self, X):
        return (X[:, :3] - self._mean / 10).argmax(axis=1)


class ArgmaxDynamics:
    """A decoder with the richer protocol, which holds a class of ours."""

    def refit(self, experience, rng):
        self.last, self.clusterer = experience, Argmax().fit(experience.observations)

    def decode(self, observations, levels):
        return self.clusterer.predict(observations)


def first_three(X):
    return X[:, :3]


class Cycler(Agent):
    """A subclass with attributes of its own."""

    def __init__(self, env, **options):
        super().__init__(env, **options)
        self.heard = []

    def _act(self, observation, level, copy):
        return int(self.rng.integers(self.n_actions))

    def _update(self, trajectory, copy):
        self.heard.append(trajectory)

    def _greedy(self, observations, levels):
        return (levels + len(self.heard)) % self.n_actions
