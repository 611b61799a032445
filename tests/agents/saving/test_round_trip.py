import collections
import dataclasses
import enum
import json
import zipfile
from functools import partial
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn import cluster
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bmdp_agents import Agent, DecodingAgent, TabularAgent, saving
from bmdp_agents.learners import LEARNERS, QLearning
from tests.agents.toys import AGENTS, OptimisticQ, Tape, greedy_value, lock


def assert_resumes(make, tmp_path, env=lock, episodes=(20, 15), **parts):
    """Saving between episodes and going on, in a new environment, plays the actions of an unbroken run."""
    whole, resumed = Tape(env()), Tape(env())
    agent = make(whole).learn(episodes=episodes[0])
    path, played = agent.save(tmp_path / "agent.zip"), agent.num_timesteps
    agent.learn(episodes=episodes[1])
    loaded = Agent.load(path, resumed, **parts).learn(episodes=episodes[1])
    assert resumed.actions == whole.actions[played:]
    assert (type(loaded), loaded.num_timesteps) == (type(agent), agent.num_timesteps)
    return path


@pytest.mark.parametrize("make", AGENTS.values(), ids=AGENTS)
def test_every_agent_resumes_exactly(make, tmp_path):
    assert_resumes(partial(make, seed=0), tmp_path)


@pytest.mark.parametrize("name", ["LockBernoulli", "DigitsLock", "DistractedLock"])
def test_the_default_decoder_resumes_exactly_on_other_observations(name, tmp_path):
    assert_resumes(partial(DecodingAgent, seed=0), tmp_path, partial(gym.make, f"BMDP-{name}-v0", horizon=5))


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CartPole-v1"])
def test_the_default_decoder_resumes_exactly_on_a_stationary_task(name, tmp_path):
    assert_resumes(partial(DecodingAgent, seed=0), tmp_path, partial(gym.make, name), episodes=(10, 5))


@pytest.mark.parametrize("learner", [*LEARNERS, partial(QLearning, learning_rate=0.5)])
def test_every_learner_resumes_exactly_on_a_stationary_task(learner, tmp_path):
    assert_resumes(partial(TabularAgent, learner=learner), tmp_path, partial(gym.make, "FrozenLake-v1"))


class Restless(OptimisticQ):
    """Draws random numbers and changes itself in every method, which replaying updates alone would miss."""

    def __init__(self, spec, rng):
        super().__init__(spec, rng)
        self.q += rng.random(self.q.shape)

    def act(self, level, state):
        self.q[level, state] += self.rng.normal(0, 0.1, self.q.shape[-1])
        return super().act(level, state)

    def update(self, episode):
        self.q[0] += self.rng.normal(0, 0.1, self.q[0].shape)
        super().update(episode)


class Relearning(Restless):
    """Asks for what the default learner gets: it is never rebuilt."""

    grows = True

    def __init__(self, spec, rng):
        super().__init__(dataclasses.replace(spec, n_states=50), rng)
        self.relearned = 0

    def relearn(self, episodes):
        self.relearned += 1
        self.q[:-1] = self.rng.random()
        for episode in episodes:
            self.update(episode)


def test_an_own_learner_may_relearn_in_place_and_is_restored_exactly(tmp_path):
    agent = DecodingAgent(lock(), "kmeans", Relearning, pool_levels=True, seed=0)
    first = agent.learner
    assert agent.learn(episodes=20).learner is first and first.relearned > 0
    loaded = Agent.load(agent.save(tmp_path / "agent"), learner=Relearning).learner
    assert loaded.relearned == first.relearned and np.array_equal(loaded.q, first.q)


class Argmax:
    def fit(self, X):
        self.neighbours = KNeighborsClassifier(1, algorithm="kd_tree").fit(X, X[:, :3].argmax(axis=1))
        return self

    def predict(self, X):
        return self.neighbours.predict(X)


def first_three(X):
    return X[:, :3]


OWN_PARTS = [
    {"learner": Restless},
    {"learner": lambda spec, rng: Restless(spec, rng)},
    {"decoder": Argmax()},
    {"decoder": make_pipeline(FunctionTransformer(first_three), cluster.KMeans(3))},
    {"features": lambda X: X[:, :3]},
]


@pytest.mark.parametrize("parts", OWN_PARTS, ids=lambda parts: next(iter(parts)))
def test_own_parts_are_passed_again(parts, tmp_path):
    path = assert_resumes(partial(DecodingAgent, seed=0, **parts), tmp_path, **parts)
    with pytest.raises(ValueError, match=f"{next(iter(parts))}=..."):
        Agent.load(path)


FITTED = PCA(4).fit(np.random.default_rng(0).normal(size=(20, *lock().observation_space.shape)))
SKLEARN_PARTS = [
    {"decoder": make_pipeline(PCA(3), cluster.DBSCAN(0.5, min_samples=2))},
    {"decoder": cluster.Birch(n_clusters=3), "pool_levels": True},
    {"decoder": cluster.BisectingKMeans(3), "pool_levels": True},
    {"features": FITTED},
    {"features": FITTED.transform},
]


@pytest.mark.filterwarnings("ignore:Number of subclusters")
@pytest.mark.parametrize("parts", SKLEARN_PARTS)
def test_scikit_learn_parts_need_not_be(parts, tmp_path):
    assert_resumes(partial(DecodingAgent, seed=0, **parts), tmp_path, episodes=(10, 6))


@pytest.mark.parametrize("learner", ["auto", "ucbvi"])
def test_every_step_is_counted_once_whenever_the_agent_is_saved(learner, tmp_path):
    agent = TabularAgent(lock(emission="latent"), learner, seed=0).learn(episodes=40)
    for _ in range(10):
        loaded = Agent.load(agent.learn(episodes=1).save(tmp_path / "agent"))
        assert loaded.learner.counts.transitions().counts.sum() == agent.num_timesteps


def test_an_agent_saved_in_mid_episode_starts_a_new_one(tmp_path):
    agent = Agent.load(DecodingAgent(lock(), seed=0).learn(182).save(tmp_path / "agent"), lock())
    assert greedy_value(agent, lock()) > 0.45
    assert (agent.learn(episodes=1).num_timesteps, agent.num_episodes) == (185, 61)


def test_load_on_an_instance_loads_into_it(tmp_path):
    TabularAgent(lock(), seed=0).learn(episodes=9).save(tmp_path / "agent")
    agent = TabularAgent(env := lock())
    assert agent.load(tmp_path / "agent") is agent and agent.env is env
    assert agent.learn(episodes=1).num_episodes == 10


def test_learning_needs_a_matching_environment(tmp_path):
    path = TabularAgent(lock(emission="latent")).save(tmp_path / "agent")
    with pytest.raises(ValueError, match="no environment"):
        Agent.load(path).learn(1)
    wrong = {"observation space": lock(), "horizon is 4": lock(4, emission="latent")}
    for message, env in (wrong | {"action space": lock(emission="latent", n_actions=5)}).items():
        with pytest.raises(ValueError, match=message):
            Agent.load(path, env)
    with pytest.raises(ValueError, match="holds a TabularAgent, not a DecodingAgent"):
        DecodingAgent.load(path)


def test_the_file_holds_json_arrays_and_metadata(tmp_path):
    path = DecodingAgent(lock()).learn(30).save(tmp_path / "new folder" / "é $1", {"env": "BMDP-Lock-v0"})
    assert path.name == "é $1.zip" and saving.read_metadata(path) == {"env": "BMDP-Lock-v0"}
    with zipfile.ZipFile(path) as archive:
        assert sorted(archive.namelist()) == ["arrays.npys", "manifest.json", "resume.json", "state.json"]
        assert json.loads(archive.read("manifest.json"))["version"] == 3


def test_attributes_that_a_user_adds_are_kept(tmp_path):
    agent = TabularAgent(lock())
    agent.notes, agent.learner.tag = {"run": 3}, "mine"
    loaded = Agent.load(agent.save(tmp_path / "agent"))
    assert (loaded.notes, loaded.learner.tag) == ({"run": 3}, "mine")


keys = st.none() | st.booleans() | st.integers() | st.text("aé$\0", max_size=3) | st.floats(allow_nan=False)
values = st.recursive(
    keys | arrays.arrays(arrays.floating_dtypes() | arrays.integer_dtypes(), arrays.array_shapes(min_side=0)),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys | st.tuples(keys), inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(values)
def test_nested_values_come_back_with_their_types(tmp_path_factory, value):
    path = saving.save([value], tmp_path_factory.getbasetemp() / "value.zip")
    assert repr(saving.load(path, list, {})) == repr([value])


def test_shared_references_cycles_and_views_are_kept(tmp_path):
    table, rng = np.arange(12.0).reshape(3, 4).copy(), np.random.default_rng(0)
    rng.spawn(2)
    graph = [table, table.T[::-1, 1], rng, rng, collections.defaultdict(list, a=[np.float32(0.1), {1}])]
    graph.append(graph)
    loaded = saving.load(saving.save(graph, tmp_path / "graph"), list, {})
    loaded[1][0] = -1
    assert loaded[0][1, 3] == -1 and loaded[2] is loaded[3] and loaded[5] is loaded
    assert repr(loaded[4]) == repr(graph[4])
    assert (loaded[2].random(), loaded[2].spawn(1)[0].random()) == (rng.random(), rng.spawn(1)[0].random())


class Slotted:
    __slots__ = ("set", "unset")


class Mixed(Slotted):
    pass


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    value: float


class Pair(NamedTuple):
    first: int
    second: int


Side = enum.Enum("Side", "LEFT RIGHT")


def test_every_common_kind_of_class_comes_back(tmp_path):
    mixed = Mixed()
    mixed.set, mixed.extra = 1, [Frozen(np.inf), Pair(1, 2), Side.RIGHT]
    own = {"decoder": [Mixed, Frozen, Pair, Side]}
    [loaded] = saving.load(saving.save([mixed], tmp_path / "classes"), list, own)
    assert (loaded.set, vars(loaded)) == (1, vars(mixed)) and not hasattr(loaded, "unset")
