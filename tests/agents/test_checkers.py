import numpy as np
import pytest
from sklearn.cluster import DBSCAN, KMeans

from bmdp_agents import check_decoder, check_learner
from bmdp_agents.learners import LEARNERS
from tests.agents.toys import OptimisticQ

UNSEEDED = np.random.default_rng(0)


@pytest.mark.parametrize("name", LEARNERS)
def test_our_learners_pass(name):
    check_learner(name, stationary=True)


def test_a_learner_for_horizons_only_passes_unless_asked_for_more():
    check_learner(OptimisticQ)
    with pytest.raises(AssertionError, match="horizon=None"):
        check_learner(OptimisticQ, stationary=True)


def _greedy_that_decays(self, level, state):
    self.q[level, state, 0] = -1
    return 1


def _update_that_needs_act(self, episode):
    self.q[0, 0, self.last] += 1


BROKEN_LEARNERS = {
    "act must return an integer": {"act": lambda *_: 0.0},
    "greedy must return an integer": {"greedy": lambda *_: 3},
    "greedy must not draw": {"greedy": OptimisticQ.act},
    "greedy must not change": {"greedy": _greedy_that_decays},
    "same seed": {"act": lambda *_: UNSEEDED.integers(3)},
    "must not write": {"update": lambda self, episode: episode.rewards.fill(5)},
    "learn from update alone": {"update": lambda *_: None},
    "AttributeError": {"update": _update_that_needs_act},
    "no update method": {"update": None},
}


@pytest.mark.parametrize(("message", "methods"), BROKEN_LEARNERS.items())
def test_broken_learners_fail(message, methods):
    with pytest.raises(AssertionError, match=message):
        check_learner(type("Broken", (OptimisticQ,), methods))


class Argmax:
    def fit(self, X):
        return self

    def predict(self, X):
        return X.argmax(axis=1)


@pytest.mark.parametrize("decoder", ["auto", "kmeans", "dbscan", "gmm", KMeans(5), DBSCAN(0.3), Argmax()])
def test_sound_decoders_pass(decoder):
    check_decoder(decoder)


BROKEN_DECODERS = {
    "one integer": {"predict": lambda self, X: X.max(axis=1)},
    "for each of": {"predict": lambda self, X: X.argmax(axis=1)[1:]},
    "tell the states apart": {"predict": lambda self, X: X.argmax(axis=1) // 2},
    "same labels again": {"predict": lambda self, X: UNSEEDED.integers(3, size=len(X))},
    "alone as in a batch": {"predict": lambda self, X: np.unique(X.argmax(axis=1), return_inverse=True)[1]},
    "must not write": {"fit": lambda self, X: X.fill(0)},
    "one row raised IndexError": {"fit": lambda self, X: X[5]},
}


@pytest.mark.parametrize(("message", "methods"), BROKEN_DECODERS.items())
def test_broken_decoders_fail(message, methods):
    with pytest.raises(AssertionError, match=message):
        check_decoder(type("Broken", (Argmax,), methods)())


def test_own_data_can_be_given():
    states = np.arange(200) % 2
    check_decoder(Argmax(), np.eye(2)[states], states)
    with pytest.raises(AssertionError, match="apart"):
        check_decoder(Argmax(), np.c_[states + 1, -states], states)
    with pytest.raises(ValueError, match="Give both"):
        check_decoder(Argmax(), np.eye(2)[states])
