"""Each statistical step of the default decoder, against a closed form, a naive version or its error rate."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.metrics import adjusted_rand_score, mutual_info_score

from bmdp_agents.decoders.auto import arrays, clusters, dependence, evidence, halving, noise, splits
from bmdp_agents.decoders.auto.joining import join
from bmdp_agents.decoders.auto.pruning import prune
from bmdp_agents.decoders.auto.space import Space, chi_square_limit, shows_level
from bmdp_agents.decoders.auto.views import plain_sample
from bmdp_agents.protocols import NONE
from tests.agents.decoders.trajectories import data_of, ring_walks


def sample_of(observations, actions):
    return plain_sample(data_of(actions, observations.astype(np.float32)))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(-1, 3000), st.integers(-1, 3000)), min_size=1, max_size=30))
def test_combined_labels_are_equal_just_where_the_tuples_are(pairs):
    labels = arrays.combine(*np.array(pairs).T)
    for pair, label in zip(pairs, labels, strict=True):
        assert (label == NONE) == (NONE in pair)
        assert NONE in pair or [each == pair for each in pairs] == (labels == label).tolist()


@pytest.mark.parametrize("freedom", [10, 100, 1000])
@pytest.mark.parametrize("significance", [3.0, 11.5])
def test_the_distance_limit_is_the_chi_square_quantile(freedom, significance):
    exact = stats.chi2.isf(np.exp(-significance), freedom) / freedom
    assert chi_square_limit(freedom, significance) == pytest.approx(exact, rel=0.04)


@pytest.mark.parametrize("n", [8, 60, 2000])
def test_new_rows_are_whitened_to_unit_variance_however_few_were_fitted(n):
    rng = np.random.default_rng(0)
    mixing = np.linalg.qr(rng.standard_normal((40, 40)))[0] * np.where(np.arange(40) < 3, 20, 1)[:, None]
    sizes = []
    for _ in range(10):
        old, new = ((rng.standard_normal((size, 40)) @ mixing).astype(np.float32) for size in (n, 500))
        whitener, _, dimension = noise.fit_whitener(old - old.mean(0), np.full(n, n / (n - 1)), np.zeros(40))
        sizes.append(arrays.squared_norms(whitener.apply(new)).mean() / dimension)
    assert 0.7 < np.median(sizes) < 1.4


def test_equal_columns_get_one_scale_and_unequal_ones_their_own():
    rng = np.random.default_rng(0)
    scatter, units = rng.chisquare(10, 200), 10 ** rng.uniform(-3, 3, 200)
    assert np.log(noise.column_scales(scatter, 10, np.zeros(200))).std() < np.log(scatter).std() / 2 / 3
    ratios = noise.column_scales(1000 * units**2, 1000, np.zeros(200)) / units
    assert np.median(ratios) == pytest.approx(1, abs=0.01)


def test_one_gaussian_gives_no_outliers_and_its_random_parts_are_merged():
    rng = np.random.default_rng(0)
    sample = sample_of(rng.standard_normal((200, 10, 30)), rng.integers(2, size=(200, 10)))
    one = np.zeros(2000, int)
    space = Space(sample, one)
    assert space.freedom > 20 and space.persistence < 0.01
    assert clusters.assign(space, one, births=True).max() == 0
    assert clusters.merge(space, rng.integers(20, size=2000)).max() == 0
    assert splits.split_by_history(space, one, one).max() == 0


def test_persistence_is_the_share_of_variance_that_an_episode_fixes():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((200, 10, 20)) + rng.standard_normal((200, 1, 20))
    space = Space(sample_of(rows, np.zeros((200, 10), int)), np.zeros(2000, int))
    assert space.persistence == pytest.approx(0.5, abs=0.04)
    assert space.effective_sizes(np.zeros(2000, int))[0] == pytest.approx(2000 / (1 + 9 * 0.5), rel=0.1)


@pytest.mark.parametrize("tails", [2, 100])
def test_the_alignment_test_keeps_its_false_alarm_rate_under_any_tails(tails):
    rng = np.random.default_rng(0)
    significances = np.array([splits.alignment(rng.standard_t(tails, (20, 15))) for _ in range(2000)])
    assert np.mean(significances > 3) == pytest.approx(np.exp(-3), abs=0.02)
    assert splits.alignment(rng.standard_t(tails, (20, 15)) + 1.5) > 10


def test_dependence_is_the_mutual_information_and_seldom_comes_by_chance():
    rng = np.random.default_rng(0)
    contexts = rng.integers(4, size=5000)
    outcomes = np.where(rng.random(5000) < 0.5, contexts, rng.integers(4, size=5000))
    exact = 5000 * mutual_info_score(outcomes, contexts)
    assert dependence.dependence(outcomes, contexts, 0 * contexts) == pytest.approx(exact, rel=0.02)
    assert dependence.dependence(outcomes, contexts, contexts) == 0
    alarms = [dependence.dependence(*rng.integers([[4], [4], [30]], size=(3, 300))) > 0 for _ in range(200)]
    assert np.mean(alarms) < 0.08


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=20), st.floats(0, 1))
def test_quantiles_are_numpys(values, share):
    assert arrays.quantiles(np.array(values), [share])[0] == pytest.approx(
        np.quantile(values, share), abs=1e-3
    )


def test_evidence_is_the_product_of_a_polya_urns_predictions():
    rng = np.random.default_rng(0)
    contexts = rng.integers(5, size=60)
    outcomes = (contexts + (rng.random(60) < 0.2)) % 5
    found, alpha = evidence.evidence(contexts, outcomes)
    counts, shares, naive = np.zeros((5, 5)), np.bincount(outcomes) / 60, 0.0
    for context, outcome in zip(contexts, outcomes, strict=True):
        naive += np.log(
            (counts[context, outcome] + alpha * shares[outcome]) / (counts[context].sum() + alpha)
        )
        counts[context, outcome] += 1
    assert found == pytest.approx(naive)


def test_pooling_gains_equal_the_difference_of_two_evidences():
    rng = np.random.default_rng(0)
    keys, labels, weights = rng.integers(6, size=80), rng.integers(3, size=80), rng.random(6)

    def total(members):
        counts = np.bincount(keys[members], minlength=6)
        return (special.gammaln(weights + counts) - special.gammaln(weights)).sum()

    naive = total(labels != 1) - total(labels == 0) - total(labels == 2)
    assert evidence.pooling_gains(keys, labels, weights, 3)[0, 2] == pytest.approx(naive)


@pytest.mark.parametrize("n_modes", [1, 3])
def test_modes_are_joined_into_their_states_and_states_are_left_apart(n_modes):
    rng = np.random.default_rng(0)
    states, actions = ring_walks(15, 60, 30, rng)
    modes = arrays.compact((states * n_modes + rng.integers(n_modes, size=states.shape)).ravel())
    assert adjusted_rand_score(states.ravel(), join(data_of(actions), modes, modes)[modes]) > 0.99


def test_a_needless_cluster_is_pruned_into_its_state():
    rng = np.random.default_rng(0)
    states, actions = ring_walks(3, 40, 10, rng)
    states = states.ravel()
    split = np.where((states == 1) & (rng.random(400) < 0.3), 3, states)
    assert np.array_equal(prune(data_of(actions).steps, split, states), states)


def test_the_dynamics_confirm_halves_that_are_states_and_seldom_any_others():
    needless = 0
    for rng in map(np.random.default_rng, range(20)):
        states, actions = ring_walks(3, 30, 10, rng)
        rows = (np.eye(3, 8)[states] + rng.normal(0, 0.1, (30, 10, 8))).reshape(300, 8).astype(np.float32)
        sample, states = sample_of(rows.reshape(30, 10, 8), actions), states.ravel()
        merged = np.minimum(states, 1)
        assert (
            adjusted_rand_score(states, halving.split_in_halves(Space(sample, merged), merged, merged)) > 0.7
        )
        needless += halving.split_in_halves(Space(sample, states), states, states).max() - 2
    assert needless <= 6  # of 60 clusters


@pytest.mark.parametrize("shown", [False, True])
def test_a_level_that_is_mixed_in_is_told_from_none(shown):
    rng = np.random.default_rng(0)
    rows = shown * rng.normal(0, 0.25, (10, 16)) + rng.normal(0, 0.1, (20, 10, 16))
    assert shows_level(sample_of(rows, np.zeros((20, 10), int))) == shown


@pytest.mark.parametrize(("n", "width", "most_rank"), [(320, 768, 32), (1_100, 1_030, None)])
def test_noise_in_a_few_late_rows_is_whitened(n, width, most_rank):
    """Nearly exact observations: the rows from which the directions are estimated show no noise."""
    residuals = np.zeros((n, width), np.float32)
    residuals[-2:, :3] = [[1], [-1]]
    whitener, leverages, dimension = noise.fit_whitener(
        residuals, np.ones(n, np.float32), np.full(width, 1e-3, np.float32), most_rank
    )
    assert dimension == 3 and np.isfinite(leverages).all()
    assert np.array_equal(np.sign(whitener.apply(residuals)), np.sign(residuals))
