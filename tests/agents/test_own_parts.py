import numpy as np
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bmdp_agents import DecodingAgent, TabularAgent
from bmdp_agents.benchmark import Method, Task, run_one
from tests.agents.toys import OptimisticQ, greedy_value, lock


def test_a_plain_q_learner_needs_at_most_twice_its_episodes_on_true_states():
    def episodes(agent):
        method, task = (
            Method(agent, {"learner": OptimisticQ}),
            Task("BMDP-Lock-v0", horizon=5, checkpoints=30),
        )
        runs = [run_one(task, method, seed=seed, episodes=900, stop_when_solved=True) for seed in range(3)]
        return np.median([run.solved_at or np.inf for run in runs])

    assert episodes("decoding") <= 2 * episodes("latent") < np.inf


def test_a_fixed_table_never_sees_a_state_beyond_its_spec():
    sizes = []

    def learner(spec, rng):
        sizes.append(spec.n_states)
        return OptimisticQ(spec, rng)  # indexing past its table would raise

    agent = DecodingAgent(lock(5, n_live=4), learner=learner, seed=0).learn(episodes=60)
    assert sizes[0] < agent.n_states <= sizes[-1]


def first_three(X):
    return X[:, :3]


@pytest.mark.parametrize(
    "options",
    [
        {"decoder": KMeans(3, n_init=10)},  # one start may lose a rare state
        {"decoder": AgglomerativeClustering(3)},
        {"decoder": make_pipeline(PCA(3), GaussianMixture(3))},
        {"decoder": DBSCAN(0.35, min_samples=3), "features": first_three, "pool_levels": True},
        {"decoder": KMeans(3, n_init=3), "features": FunctionTransformer(first_three), "pool_levels": True},
        {"features": first_three},
    ],
)
def test_clusterers_and_encoders_solve_a_lock_and_stay_unfitted(options):
    agent = DecodingAgent(lock(), seed=0, **options).learn(episodes=60)
    assert greedy_value(agent, lock()) > 0.45
    assert not hasattr(options.get("decoder"), "n_features_in_")


def test_a_learner_can_be_named_by_its_module():
    assert type(TabularAgent(lock(), "tests.agents.toys:OptimisticQ").learner) is OptimisticQ


class OutOfRange(OptimisticQ):
    def act(self, level, state):
        return -1


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ("oracle", "did you mean 'oracleq'"),
        ("no_such_module:Learner", "Cannot load the learner"),
        (3, r"learner\(spec, rng\)"),
        (lambda spec, rng: object(), "no act or greedy or update"),
        (OutOfRange, "chose -1"),
    ],
)
def test_a_bad_learner_is_named(learner, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TabularAgent(lock(), learner).learn(3)


def test_hashing_learns_where_observations_repeat_and_only_there():
    def value(noise):
        env = lock(6, noise=noise)
        return greedy_value(TabularAgent(env, seed=0).learn(episodes=150), env)

    assert value(0) > 0.45 and value(0.1) < 0.1
