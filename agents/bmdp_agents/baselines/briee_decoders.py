"""BRIEE's representation learning: a game between decoders and test functions, on all levels side by side."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bmdp_agents.baselines.briee_values import Game
from bmdp_agents.baselines.samples import Steps
from bmdp_agents.neural.arrays import Affine, Scaling
from bmdp_agents.neural.training import Network, array, descend, random_layers, tensor

RIDGE = 0.01  # the authors' λ for representation learning
MOMENTUM = 0.9
JUDGED = 2048  # steps a level on which a fresh decoder is compared with the last


class Batch(NamedTuple):
    before: Tensor  # [levels, features, n]
    actions: Tensor  # [levels, actions, n] one-hot
    after: Tensor  # [levels, n, features]


class Buffers:
    """The scaled steps of all levels, from which each draws a batch of the same size."""

    def __init__(self, levels: list[Steps], n_actions: int, rng: np.random.Generator) -> None:
        self.scalings = [Scaling.fit(steps.observations) for steps in levels]
        before = [scaling(steps.observations) for scaling, steps in zip(self.scalings, levels, strict=True)]
        after = [Scaling.fit(steps.following)(steps.following) for steps in levels]
        actions = [np.eye(n_actions)[steps.actions] for steps in levels]
        self.columns = [tensor(np.concatenate(column)) for column in (before, actions, after)]
        self.ends = np.cumsum([0, *map(len, levels)])[:, None]
        self.rng = rng

    def draw(self, n: int) -> Batch:
        """n steps of each level, or as many as the fullest level has."""
        sizes = np.diff(self.ends, axis=0)
        n = min(n, sizes.max())
        spaced = (np.arange(n) + self.rng.random((len(sizes), n))) / n  # one from each n-th of the buffer
        chosen = tensor((self.ends[:-1] + (spaced * sizes).astype(np.int64)).ravel())
        before, actions, after = (each.index_select(0, chosen).unflatten(0, (-1, n)) for each in self.columns)
        return Batch(before.mT, actions.mT.contiguous(), after)


def residuals(decoder: Network, batch: Batch, targets: Tensor) -> Tensor:
    """What ridge regression on one-hot(action) ⊗ state leaves of `targets` [levels, tests, n].

    As in the authors' code, gradients do not pass through the regression's weights.
    """
    chances = (decoder.weights[0].mT @ batch.before + decoder.biases[0].mT).softmax(dim=1)
    with torch.no_grad():
        features = (batch.actions[:, :, None] * chances[:, None]).flatten(1, 2)
        n_states, n_tests = chances.shape[1], targets.shape[1]
        moments = (features @ torch.cat([chances, targets], dim=1).mT).unflatten(1, (-1, n_states))
        covariances = moments[..., :n_states] + RIDGE * torch.eye(
            n_states, device=moments.device
        )  # one per action
        weights = torch.linalg.solve(covariances, moments[..., n_states:])
        slopes = (weights.flatten(2).mT @ batch.actions).unflatten(1, (n_states, n_tests))
    return targets - (chances[:, :, None] * slopes).sum(dim=1)


def error(decoder: Network, batch: Batch, targets: Tensor) -> Tensor:
    """The mean squared residual [levels]."""
    return residuals(decoder, batch, targets).square().mean(dim=(1, 2))


def fit_decoders(
    levels: dict[int, Steps], last: dict[int, Affine], n_actions: int, game: Game, rng: np.random.Generator
) -> dict[int, Affine]:
    """Each level's decoder: a fresh one, unless its `last` predicts the new test functions better."""
    buffers = Buffers(list(levels.values()), n_actions, rng)
    size = buffers.columns[0].shape[1]
    decoder, tests = Network(random_layers([size, game.n_states], rng, len(levels))), []
    optimiser = _optimiser(decoder.parameters, game)
    for _ in range(game.rounds):
        tests.append(
            Network(random_layers([size, game.hidden, game.hidden, 1], rng, len(levels)), torch.tanh)
        )
        if len(tests) > 1:
            _sharpen(tests[-1], decoder, buffers, game)
        for _ in range(game.updates):
            batch = buffers.draw(game.batch_size)
            descend(optimiser, error(decoder, batch, _outputs(tests, batch)).sum())
    (fresh,), (earlier,) = decoder.layers(), decoder.layers()
    for index, (level, scaling) in enumerate(zip(levels, buffers.scalings, strict=True)):
        if level in last:
            layer = scaling.absorbed(last[level])
            earlier.weights[index], earlier.bias[index] = layer.weights, layer.bias
    batch = buffers.draw(JUDGED)
    targets = _outputs(tests, batch)
    stays = array(error(Network([earlier]), batch, targets) < error(decoder, batch, targets))
    chosen = [earlier if stay else fresh for stay in stays]
    return {
        level: scaling.then(Affine(layer.weights[index], layer.bias[index, 0]))
        for index, (level, scaling, layer) in enumerate(zip(levels, buffers.scalings, chosen, strict=True))
    }


def _sharpen(test: Network, decoder: Network, buffers: Buffers, game: Game) -> None:
    """Train a test function, with a rival decoder, so that the rival predicts it better than `decoder`."""
    rival = Network(decoder.layers())
    optimiser = _optimiser(test.parameters + rival.parameters, game)
    for _ in range(game.updates):
        batch = buffers.draw(game.batch_size)
        targets = test(batch.after).tanh().mT
        descend(optimiser, (error(rival, batch, targets) - error(decoder, batch, targets)).sum())


def _optimiser(parameters: list[Tensor], game: Game) -> torch.optim.SGD:
    """Not Adam: where there is only noise to fit, a decoder must stay soft, or new states get no bonus."""
    return torch.optim.SGD(parameters, game.learning_rate, MOMENTUM, fused=True)


def _outputs(tests: list[Network], batch: Batch) -> Tensor:
    with torch.no_grad():
        return torch.cat([test(batch.after).tanh().mT for test in tests], dim=1)
