"""How far an emission is from the disjoint blocks that the theory assumes."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_gym.arguments import generator, integer
from bmdp_gym.emissions import Emission, Looks
from bmdp_gym.emissions.aliased import Aliased
from bmdp_gym.emissions.base import layers
from bmdp_gym.limits import check_batch
from bmdp_gym.sampling import emission_of
from bmdp_gym.wrappers import warn_of_ignored_wrappers

CHUNK = 1000  # observations scored at a time, which bounds memory
BAYES_SAMPLES, CLASSIFIER_SAMPLES = 100_000, 3000
MAX_FEATURES = 64  # wider observations are cut to their principal components, to keep classifiers quick


def decoding_error(
    source: Emission | gym.Env,
    n_states: int | None = None,
    *,
    samples: int | None = None,
    level: int = 0,
    seed: int = 0,
) -> float:
    """Estimate how often the best decoder mistakes the state, all states being equally likely; 0 is disjoint.

    With an emission that has `log_likelihood(observations) -> [n, S]`, this is a Monte Carlo estimate of
    the Bayes error. Otherwise it is the held-out error of the best of nearest-neighbour and linear
    classifiers, which estimates an upper bound; real data is judged on rows that they never saw.

    Args:
        source: an emission, or an environment that has one.
        n_states: needed only for an emission with no such attribute.
        samples: observations to score; 100,000 with a likelihood and 3,000 without.
        level: the level at which to sample.
        seed: seeds the samples.

    Raises:
        TypeError: `source` has no emission.
        ValueError: an argument is out of range, or the samples would not fit in memory.
    """
    emission: Any = emission_of(source)
    mdp = getattr(getattr(source, "unwrapped", None), "mdp", None)
    warn_of_ignored_wrappers(source, "decoding_error judges the emission alone", gym.ObservationWrapper)
    level = integer("level", level, 0, math.inf if mdp is None else mdp.horizon)
    if isinstance(emission, Aliased):  # no decoder could part states that share an appearance
        emission, n_states = emission.inner, emission.appearances.max() + 1
    elif n_states is None and mdp is not None:
        n_states = mdp.n_states
    n_states = integer("n_states", getattr(emission, "n_states", None) if n_states is None else n_states, 1)
    n_looks = math.prod(layer.n_looks for layer in layers(emission) if isinstance(layer, Looks))
    n_states *= n_looks  # each look is decoded as a state of its own, and then forgiven its siblings
    emission = layers(emission)[-1]  # the level, distractors and rotations neither add nor hide anything
    exact = hasattr(emission, "log_likelihood")
    if samples is None:
        samples = BAYES_SAMPLES if exact else max(CLASSIFIER_SAMPLES, 4 * n_states)
    states = np.arange(integer("samples", samples, 2 * n_states)) % n_states
    rng = generator(seed)
    if not exact:
        check_batch(len(states), emission.space)

    def draw(emitter: Emission, chunk: np.ndarray) -> np.ndarray:
        return emitter.sample(chunk, np.full(len(chunk), level), emitter.initial(len(chunk), rng), rng)[0]

    if exact:
        chunks = np.array_split(states, -(-len(states) // CHUNK))
        guesses = [
            emission.log_likelihood(draw(emission, chunk))[:, :n_states].argmax(axis=1) for chunk in chunks
        ]
        return float(np.mean(np.concatenate(guesses) // n_looks != states // n_looks))
    seen, unseen = emission.held_out_pair() if hasattr(emission, "held_out_pair") else (emission, emission)
    if n_states == n_looks:
        return 0.0
    return _classifier_error(draw(seen, states), draw(unseen, states), states // n_looks)


def _classifier_error(train: np.ndarray, test: np.ndarray, states: np.ndarray) -> float:
    from sklearn.decomposition import PCA
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import RidgeClassifier
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if train.dtype == object:
        words = CountVectorizer().fit(train)
        train, test = words.transform(train).toarray(), words.transform(test).toarray()
    train, test = (rows.reshape(len(states), -1).astype(np.float32) for rows in (train, test))
    if min(train.shape) > MAX_FEATURES:
        reduction = PCA(MAX_FEATURES, svd_solver="randomized", random_state=0).fit(train)
        train, test = reduction.transform(train), reduction.transform(test)
    classifiers = [
        KNeighborsClassifier(1),
        make_pipeline(StandardScaler(), KNeighborsClassifier(min(5, len(states)))),
        make_pipeline(StandardScaler(), RidgeClassifier()),
    ]
    return min(float(np.mean(each.fit(train, states).predict(test) != states)) for each in classifiers)
