import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import cluster
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler

from bmdp_agents.decoders import DECODERS, make_decoder
from bmdp_agents.decoders.sklearn.clusterer import MAX_NEIGHBOURS, ClustererDecoder
from bmdp_agents.decoders.sklearn.dbscan import make_dbscan
from bmdp_agents.decoders.sklearn.gmm import make_gmm
from bmdp_agents.decoders.sklearn.kmeans import make_kmeans
from bmdp_agents.decoders.sklearn.standins import fast_predictor, steps_of
from bmdp_agents.protocols import NONE, Experience

WITH_PREDICT = [
    make_kmeans(),
    make_dbscan(),
    make_gmm().set_params(n_init=2),
    cluster.Birch(n_clusters=3, threshold=0.1),
    cluster.MeanShift(bandwidth=0.5, seeds=np.eye(5)[:3]),
    GaussianMixture(3, covariance_type="tied"),
    GaussianMixture(3, covariance_type="spherical"),
    BayesianGaussianMixture(n_components=3, covariance_type="diag"),
    make_pipeline(MinMaxScaler(), "passthrough", make_pipeline(TruncatedSVD(3), cluster.KMeans(3, n_init=3))),
    make_pipeline(StandardScaler(with_std=False), PCA(2, whiten=True), cluster.MiniBatchKMeans(3, n_init=5)),
]
OTHERS = [
    cluster.DBSCAN(0.4),
    cluster.HDBSCAN(min_cluster_size=20, copy=True),
    cluster.AgglomerativeClustering(3),
    cluster.SpectralClustering(3),
    cluster.BisectingKMeans(3),
    make_pipeline(Normalizer(), PCA(3), cluster.AgglomerativeClustering(3)),
]


def blobs(n, seed=0, noise=0.05, n_states=3):
    rng = np.random.default_rng(seed)
    states = rng.integers(n_states, size=n)
    return (np.eye(5)[states] + noise * rng.normal(size=(n, 5))).astype(np.float32), states


def refit(decoder, X, levels=None, seed=0):
    levels = np.zeros(len(X), int) if levels is None else levels
    none = np.full(len(X), NONE)
    decoder.refit(Experience(X, levels, none, np.zeros(len(X)), none, none), np.random.default_rng(seed))
    return decoder.decode(X, levels)


@pytest.mark.parametrize("clusterer", WITH_PREDICT + OTHERS, ids=lambda c: type(steps_of(c)[-1]).__name__)
class TestAnyClusterer:
    def test_decodes_new_rows_of_any_width(self, clusterer):
        decoder = ClustererDecoder(clusterer)
        refit(decoder, blobs(600)[0])
        X, states = blobs(60, seed=1)
        labels = decoder.decode(X, np.zeros(60, int))
        assert adjusted_rand_score(states, labels) > 0.9
        assert [decoder.decode([row], [0])[0] for row in X.tolist()] == labels.tolist()
        assert [decoder.decode_one(row, 0) for row in X] == labels.tolist()
        assert not any(hasattr(step, "n_features_in_") for step in steps_of(clusterer))

    @pytest.mark.parametrize(("n", "noise", "n_states"), [(1, 0.1, 3), (2, 0.1, 3), (4, 0.1, 3), (50, 0, 1)])
    def test_degenerate_data_is_decoded_quietly(self, clusterer, n, noise, n_states):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            labels = refit(ClustererDecoder(clusterer), blobs(n, 0, noise, n_states)[0])
        assert labels.min() == 0 and labels.max() < min(n, 3 if noise else 1)


@pytest.mark.parametrize("n_states", [2, 3])
@pytest.mark.parametrize("clusterer", WITH_PREDICT, ids=lambda c: type(steps_of(c)[-1]).__name__)
def test_stand_ins_equal_predict_far_from_the_data(clusterer, n_states):
    X = blobs(400, n_states=n_states)[0].astype(float)
    fitted = ClustererDecoder(clusterer).clusterer
    fitted.set_params(**{name: 0 for name in fitted.get_params() if name.endswith("random_state")}).fit(X)
    fast = fast_predictor(fitted, X)
    assert all(type(step).__module__.endswith("standins") for step in [*fast.transformers, fast.head])
    elsewhere = np.random.default_rng(1).uniform(-0.5, 1.5, size=(700, 5))
    np.testing.assert_array_equal(fast.predict(elsewhere), fitted.predict(elsewhere))


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 1000), st.booleans())
def test_labels_survive_refits_at_every_level(seed, pool_levels):
    X, _ = blobs(240, seed)
    levels = np.arange(240) % 3
    decoder = ClustererDecoder(cluster.KMeans(3, n_init=3), pool_levels)
    first = refit(decoder, X[:120], levels[:120], seed)
    np.testing.assert_array_equal(refit(decoder, X, levels, seed + 1)[:120], first)


def test_levels_are_fitted_apart_unless_pooled():
    X, levels = np.array([[0.0], [1], [10], [11]] * 5), np.array([0, 0, 1, 1] * 5)
    apart, pooled = (make_decoder(cluster.KMeans(2), pool_levels=pool) for pool in (None, True))
    assert adjusted_rand_score(refit(apart, X, levels), [0, 1] * 10) == 1
    assert adjusted_rand_score(refit(pooled, X, levels), levels) == 1
    assert apart.decode(X[:2], np.array([7, 7])).tolist() == [0, 0]


def test_noise_gets_its_own_label_even_beside_many_rows():
    X = np.vstack([blobs(MAX_NEIGHBOURS + 500, n_states=2)[0], np.eye(5)[4:]])
    labels = refit(ClustererDecoder(cluster.DBSCAN(0.4)), X)
    assert labels.min() == 0 and (labels == labels[-1]).sum() == 1


def test_the_rng_alone_seeds_the_fit():
    X = np.random.default_rng(0).uniform(size=(100, 4))
    first, again, other = (refit(ClustererDecoder(cluster.KMeans(8)), X, seed=seed) for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


class Largest:
    def fit(self, X):
        warnings.warn("fitted", UserWarning, stacklevel=1)

    def predict(self, X):
        return np.array(list("abcde"))[X.argmax(axis=1)]


def test_a_plain_class_works_and_warns_once():
    decoder = make_decoder(Largest)
    X, states = blobs(40, n_states=2)
    with pytest.warns(UserWarning, match="fitted") as caught:
        labels = [refit(decoder, X) for _ in range(3)][-1]
    assert len(caught) == 1 and adjusted_rand_score(states, labels) == 1
    assert decoder.decode(np.eye(5)[4:], [0]).tolist() == [2]


@pytest.mark.parametrize("name", ["kmeans", "dbscan", "gmm"])
def test_the_papers_decoders_take_the_number_of_states(name):
    assert set(refit(make_decoder(name, n_states=2), blobs(400)[0])) == {0, 1}


@pytest.mark.parametrize(
    ("decoder", "error", "message"),
    [
        ("kmean", ValueError, "did you mean 'kmeans'"),
        ("?", ValueError, ", ".join(DECODERS)),
        ("no_such_module:Name", ValueError, "no_such_module"),
        ("sklearn.cluster:Nothing", ValueError, "Nothing"),
        (3, TypeError, "got 3"),
        (StandardScaler(), TypeError, "Pass it as features="),
        (EmpiricalCovariance(), AttributeError, "not a clusterer"),
        (cluster.KMeans(-1), ValueError, "n_clusters"),
    ],
)
def test_mistakes_are_named(decoder, error, message):
    with pytest.raises(error, match=message):
        refit(make_decoder(decoder), blobs(5)[0])


def test_the_table_and_the_mixtures_load_no_scikit_learn():
    code = "import sys, bmdp_agents.decoders.mixtures; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
