"""Trains a multi-step inverse model: first through noise, then through codes and with a forward model."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from bmdp_agents.decoders.inverse.model import Model, Settings, place_codes
from bmdp_agents.neural.arrays import Affine, Scaling
from bmdp_agents.neural.training import Network, adam, array, descend, random_layers, tensor
from bmdp_agents.protocols import NONE, Array, Experience

LATENT = 16  # dimensions before rounding
WIDTH = 128  # of the predictors' hidden layers
ONE_STEP_SHARE = 0.2  # of a first fit: neighbouring observations give the clearest signal to start from
NOISY_SHARE = 0.75  # of each fit; the rest is through the codes
PLACED_ON = 8192  # observations, drawn at random


def train(
    experience: Experience, last: Model | None, settings: Settings, updates: int, rng: np.random.Generator
) -> Model:
    """The model after so many updates, from `last` if there is one."""
    trainer = _Trainer(experience, last, settings, rng)
    optimiser = adam([each for network in trainer.networks for each in network.parameters], 0.0)
    codes = None
    for update in range(updates):
        done = update / updates
        rate = optimiser.param_groups[0]["lr"] = settings.learning_rate * min(1, 2 * (1 - done))
        if codes is None and done >= NOISY_SHARE:
            codes = tensor(trainer.codes())
        reach = 1 if last is None and done < ONE_STEP_SHARE else settings.max_steps
        descend(optimiser, trainer.loss(reach, codes))
        shrink_rows(trainer.encoder.weights[0], rate * settings.sparsity * trainer.spreads)
    return trainer.model()


def later_rows(successors: Array, starts: Array, steps: Array) -> tuple[Array, Array]:
    """The rows that come `steps` after `starts`, or as far as the record goes, and how far that is."""
    rows, gone = starts, np.zeros_like(steps)
    for _ in range(steps.max()):
        moving = (gone < steps) & (successors[rows] != NONE)
        rows, gone = np.where(moving, successors[rows], rows), gone + moving
    return rows, gone


def even_actions(labels: Array, actions: Array) -> Array:
    """Weights [n] under which a label's actions are equally likely, and the label keeps its share.

    Otherwise a policy that acts on the labels would teach the model to keep them, right or wrong.
    """
    cells = np.unique(labels, return_inverse=True)[1]
    counts = np.zeros((cells.max() + 1, actions.max() + 1))
    np.add.at(counts, (cells, actions), 1)
    return (counts.sum(axis=1) / (counts > 0).sum(axis=1))[cells] / counts[cells, actions]


def shrink_rows(weights: Tensor, amount: Tensor) -> None:
    """The group lasso's proximal step: each row's root mean square falls by `amount`, at most to 0."""
    with torch.no_grad():
        sizes = weights.square().mean(dim=1, keepdim=True).sqrt()
        weights *= torch.where(sizes > amount, 1 - amount / sizes, 0)


class _Trainer:
    def __init__(
        self, experience: Experience, last: Model | None, settings: Settings, rng: np.random.Generator
    ) -> None:
        self.experience, self.settings, self.rng = experience, settings, rng
        observations = experience.observations
        self.varying = observations.min(axis=0) < observations.max(axis=0)
        self.scaling = Scaling.fit(observations)
        self.rows = tensor(self.scaling(observations).compress(self.varying, axis=1))
        self.spreads = self.rows.square().mean(dim=0).sqrt()[:, None]  # a rare input pays less of the lasso
        self.starts = np.flatnonzero(experience.successors != NONE)
        self.n_actions = int(experience.actions.max()) + 1
        self.shares = np.cumsum(even_actions(experience.labels[self.starts], experience.actions[self.starts]))
        hidden = [settings.hidden] if settings.hidden else []
        encoder = random_layers([observations.shape[1], *hidden, LATENT], rng)
        inverse = random_layers([2 * LATENT + settings.max_steps, WIDTH, WIDTH, self.n_actions], rng)
        forward = random_layers([LATENT + self.n_actions, WIDTH, LATENT], rng)
        if last is not None:
            encoder = [self.scaling.absorbed(last.encoder[0]), *last.encoder[1:]]
            if len(last.inverse_model[-1].bias) == self.n_actions:  # else a new action has come up
                inverse, forward = last.inverse_model, last.forward_model
        encoder[0] = Affine(encoder[0].weights[self.varying], encoder[0].bias)
        self.networks = [Network(layers) for layers in (encoder, inverse, forward)]
        self.encoder, self.inverse, self.forward = self.networks

    def loss(self, reach: int, codes: Tensor | None) -> Tensor:
        settings, successors = self.settings, self.experience.successors
        size = min(settings.batch_size, len(self.starts))
        first = self.starts[self.shares.searchsorted(self.rng.random(size) * self.shares[-1])]
        later, steps = later_rows(successors, first, self.rng.integers(1, reach + 1, len(first)))
        actions = tensor(self.experience.actions[first].astype(np.int64))
        points = self._encoded(np.concatenate([first, later]))
        loss = settings.bottleneck * points.square().sum(dim=1).mean() / 2
        if codes is not None:  # gradients pass straight through the rounding
            points = points + (codes[torch.cdist(points, codes).argmin(dim=1)] - points).detach()
        here, there = ((points + tensor(self.rng.standard_normal(points.shape))) / LATENT**0.5).chunk(2)
        gaps = one_hot(tensor(steps - 1), settings.max_steps)
        loss = loss + cross_entropy(self.inverse(torch.cat([here, there, gaps], dim=1)), actions)
        if codes is None or not settings.forward_weight:
            return loss
        following = torch.cdist(self._encoded(successors[first]).detach(), codes).argmin(dim=1)
        expected = self.forward(torch.cat([here, one_hot(actions, self.n_actions)], dim=1))
        closeness = expected @ codes.T - codes.square().sum(dim=1) / 2
        return loss + settings.forward_weight * cross_entropy(closeness, following)

    def codes(self) -> Array:
        points = self._encoded(self.rng.permutation(len(self.rows))[:PLACED_ON])
        return place_codes(array(points), self.settings.max_codes)

    def model(self) -> Model:
        first, *rest = self.encoder.layers()
        weights = np.zeros((len(self.varying), len(first.bias)))
        weights[self.varying] = first.weights
        encoder = [self.scaling.then(Affine(weights, first.bias)), *rest]
        return Model(encoder, self.codes(), self.inverse.layers(), self.forward.layers())

    def _encoded(self, rows: Array) -> Tensor:
        return self.encoder(self.rows.index_select(0, tensor(rows)))
