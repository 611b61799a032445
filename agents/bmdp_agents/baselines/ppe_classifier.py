"""PPE's classifier, which tells from an observation the path that led to it."""

import numpy as np
import torch
from torch import Tensor

from bmdp_agents.neural.arrays import Scaling
from bmdp_agents.neural.settings import Schedule
from bmdp_agents.neural.training import Network, array, fit, random_layers, tensor
from bmdp_agents.protocols import Array


def path_chances(
    observations: Array, paths: Array, hidden: int, schedule: Schedule, rng: np.random.Generator
) -> Array:
    """The predicted chances [n, paths] for `observations` [n, features], after training on their `paths`."""
    rows, labels = tensor(Scaling.fit(observations)(observations)), tensor(paths)
    network = Network(random_layers([rows.shape[1], hidden, hidden, paths.max() + 1], rng, copies=1))

    def losses(batch: Tensor) -> Tensor:
        return torch.nn.functional.cross_entropy(network(rows[batch])[0], labels[batch])[None]

    fit(network.parameters, losses, len(rows), schedule, rng)
    return array(network(rows)[0].softmax(dim=1))
