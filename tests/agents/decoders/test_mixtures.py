import itertools

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import integrate, optimize, stats
from scipy.special import logsumexp
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from bmdp_agents import DecodingAgent
from bmdp_agents.decoders import make_decoder
from bmdp_agents.decoders.mixtures import FAMILIES, choose_family, fit_mixture, gaussian, poisson
from bmdp_agents.decoders.mixtures.partition import Partition, number_prior, size_prior
from bmdp_gym.emissions import make_emission

families = pytest.mark.parametrize("family", FAMILIES)


def rng(seed=0):
    return np.random.default_rng(seed)


def emit(name, states, seed=0, horizon=10, **options):
    states = np.asarray(states)
    emission = make_emission(name, max(states.max() + 1, 3), horizon, instance=seed, **options)
    levels = np.arange(len(states)) % (horizon + 1)
    rows = emission.sample(states, levels, emission.initial(len(states), rng(seed)), rng(seed + 1))[0]
    return rows.reshape(len(states), -1)


def lock_states(episodes, horizon, seed):
    """Uniform play on the lock: start in 0, stay alive (0 or 1) with chance 1/2, else end in 2."""
    draws = rng(seed).integers(4, size=(episodes, horizon + 1))
    draws[:, 0] = 0
    return np.where(np.maximum.accumulate(draws, axis=1) > 1, 2, draws).ravel()


@families
@pytest.mark.parametrize("sizes", [[500] * 3, [15, 300, 1185], [40] * 32], ids=["equal", "rare", "many"])
def test_each_family_recovers_its_own_emission(family, sizes):
    states = rng().permutation(np.repeat(np.arange(len(sizes)), sizes))
    train, test = np.split(emit(family, np.tile(states, 2)), 2)
    mixture = fit_mixture(family, train, rng())
    labels = mixture.predict(test)
    assert adjusted_rand_score(states, labels) >= 0.99
    assert len({np.bincount(labels[states == state]).argmax() for state in set(states)}) == len(sizes)
    assert [mixture.predict_one(row) for row in test[:50]] == labels[:50].tolist()


@pytest.mark.parametrize(("family", "name"), [*zip(FAMILIES, FAMILIES, strict=True), ("bernoulli", "bits")])
def test_a_new_state_is_found_from_two_rows_and_old_labels_stay(family, name):
    states = np.r_[rng().choice(3, 600, p=[0.1, 0.1, 0.8]), 3, 3]
    mixture = fit_mixture(family, emit(name, states), rng(), np.where(states == 3, -1, states))
    np.testing.assert_array_equal(mixture.labels[:-2], states[:-2])
    assert mixture.labels[-2:].min() == 3


@families
def test_a_bad_start_is_mended(family):
    states = rng().integers(3, size=300)
    start = np.where(states == 0, 5 + np.arange(300) % 4, 0)  # one state in four pieces, two in one
    assert adjusted_rand_score(states, fit_mixture(family, emit(family, states), rng(), start).labels) == 1


@pytest.mark.parametrize("seed", range(10))
def test_the_bernoulli_lock_is_decoded_in_three_episodes_and_never_split_on_coins(seed):
    states = lock_states(10, 20, seed)
    X, labels = emit("bits", states, seed, horizon=20), np.zeros(0, int)
    for episodes in range(1, 11):
        n = 21 * episodes
        labels = fit_mixture("bernoulli", X[:n], rng(seed), np.r_[labels, [-1] * 21]).labels
        assert len(set(zip(states[:n], labels, strict=True))) == len(set(states[:n]))
        assert episodes < 3 or adjusted_rand_score(states[:n], labels) == 1


def test_states_that_were_all_split_on_a_coin_are_mended():
    states = lock_states(12, 20, 0)
    X = emit("bits", states, horizon=20)
    assert fit_mixture("bernoulli", X, rng(), 2 * states + X[:, 5].astype(int)).n_components == 3


@pytest.mark.parametrize(("family", "name"), [*zip(FAMILIES, FAMILIES, strict=True), ("bernoulli", "bits")])
def test_the_levels_one_hot_merges_no_states(family, name):
    states = lock_states(30, 10, 0)
    labels = fit_mixture(family, emit(name, states, observe_level=True), rng()).labels
    assert len(set(zip(states, labels, strict=True))) == len(set(labels))


@families
@settings(derandomize=True, deadline=None, max_examples=5)
@given(seed=st.integers(0, 100), scale=st.sampled_from([1, 1000, 0.125]), shift=st.sampled_from([5, -3, 0]))
def test_units_change_nothing(family, seed, scale, shift):
    X = emit(family, lock_states(8, 10, seed), seed)
    moved = X * np.float32(scale) + np.float32(shift)
    assert choose_family(moved, rng()) == family
    np.testing.assert_array_equal(
        fit_mixture(family, moved, rng()).labels, fit_mixture(family, X, rng()).labels
    )


@families
@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    arrays(
        float,
        st.tuples(st.integers(1, 20), st.integers(1, 6)),
        elements=st.sampled_from([0, 1, 2, -7.5, 1e6]),
    )
)
def test_any_small_table_is_labelled_consistently(family, X):
    mixture = fit_mixture(family, X, rng())
    assert set(mixture.labels) == set(range(mixture.n_components))
    assert mixture.n_components <= len(np.unique(X, axis=0)) and np.isfinite(mixture.log_evidence)
    np.testing.assert_array_equal(mixture.predict(X), mixture.labels)
    assert choose_family(X, rng()) in FAMILIES


@pytest.mark.parametrize("observe_level", [False, True])
@pytest.mark.parametrize("episodes", [1, 40])
@pytest.mark.parametrize(
    ("name", "options", "family"),
    [
        *[(family, {}, family) for family in FAMILIES],
        ("bits", {}, "bernoulli"),
        *[(name, {}, "gaussian") for name in ("digits", "hadamard", "embedding", "pixels")],
        ("gaussian", {"noise": 0}, "gaussian"),
        ("gaussian", {"n_chains": 8, "rotate": True}, "gaussian"),
    ],
)
def test_the_family_is_told_from_the_data(name, options, family, episodes, observe_level):
    if name == "pixels" and observe_level:
        options = {"noise": 0, "brightness": 0}
    X = emit(name, lock_states(episodes, 10, 1), observe_level=observe_level and name != "pixels", **options)
    assert choose_family(X, rng()) == family


@pytest.mark.parametrize("name", ["CartPole-v1", "Acrobot-v1"])
@pytest.mark.parametrize("n_rows", [20, 1500])
def test_smooth_trajectories_are_not_taken_for_subspaces(name, n_rows):
    env = gym.make_vec(name, 4)
    env.reset(seed=0)
    steps = np.array([env.step(actions)[0] for actions in rng().integers(2, size=(n_rows, 4))])
    assert {choose_family(X, rng()) for X in steps.swapaxes(0, 1)} == {"gaussian"}


def test_the_prior_over_partitions_is_that_of_sampled_weights():
    """With 3 components, the chances of the partitions of 4 rows into at most 3 blocks add up to 1."""
    partitions = {tuple(map(labels.index, labels)) for labels in itertools.product(range(3), repeat=4)}
    sizes = [np.unique(labels, return_counts=True)[1] for labels in partitions]
    unused_orders = [2 if len(blocks) == 1 else 1 for blocks in sizes]
    chances = np.exp([size_prior(blocks).sum() + number_prior(3, 4) for blocks in sizes]) / unused_orders
    assert chances.sum() == pytest.approx(1)


def test_the_gaussian_evidence_is_the_integral_of_the_joint_density():
    X = rng().normal(size=(6, 2))
    family = FAMILIES["gaussian"](X)
    Z = family.encode(X)

    def naive(labels):
        def density(log_variance, ratio):
            covariance = np.exp(log_variance) * (np.eye(6) + (labels == labels[:, None]) / ratio)
            return stats.multivariate_normal(cov=covariance).logpdf(Z.T).sum()

        return logsumexp([density(v, r) for v in np.arange(-8, 4, 0.25) for r in gaussian.NOISE_RATIOS])

    both = [np.array([0, 0, 0, 1, 1, 2]), np.zeros(6, int)]
    ours = [family.log_evidence(Partition(family, Z, labels).total[None])[0] for labels in both]
    assert ours[0] - ours[1] == pytest.approx(naive(both[0]) - naive(both[1]), abs=1e-3)


def test_the_poisson_evidence_is_the_integral_over_the_rate():
    X = np.array([[0.0], [1], [4]])
    family = FAMILIES["poisson"](X)
    prior = stats.gamma(poisson.SHAPES[-1], scale=1 / family.prior_rates[0, -1])
    integral = integrate.quad(lambda rate: rate**5 * np.exp(-3 * rate) * prior.pdf(rate), 0, 50)[0]
    assert family.terms(np.array([3.0]), np.array([[5.0]]))[0, 0, -1] == pytest.approx(np.log(integral))


@pytest.mark.parametrize("alpha", [[0.3, 0.5, 1, 0.2], [2, 5, 9, 30]])
def test_dirichlet_concentrations_maximise_the_likelihood(alpha):
    X = rng().dirichlet(alpha, 2000)
    family = FAMILIES["dirichlet"](X)
    Z = family.encode(X)
    best = optimize.minimize(lambda a: -stats.dirichlet.logpdf(np.exp(Z).T, np.exp(a)).mean(), np.log(alpha))
    ours = Partition(family, Z, np.zeros(2000, int)).rule().weights[:, 0]
    np.testing.assert_allclose(ours, np.exp(best.x), rtol=0.01)


@pytest.mark.parametrize(
    ("family", "X", "labels", "message"),
    [
        ("normal", [[0.0]], None, "Choose from gaussian"),
        ("gaussian", [0.0, 1.0], None, "shape"),
        ("gaussian", np.zeros((0, 2)), None, "no rows"),
        ("poisson", [[np.nan]], None, "NaN"),
        ("gaussian", [[0.0]], [0, 1], "1 integer labels"),
        ("categorical", np.arange(300.0)[:, None], None, "256 distinct"),
    ],
)
def test_mistakes_are_named(family, X, labels, message):
    with pytest.raises(ValueError, match=message):
        fit_mixture(family, X, rng(), labels)


# These checks feed in two-dimensional Gaussian blobs, or hundreds of distinct real numbers.
OUT_OF_DOMAIN = {
    "subspace": {"check_clustering"},
    "categorical": {"check_clustering", "check_dtype_object"},
    "dirichlet": {"check_clustering"},
}


@families
def test_the_clusterers_pass_scikit_learns_checks(family):
    results = check_estimator(make_decoder(family).clusterer, on_fail=None, on_skip=None)
    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    assert len(results) > 30 and failed <= OUT_OF_DOMAIN.get(family, set())


@pytest.mark.parametrize("decoder", [*FAMILIES, "kmeans", "dbscan", "gmm"])
def test_an_agent_with_a_named_decoder_is_saved_and_loaded(decoder, tmp_path):
    emission = decoder if decoder in FAMILIES else "gaussian"
    env = gym.make("BMDP-Lock-v0", horizon=4, emission=emission, observe_level=False)
    agent = DecodingAgent(env, decoder, pool_levels=True, seed=0).learn(
        episodes=40 if decoder == "dbscan" else 12
    )
    agent.save(tmp_path / "agent.zip")
    X = emit(emission, [0, 1, 2] * 10, horizon=4)
    labels = agent.decode(X, 2)
    assert len(set(labels)) > 1
    np.testing.assert_array_equal(DecodingAgent.load(tmp_path / "agent.zip").decode(X, 2), labels)
