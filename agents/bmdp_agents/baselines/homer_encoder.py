"""HOMER's contrastive classifier, whose bottleneck gives the abstract states."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from bmdp_agents.baselines.samples import Steps
from bmdp_agents.neural.arrays import Affine, Scaling
from bmdp_agents.neural.settings import Schedule
from bmdp_agents.neural.training import Network, fit, random_layers, tensor


def contrastive_loss(chances: Tensor, logits: Tensor) -> Tensor:
    """The log loss [copies] on real transitions and, with equal weight, on every swap of next observations.

    Args:
        chances: [copies, n, states] of each next observation's abstract state.
        logits: [copies, n, states] that a transition is real, if it ends in that abstract state.
    """
    real, swapped = chances * softplus(-logits), chances.mean(dim=1, keepdim=True) * softplus(logits)
    return (real + swapped).sum(dim=2).mean(dim=1) / 2


def fit_encoder(
    steps: Steps,
    n_actions: int,
    n_states: int,
    hidden: int,
    restarts: int,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Affine:
    """The scores [n_states] of the abstract states, linear in the observation that follows a step."""
    scaling = Scaling.fit(steps.following)
    before, after = (
        tensor(Scaling.fit(steps.observations)(steps.observations)),
        tensor(scaling(steps.following)),
    )
    actions, size = tensor(np.eye(n_actions)[steps.actions]), before.shape[1]
    width = n_states + 1  # the authors' 3 beside 2: states that are reached alike may still lead apart
    encoder = Network(random_layers([size, n_states], rng, restarts))
    summary = Network(random_layers([size, width], rng, restarts))
    classifier = Network(random_layers([width + n_actions, hidden, n_states], rng, restarts))

    def losses(batch: Tensor) -> Tensor:
        context = torch.cat([summary(before[batch]), actions[batch].expand(restarts, -1, -1)], dim=2)
        return contrastive_loss(encoder(after[batch]).softmax(dim=2), classifier(context))

    parameters = encoder.parameters + summary.parameters + classifier.parameters
    best, (layer,) = fit(parameters, losses, len(steps), schedule, rng).argmin(), encoder.layers()
    return scaling.then(Affine(layer.weights[best], layer.bias[best, 0]))
