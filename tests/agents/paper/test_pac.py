import logging
import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bmdp_gym  # noqa: F401
from bmdp_agents import PACAgent
from bmdp_agents.learners import OracleQ
from bmdp_agents.paper.schedule import Schedule

TINY = dict(n_states=3, restarts=1, learner_episodes=2, rounds=2, batch=4, eval_episodes=3, seed=0)


class Permuting:
    """Reads the lock's state exactly, under labels that each fit draws anew."""

    def refit(self, experience, rng):
        self.names = rng.permutation(3)

    def decode(self, observations, levels):
        return self.names[observations[:, :3].argmax(axis=1)]


class Counted(gym.Wrapper):
    episodes = 0

    def reset(self, **options):
        self.episodes += 1
        return super().reset(**options)


def lock(horizon=2, **options):
    return gym.make("BMDP-LockGaussian-v0", horizon=horizon, **options)


def mean_return(agent, env, episodes=400):
    """By the expected rewards of the true states."""
    core = env.unwrapped
    batch, total = core.batch(episodes, 0), 0.0
    observations = batch.reset()
    for level in range(core.horizon):
        actions, _ = agent.predict(observations, (np.full(episodes, level),))
        total += core.mdp.expected_rewards(level)[batch.states, actions].mean()
        observations, _ = batch.step(actions)
    return total


def test_the_loops_follow_the_papers_formulas():
    schedule = PACAgent(lock(5), "kmeans", "oracleq", n_states=3, epsilon=0.5, delta=0.01).schedule
    assert (schedule.restarts, schedule.rounds) == (3, 19)
    assert schedule.eval_episodes == math.ceil(450 * math.log(600))


@settings(derandomize=True, deadline=None)
@given(*[st.integers(1, 9)] * 5)
def test_the_budget_is_the_papers_sum(N, K, J, B, L):
    calls = [1 + sum(((k - 1) * J + i + 1) * B for i in range(1, J + 1)) for k in range(1, K + 2)]
    assert Schedule(N, K, J, B, L).budget == N * sum(calls) + N * L


@settings(derandomize=True, deadline=None, max_examples=10)
@given(*[st.integers(1, 3)] * 5)
def test_the_episodes_taken_equal_the_budget(N, K, J, B, L):
    env = Counted(lock())
    counts = dict(restarts=N, learner_episodes=K, rounds=J, batch=B, eval_episodes=L)
    agent = PACAgent(env, Permuting(), "oracleq", n_states=3, **counts).learn()
    assert env.episodes == agent.num_episodes == agent.budget
    assert agent.learn(episodes=5).num_episodes == agent.budget


def test_each_fit_gets_fresh_data_and_each_restart_a_new_learner():
    sizes, rows, learners = [], [], []

    class Noting(Permuting):
        def refit(self, experience, rng):
            super().refit(experience, rng)
            sizes.append((experience.levels == 0).sum())
            rows.extend(map(bytes, experience.observations))

    def learner(spec, rng):
        learners.append(OracleQ(spec, rng))
        return learners[-1]

    PACAgent(lock(), Noting(), learner, **{**TINY, "restarts": 2}).learn()
    assert sizes == [4, 8, 12, 16, 20, 24] * 2
    assert len(set(rows)) == len(rows)
    assert [each.visits[0].sum() for each in learners] == [2, 2]


def test_an_absurd_budget_is_stated_and_refused_unless_forced(monkeypatch, caplog):
    agent = PACAgent(lock(5), "kmeans", "oracleq", n_states=3)
    with pytest.raises(ValueError, match=rf"{agent.budget:,} trajectories.*force=True"):
        agent.learn()
    assert agent.num_episodes == 0
    monkeypatch.setattr("bmdp_agents.paper.pac.MAX_BUDGET", 10)
    agent = PACAgent(lock(), Permuting(), "oracleq", **TINY)
    with caplog.at_level(logging.INFO):
        assert agent.learn(force=True).num_episodes == agent.budget
    assert f"{agent.budget} trajectories" in caplog.text


@pytest.mark.parametrize("fix_labels", [True, False])
def test_label_fixing_holds_the_labels_of_a_permuting_clusterer(fix_labels):
    counts = {**TINY, "learner_episodes": 5, "batch": 20}
    agent = PACAgent(lock(), Permuting(), "oracleq", **counts, fix_labels=fix_labels).learn(episodes=100)
    start, dead = np.eye(5)[[0, 2]]  # each is most of a level under any policy that has learned nothing
    seen = set()
    while agent.num_episodes < agent.budget:
        seen.add((agent.decode(start, 0), agent.decode(dead, 2)))
        agent.learn(episodes=50)
    assert (len(seen) == 1) == fix_labels


def test_it_solves_a_tiny_lock_with_k_means():
    env = lock()
    counts = dict(restarts=1, learner_episodes=40, rounds=1, batch=10, eval_episodes=10)
    agent = PACAgent(env, "kmeans", "psrl", n_states=3, seed=0, **counts).learn()
    assert mean_return(agent, env) > 0.47


def test_the_best_restart_is_the_one_returned():
    class Constant:
        def __init__(self, action):
            self.act = self.greedy = lambda level, state: action

        def update(self, episode):
            pass

    env = lock(1)
    rewards = env.unwrapped.mdp.expected_rewards(0)[0]
    actions = [rewards.argmin(), rewards.argmax(), rewards.argmin()]
    counts = {**TINY, "restarts": 3, "eval_episodes": 40}
    agent = PACAgent(env, Permuting(), lambda spec, rng: Constant(actions.pop(0)), **counts).learn()
    assert agent.values == [0, pytest.approx(0.5, abs=0.25), 0]
    assert mean_return(agent, env) == 0.5


@pytest.mark.parametrize("decoder", ["kmeans", "dbscan", "gmm", "gaussian", "auto"])
@pytest.mark.parametrize("learner", ["psrl", "auto"])
def test_any_decoder_runs_with_any_learner(decoder, learner):
    agent = PACAgent(lock(), decoder, learner, **{**TINY, "rounds": 1}).learn()
    assert agent.num_episodes == agent.budget


def test_a_vector_environment_is_refused():
    with pytest.raises(ValueError, match="single environment"):
        PACAgent(gym.make_vec("BMDP-LockGaussian-v0", 2), "kmeans", "oracleq", n_states=3)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("n_states", 0),
        ("epsilon", 0),
        ("delta", 1),
        ("restarts", 0),
        ("learner_episodes", 1.5),
        ("rounds", -1),
        ("batch", 0),
        ("eval_episodes", 0),
        ("decoder_error", 0.5),
        ("decoder_delta", 0),
        ("horizon", None),
    ],
)
def test_a_bad_argument_is_named(option, value):
    with pytest.raises(ValueError, match=option):
        PACAgent(lock(), "kmeans", "oracleq", **{"n_states": 3, option: value})
