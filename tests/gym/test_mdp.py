"""LatentMDP and exact planning, against brute force and Monte Carlo."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_gym import BlockMDPEnv, LatentMDP, planning


def tiny(seed, h, s, a, stationary, form):
    """A random MDP in one of the accepted forms, and its full [H,S,A,S] tables written out naively."""
    rng = np.random.default_rng(seed)
    weights = rng.random((s, a, s) if stationary else (h, s, a, s))
    weights *= (weights > 0.4) | (weights == weights.max(axis=-1, keepdims=True))
    transitions = weights / weights.sum(axis=-1, keepdims=True)
    if h == s == a and form in ("sas", "hsa"):
        form = "sas" if stationary else "hsa"
    given, full = {
        "sa": ((s, a), (1, s, a, 1)),
        "sas": ((s, a, s), (1, s, a, s)),
        "hsa": ((h, s, a), (h, s, a, 1)),
        "hsas": ((h, s, a, s), (h, s, a, s)),
    }[form]
    rewards, chances, initial = rng.normal(size=given), rng.random(given), rng.dirichlet(np.ones(s))
    terminal = [s - 1] if seed % 2 else []
    mdp = LatentMDP(initial, transitions, rewards, h, reward_probability=chances, terminal=terminal)
    tables = [
        np.broadcast_to(table, (h, s, a, s)) for table in (transitions, (rewards * chances).reshape(full))
    ]
    return mdp, (initial, *tables, terminal)


def enumerated_value(initial, transitions, rewards, terminal, policy):
    """Sum over every trajectory."""

    def onward(level, state):
        if level == len(policy) or state in terminal:
            return 0.0
        row = level, state, policy[level][state]
        return sum(p * (rewards[row][t] + onward(level + 1, t)) for t, p in enumerate(transitions[row]) if p)

    return sum(p * onward(0, state) for state, p in enumerate(initial))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(1, 1, 1), (1, 3, 3), (2, 2, 2), (3, 2, 2), (2, 3, 2), (2, 2, 3), (4, 1, 3)]),
    st.booleans(),
    st.sampled_from(["sa", "sas", "hsa", "hsas"]),
)
def test_planning_matches_trying_every_policy(seed, size, stationary, form):
    h, s, a = size
    mdp, tables = tiny(seed, h, s, a, stationary, form)
    policies = [np.reshape(actions, (h, s)) for actions in itertools.product(range(a), repeat=h * s)]
    values = [enumerated_value(*tables, policy) for policy in policies]
    assert planning.optimal_value(mdp) == pytest.approx(max(values))
    assert planning.uniform_value(mdp) == pytest.approx(np.mean(values))
    assert enumerated_value(*tables, planning.optimal_policy(mdp)) == pytest.approx(max(values))
    pick = seed % len(policies)
    assert planning.policy_value(mdp, policies[pick]) == pytest.approx(values[pick])
    assert planning.policy_value(mdp, np.eye(a)[policies[pick]]) == pytest.approx(values[pick])


@pytest.mark.parametrize(("seed", "form"), [(0, "sa"), (1, "sas"), (2, "hsa"), (3, "hsas")])
@pytest.mark.parametrize("stationary", [False, True])
def test_single_and_batched_returns_average_to_the_exact_value(seed, form, stationary):
    mdp, _ = tiny(seed, 3, 4, 2, stationary, form)
    policy = np.random.default_rng(seed).integers(2, size=(3, 4))
    env = BlockMDPEnv(mdp, "latent")
    single = np.zeros(3000)
    for episode in range(len(single)):
        state, _ = env.reset(seed=None if episode else 0)
        for level in range(3):
            state, reward, *_ = env.step(policy[level, state])
            single[episode] += reward
    batch = env.batch(100_000, seed=0)
    batch.reset()
    batched = sum(batch.step(policy[level, batch.states])[1] for level in range(3))
    for returns in (single, batched):
        assert (
            abs(returns.mean() - planning.policy_value(mdp, policy)) < 4 * returns.std() / len(returns) ** 0.5
        )


def test_a_terminal_state_absorbs_whatever_its_rows_say_and_the_input_is_untouched():
    transitions = np.array([[[0.0, 1.0]], [[0.0, 0.0]]])
    for terminal in ([1], {1}, [False, True]):
        mdp = LatentMDP([1, 0], transitions, [[1], [5]], horizon=4, terminal=terminal)
        assert planning.optimal_value(mdp) == 1
        assert mdp.transitions[3, 1, 0].tolist() == [0, 1]
    assert transitions[1].sum() == 0


GOOD = {"initial": [1, 0], "transitions": np.full((2, 3, 2), 0.5), "rewards": np.zeros((2, 3)), "horizon": 4}


def changed(name, index, value):
    table = np.array(GOOD[name], dtype=float)
    table[index] = value
    return {name: table}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (changed("transitions", (1, 2, 0), 0.4), r"transitions\[1, 2\] sums to 0.9, not 1"),
        (changed("transitions", (0, 1), (1.5, -0.5)), r"transitions\[0, 1, 1\] is -0.5"),
        (changed("rewards", (1, 0), np.nan), r"rewards\[1, 0\] is nan"),
        (changed("initial", 1, 1), "initial sums to 2"),
        ({"initial": [1, 0, 0]}, r"initial must have shape \[2\]"),
        ({"transitions": np.ones((2, 3, 1))}, "transitions must have shape"),
        ({"transitions": [[1], [0.5, 0.5]]}, "transitions must be a rectangular array"),
        ({"transitions": np.full((5, 2, 3, 2), 0.5)}, "horizon is 4, but transitions has 5 levels"),
        ({"rewards": np.zeros((3, 2))}, "rewards must have shape .* H=4, S=2, A=3"),
        ({"horizon": None}, "need a horizon"),
        ({"terminal": [2]}, r"terminal\[0\] must be a whole number from 0 to 1"),
        ({"reward_probability": 2}, "reward_probability is 2, outside"),
    ],
)
def test_errors_name_the_offending_entry(change, message):
    with pytest.raises(ValueError, match=message):
        LatentMDP(**GOOD | change)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([0, 3], r"policy\[1\] is 3"),
        (np.ones((2, 3)), r"policy\[0\] sums to 3"),
        ([0.0, 1.0], "must be integer"),
    ],
)
def test_bad_policies_are_named(policy, message):
    with pytest.raises(ValueError, match=message):
        planning.policy_value(LatentMDP(**GOOD), policy)


def test_an_oversized_task_is_refused_before_allocating():
    huge = np.broadcast_to(1e-4, (10_000, 4, 10_000))
    tracemalloc.start()
    with pytest.raises(ValueError, match="the limit is 50,000,000"):
        LatentMDP([1], huge, 0, horizon=5)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1e6


def test_a_stationary_task_is_stored_once():
    short, long = (LatentMDP(**GOOD | {"horizon": horizon}) for horizon in (4, 50_000))
    assert long.transitions.shape == (50_000, 2, 3, 2)
    assert len(pickle.dumps(long)) < len(pickle.dumps(short)) + 10
