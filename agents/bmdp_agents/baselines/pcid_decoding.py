"""PCID's decoder for one level: predict where an observation came from, and cluster the predictions."""

import warnings
from dataclasses import dataclass

import numpy as np

from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

KMEANS_STARTS = 10  # a single start often loses a state
LEAST_PENALTY = 1e-12  # keeps constant and repeated columns from dividing by zero
ROUNDING = 1e-8  # a direction with a smaller share of the predictions is rounding error, not to be magnified
NETWORK_ITERATIONS = 200  # of L-BFGS; the loss is flat well before

Layer = tuple[Array, Array]  # weights [inputs, outputs] and biases [outputs]


def forward(layers: list[Layer], X: Array) -> Array:
    """The outputs of affine layers with a sigmoid between each two."""
    for weights, biases in layers[:-1]:
        X = (1 + np.tanh((X @ weights + biases) / 2)) / 2  # this form of the sigmoid cannot overflow
    weights, biases = layers[-1]
    return X @ weights + biases


@saved("pcid-level-decoder")
@dataclass(frozen=True)
class LevelDecoder:
    """A regressor whose last layer scores each state, highest for the centre nearest to the prediction."""

    layers: list[Layer]

    @classmethod
    def single(cls) -> "LevelDecoder":
        """The decoder of a level with one state."""
        return cls([])

    @property
    def n_states(self) -> int:
        """How many states it tells apart."""
        return len(self.layers[-1][1]) if self.layers else 1

    def __call__(self, observations: Array) -> Array:
        """The state of one observation, or the states of a batch."""
        if not self.layers:
            return np.zeros(observations.shape[:-1], np.int64)[()]
        return forward(self.layers, observations).argmax(axis=-1)


def fit_linear(X: Array, targets: Array, width: int, penalty: float, seed: int) -> list[Layer]:
    """Ridge regression, for centred columns."""
    left, sizes, right = np.linalg.svd(X, full_matrices=False)
    gains = sizes / (sizes**2 + max(penalty, LEAST_PENALTY) * len(X))
    return [(right.T * gains @ (left.T @ targets), targets.mean(axis=0))]


def fit_neural(X: Array, targets: Array, width: int, penalty: float, seed: int) -> list[Layer]:
    """One hidden layer of `width` sigmoid units on squared error, as in the authors' code."""
    from sklearn.neural_network import MLPRegressor

    network = MLPRegressor(
        hidden_layer_sizes=(width,),
        activation="logistic",
        solver="lbfgs",
        alpha=penalty,
        max_iter=NETWORK_ITERATIONS,
        random_state=seed,
    )
    network.fit(X, targets if targets.shape[1] > 1 else targets.ravel())
    return list(zip(network.coefs_, network.intercepts_, strict=True))


REGRESSORS = {"linear": fit_linear, "neural": fit_neural}


@saved("pcid-recipe")
@dataclass(frozen=True)
class Recipe:
    """How each level's decoder is made. `PCIDAgent` explains the fields."""

    regressor: str
    penalty: float
    n_states: int
    min_cluster_size: int
    whiten: bool

    def fit(self, X: Array, targets: Array, rng: np.random.Generator) -> LevelDecoder:
        """A decoder for observations X [n, features], given the one-hots [n, pairs] of what led to each."""
        from sklearn.exceptions import ConvergenceWarning

        most = min(self.n_states, len(X) // self.min_cluster_size)
        if most < 2 or not np.ptp(X, axis=0).any() or not np.ptp(targets, axis=0).any():
            return LevelDecoder.single()
        seed = int(rng.integers(2**31))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # too few distinct points just lowers k
            layers = self._regress(X, targets, seed)
            if self.whiten:
                layers = _then(layers, _whitening(forward(layers, X), self.n_states - 1))
            centres = self._centres(forward(layers, X), most, seed)
        return LevelDecoder(_then(layers, (centres.T, -(centres**2).sum(axis=1) / 2)))

    def _regress(self, X: Array, targets: Array, seed: int) -> list[Layer]:
        mean = X.mean(axis=0)
        scale = (X - mean).std()  # one for all columns, so that those of pure noise stay small
        fit = REGRESSORS[self.regressor]
        (weights, biases), *rest = fit((X - mean) / scale, targets, self.n_states, self.penalty, seed)
        return [(weights / scale, biases - mean @ weights / scale), *rest]

    def _centres(self, predictions: Array, most: int, seed: int) -> Array:
        from sklearn.cluster import KMeans

        for k in range(most, 1, -1):
            kmeans = KMeans(k, n_init=KMEANS_STARTS, random_state=seed).fit(predictions)
            if np.bincount(kmeans.labels_, minlength=k).min() >= self.min_cluster_size:
                return kmeans.cluster_centers_
        return predictions[:1]


def _whitening(predictions: Array, n_directions: int) -> Layer:
    """The map to the leading principal directions, each scaled to the same spread."""
    mean = predictions.mean(axis=0)
    _, sizes, directions = np.linalg.svd(predictions - mean, full_matrices=False)
    weights = (directions.T / np.maximum(sizes, ROUNDING * np.linalg.norm(predictions)))[:, :n_directions]
    return weights, -mean @ weights


def _then(layers: list[Layer], affine: Layer) -> list[Layer]:
    """The layers followed by an affine map, which is folded into the last."""
    (weights, biases), (matrix, shift) = layers[-1], affine
    return [*layers[:-1], (weights @ matrix, biases @ matrix + shift)]
