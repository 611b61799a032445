import collections
import io

import numpy as np
import pytest

import bmdp_gym
from bmdp_agents import DecodingAgent, Trajectories, collect
from bmdp_agents.model import learned
from tests.agents.model.worlds import CORRIDORS, NAMES, Largest, cell, fitted, grid, picture
from tests.agents.toys import lock


@pytest.mark.parametrize("horizon", ["auto", None])
def test_the_tables_equal_a_naive_count(horizon):
    data = collect(grid(horizon=20, slip=0.3), episodes=30, seed=0)
    agent = DecodingAgent.from_data(data, decoder=Largest(), horizon=horizon, memory_mb=0.01)
    model, seen = agent.model(), collections.defaultdict(list)
    assert len(agent.tracker.log.observations) < data.n_steps  # dropped observations count all the same
    labels = [agent.decode(observations) for observations in data.observations]
    for states, actions, rewards in zip(labels, data.actions, data.rewards, strict=True):
        for t in range(20):
            seen[(t, states[t], actions[t])[horizon is None :]].append((states[t + 1], rewards[t]))
    for key, outcomes in seen.items():
        successors, rewards = zip(*outcomes, strict=True)
        assert model.counts[key] == len(outcomes)
        assert model.rewards[key] == pytest.approx(np.mean(rewards))
        assert model.transitions[key] == pytest.approx(np.bincount(successors, minlength=9) / len(outcomes))
    assert model.counts.sum() == 600
    assert model.visits.tolist() == np.bincount(np.ravel(labels)).tolist()
    assert model.initial[labels[0][0]] == 1


def test_its_mdp_has_the_tasks_values():
    env = lock(reward_probability=1.0)
    mdp = fitted(env, 600, n=3).model().to_mdp()
    copy = bmdp_gym.BlockMDPEnv(mdp, "latent")
    assert (mdp.horizon, mdp.n_states) == (3, 4)
    assert copy.optimal_value == pytest.approx(1)
    assert copy.uniform_value == pytest.approx(env.unwrapped.uniform_value, abs=0.03)


def test_an_untried_action_is_no_way_out_of_a_costly_task():
    data = Trajectories([[0, 1, 2]], [[1, 1]], [[-1, -1]], True)
    model = DecodingAgent.from_data(data).model()
    assert bmdp_gym.BlockMDPEnv(model.to_mdp(horizon=10), "latent").optimal_value == -2


def test_it_is_a_snapshot_and_leaves_learning_alone():
    watched, plain = (DecodingAgent(lock(), seed=0).learn(episodes=10) for _ in range(2))
    model = watched.model()
    watched.plan(reward=lambda X: X[:, 0])
    later, expected = (agent.learn(episodes=10).model().transitions for agent in (watched, plain))
    assert np.array_equal(later, expected)
    assert model.counts.sum() == 30
    watched.model().counts[:] = 0
    assert watched.model().counts.sum() == 60
    assert "horizon=3, steps=30" in repr(model) and "episodes=20" in repr(watched)


@pytest.mark.parametrize("kind", CORRIDORS)
def test_examples_come_as_the_environment_gave_them(kind, tmp_path):
    agent = DecodingAgent(env := CORRIDORS[kind](), seed=0).learn(episodes=5)
    model = DecodingAgent.load(agent.save(tmp_path / "agent")).model()
    state = agent.decode(env.show(1))
    examples = model.examples(state, 2)
    if kind == "nested":
        assert examples["name"] == [NAMES[1]] * 2
        np.testing.assert_equal(examples["pair"], ([[0, 1]] * 2, [picture(1)] * 2))
    else:
        np.testing.assert_equal(list(examples), [env.show(1)] * 2)
    (sheet := model.plot_states()).savefig(io.BytesIO(), dpi=20)
    written = [text.get_text() for text in sheet.axes[0].texts]
    assert f"state {state}" in written
    assert any(NAMES[1] in text for text in written) == (kind in ("text", "nested"))


def test_examples_are_observations_even_behind_an_encoder():
    agent = DecodingAgent(lock(), Largest(), features=lambda X: X[:, :3], seed=0).learn(episodes=60)
    for state in range(3):
        examples = agent.model().examples(state, 20)
        assert examples.shape == (20, *agent.env.observation_space.shape)
        assert (agent.decode(examples) == state).all()


def test_the_graph_shows_levels_only_where_they_matter():
    def nodes(agent):
        written = [text.get_text() for text in agent.model().plot_graph().axes[0].texts]
        return sorted(text for text in written if "," not in text)

    assert nodes(fitted(grid())) == list("012345678")
    assert len(nodes(fitted(lock(), n=3))) == 1 + 3 * 3


def test_the_graph_of_a_large_model_shows_the_way_to_the_reward():
    """A path of 30 steps leads to the reward, and the most visited states lie on a loop beside it."""
    loop = [0, *np.tile(np.arange(31, 200), 3).tolist()]
    walks = [list(range(31)), loop]
    actions, rewards = [[0] * 30, [1] * (len(loop) - 1)], [[0] * 29 + [1], [0] * (len(loop) - 1)]
    data = Trajectories([np.eye(200)[walk] for walk in walks], actions, rewards, [True, False], horizon=None)
    axes = DecodingAgent.from_data(data, decoder=Largest()).model().plot_graph().axes[0]
    assert axes.get_title() == "60 of 200 decoded states"
    assert {text.get_text() for text in axes.texts} >= set(map(str, range(31)))


def test_bad_requests_are_named(monkeypatch):
    untrained = DecodingAgent(lock()).model()
    assert untrained.counts.shape == (3, 1, 4) and not len(untrained.examples(0))
    for call in untrained.to_mdp, untrained.plot_graph, lambda: DecodingAgent(grid()).plan(cell(0)):
        with pytest.raises(ValueError, match="call learn"):
            call()
    model = fitted(grid(), 20).model()
    with pytest.raises(ValueError, match="state must be from 0"):
        model.examples(99)
    with pytest.raises(ValueError, match="horizon is 8"):
        model.to_mdp(5)
    monkeypatch.setattr(learned, "MAX_DENSE_ENTRIES", 1000)
    with pytest.raises(ValueError, match=r"Use model\.steps"):
        _ = model.transitions
