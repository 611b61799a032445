import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents import Episode, TabularAgent, TabularSpec
from bmdp_agents.benchmark import Method, Task, run_one
from bmdp_agents.learners import LEARNERS, PSRL, OracleQ, QLearning

NAMES = ["oracleq", "qlearning", "psrl"]


def rng(seed=0):
    return np.random.default_rng(seed)


def episode(states, actions, rewards, terminated=True):
    return Episode(np.array(states), np.array(actions), np.array(rewards, dtype=float), terminated)


def play(learner, step, length, stationary=False):
    states, actions, rewards = [0], [], []
    for t in range(length):
        actions.append(learner.act(0 if stationary else t, states[-1]))
        state, reward = step(t, states[-1], actions[-1])
        states.append(state)
        rewards.append(reward)
    learner.update(episode(states, actions, rewards, terminated=not stationary))
    return states[-1]


def chain(horizon, prize=1.0):
    """State 0 is alive, and stays so under action `level % 2`."""

    def step(level, state, action):
        alive = state == 0 and action == level % 2
        return int(not alive), prize * (alive and level == horizon - 1)

    return step


def test_oracleq_follows_the_papers_update():
    learner = OracleQ(TabularSpec(2, 2, horizon=2), rng(), learning_rate=0.5, confidence=0.1)
    for _ in range(2):
        learner.update(episode([0, 1, 0], [1, 0], [0, 0]))
    first = 0.5 + 0.5 * 0.1 * math.sqrt(2)
    assert learner.q[1, 1, 0] == pytest.approx(0.5 * first + 0.5 * 0.1)
    assert learner.q[0, 0, 1] == 1  # the successor still has an untried action, and Q is capped


def test_a_truncated_episode_bootstraps_and_a_terminated_one_does_not():
    values = []
    for terminated in (False, True):
        learner = OracleQ(TabularSpec(2, 1, None, discount=0.9), rng(), learning_rate=1, confidence=0)
        learner.update(episode([0, 1], [0], [0], terminated))
        values.append(learner.q[0, 0, 0])
    assert values == pytest.approx([0.9, 0])


def test_oracleq_stays_optimistic_after_a_return_above_one():
    learner = OracleQ(TabularSpec(1, 2, horizon=1), rng())
    learner.update(episode([0, 0], [0], [50]))
    assert learner.q[0, 0, 1] == 50


def test_epsilon_falls_linearly_over_its_fraction_of_training():
    learner = QLearning(TabularSpec(1, 2, 1, total_episodes=40), rng(), exploration_fraction=0.1)
    seen = []
    for _ in range(6):
        seen.append(learner.epsilon)
        learner.update(episode([0, 0], [0], [0]))
    assert seen == pytest.approx([1, 0.7525, 0.505, 0.2575, 0.01, 0.01])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("prize", [1.0, 100.0])
def test_solves_a_short_chain(name, prize):
    learner = LEARNERS[name](TabularSpec(2, 2, horizon=3), rng())
    for _ in range(600):
        play(learner, chain(3, prize), 3)
    assert [learner.greedy(level, 0) for level in range(3)] == [0, 1, 0]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("emission", "solved"), [("latent", True), ("gaussian", False)])
def test_solves_the_lock_on_true_states_but_not_on_hashed_observations(name, emission, solved):
    task = Task("BMDP-LockGaussian-v0", {"emission": emission}, horizon=4, checkpoints=10)
    result = run_one(task, Method(TabularAgent, {"learner": name}), episodes=2000, stop_when_solved=True)
    assert result.solved == solved


def test_posterior_sampling_explores_deeper_than_chance():
    learner = PSRL(TabularSpec(2, 2, horizon=14), rng())  # chance needs about 16,000 episodes
    for _ in range(500):
        play(learner, chain(14), 14)
    assert [learner.greedy(level, 0) for level in range(14)] == [0, 1] * 7


@pytest.mark.parametrize("name", NAMES)
def test_prefers_a_distant_prize_on_a_stationary_task(name):
    def step(_, state, action):
        return (0, 0.02) if action == 0 else (min(state + 1, 3), float(state == 3))

    learner = LEARNERS[name](TabularSpec(4, 2, None, discount=0.9), rng())
    for _ in range(600):
        play(learner, step, 10, stationary=True)
    assert [learner.greedy(0, state) for state in range(4)] == [1] * 4


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10_000), st.integers(1, 4))
def test_posterior_sampling_is_greedy_as_backward_induction_on_the_counts(seed, horizon):
    draw = rng(seed)
    learner = PSRL(TabularSpec(3, 2, horizon), rng())
    counts, earned = np.zeros((horizon, 3, 2, 3)), np.zeros((horizon, 3, 2))
    for _ in range(200):
        states, actions = draw.integers(3, size=horizon + 1), draw.integers(2, size=horizon)
        rewards = draw.normal(size=horizon)
        learner.update(episode(states, actions, rewards))
        counts[range(horizon), states[:-1], actions, states[1:]] += 1
        earned[range(horizon), states[:-1], actions] += rewards
    values = np.zeros(3)
    for level in reversed(range(horizon)):
        q = (earned[level] + counts[level] @ values) / counts[level].sum(axis=2)
        assert [learner.greedy(level, state) for state in range(3)] == q.argmax(axis=1).tolist()
        values = q.max(axis=1)


@pytest.mark.parametrize("name", NAMES)
def test_asking_for_greedy_actions_does_not_disturb_learning(name):
    quiet, asked = (LEARNERS[name](TabularSpec(2, 2, horizon=3), rng()) for _ in range(2))
    for _ in range(50):
        asked.greedy(1, 0)
        assert play(quiet, chain(3), 3) == play(asked, chain(3), 3)
    assert quiet.rng.random() == asked.rng.random()


@pytest.mark.parametrize(
    ("learner", "option", "value"),
    [
        (OracleQ, "learning_rate", 0),
        (OracleQ, "confidence", math.nan),
        (QLearning, "exploration_fraction", 2),
        (QLearning, "final_epsilon", -1),
        (QLearning, "total_episodes", 0),
        (PSRL, "prior_weight", 0),
    ],
)
def test_a_bad_hyperparameter_is_named(learner, option, value):
    with pytest.raises(ValueError, match=option):
        learner(TabularSpec(2, 2, 3), rng(), **{option: value})
