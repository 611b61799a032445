"""Experience of random play, with the true states beside it."""

import numpy as np

from bmdp_agents.decoders.auto import AutoDecoder
from bmdp_agents.decoders.auto.arrays import compact
from bmdp_agents.decoders.auto.data import Data
from bmdp_agents.decoders.auto.fit import Fit
from bmdp_agents.protocols import NONE, Experience


def experience_of(observations, actions, shape=None, rewards=None):
    """From arrays [episodes, levels, features] and [episodes, levels]."""
    episodes, length = actions.shape
    levels, n = np.tile(np.arange(length), episodes), actions.size
    last = levels == length - 1
    actions, successors = np.where(last, NONE, actions.ravel()), np.where(last, NONE, np.arange(1, n + 1))
    rows = observations.reshape(n, -1)
    rewards = np.zeros(n) if rewards is None else rewards.ravel() * ~last
    return Experience(rows, levels, actions, rewards, successors, np.zeros(n, int), shape)


def ring_walks(n_states, episodes, length, rng):
    """States and actions [episodes, length]: each action moves one way round a ring, from state 0."""
    actions = rng.integers(2, size=(episodes, length))
    moves = 2 * actions - 1
    return (moves.cumsum(1) - moves) % n_states, actions


def chains(n_chains, n_values, shape, redraw, rng):
    """One-hots [*shape, n_chains × n_values] of chains that no action affects."""
    values = rng.integers(n_values, size=(*shape, n_chains))
    for level in range(1, shape[1]):
        kept = rng.random(values[:, level].shape) > redraw
        values[:, level] = np.where(kept, values[:, level - 1], values[:, level])
    return np.eye(n_values)[values].reshape(*shape, -1)


def fitted_to(experience, **options):
    decoder, rng = AutoDecoder(**options), np.random.default_rng(0)
    for _ in range(2):
        decoder.refit(experience, rng)
    return decoder, decoder.decode(experience.observations, experience.levels)


def data_of(actions, observations=None, shape=None, rewards=None):
    observations = np.zeros((*actions.shape, 1), np.float32) if observations is None else observations
    return Data(experience_of(observations, actions, shape, rewards), 10**6, np.random.default_rng(0))


def fit_of(data, labels, name="", **geometry):
    """A fit with these labels, and no model."""
    labels = compact(np.ravel(labels).astype(int))
    return Fit(name, data.steps, labels, labels, None, **geometry)


def noisy(rows, rng):
    return (rows + rng.normal(0, 0.1, rows.shape)).astype(np.float32)
