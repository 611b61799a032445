"""Networks in torch. All chance comes from a NumPy generator, so torch's global state is never touched."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from bmdp_agents.neural import DEVICE
from bmdp_agents.neural.arrays import LEAK, Affine
from bmdp_agents.neural.settings import Schedule
from bmdp_agents.protocols import Array

HELD_OUT = 0.2  # the share of the data that decides when to stop, as in HOMER's and PPE's code

rectifier = partial(torch.nn.functional.leaky_relu, negative_slope=LEAK)


def tensor(values: Array) -> Tensor:
    """On the device, as int64 if the values are integers and else as float32."""
    dtype = np.int64 if values.dtype.kind == "i" else np.float32
    return torch.as_tensor(np.ascontiguousarray(values, dtype), device=DEVICE.get())


def array(values: Tensor) -> Array:
    return values.detach().cpu().numpy().copy()


def random_layers(sizes: Sequence[int], rng: np.random.Generator, copies: int | None = None) -> list[Affine]:
    """Layers between these widths, drawn as torch draws them. With `copies`, that many side by side."""
    stacked = () if copies is None else (copies,)
    return [
        Affine(
            rng.uniform(-1, 1, (*stacked, inputs, outputs)) / np.sqrt(inputs),
            np.zeros((*stacked, 1, outputs) if stacked else outputs),
        )
        for inputs, outputs in pairwise(sizes)
    ]


class Network:
    """Trainable layers. Stacked copies map [n, inputs] or [copies, n, inputs] to [copies, n, outputs]."""

    def __init__(self, layers: list[Affine], activation: Callable[[Tensor], Tensor] = rectifier) -> None:
        self.weights = [tensor(layer.weights).clone().requires_grad_() for layer in layers]
        self.biases = [tensor(layer.bias).clone().requires_grad_() for layer in layers]
        self.parameters = self.weights + self.biases
        self.activation = activation

    def __call__(self, rows: Tensor) -> Tensor:
        for depth, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            rows = (self.activation(rows) if depth else rows) @ weights + bias
        return rows

    def layers(self) -> list[Affine]:
        return [Affine(*map(array, pair)) for pair in zip(self.weights, self.biases, strict=True)]


def adam(parameters: Iterable[Tensor], learning_rate: float) -> torch.optim.Adam:
    return torch.optim.Adam(parameters, learning_rate, fused=True)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def fit(
    parameters: list[Tensor],
    losses: Callable[[Tensor], Tensor],
    n: int,
    schedule: Schedule,
    rng: np.random.Generator,
) -> Array:
    """Train copies side by side with Adam, and leave each as it was when its held-out loss was lowest.

    Args:
        parameters: Each has the copies along its first axis.
        losses: Gives each copy's mean loss [copies] on the examples with these indices.
        n: The number of examples. Under five, none is held out, and the training loss decides.

    Returns:
        Those lowest losses [copies].
    """
    order, n_held = rng.permutation(n), int(HELD_OUT * n)
    training, held = order[n_held:], tensor(order[:n_held] if n_held else order)
    optimiser, waited = adam(parameters, schedule.learning_rate), 0
    best = [parameter.detach().clone() for parameter in parameters]
    lowest = torch.full((len(parameters[0]),), torch.inf, device=DEVICE.get())
    for _ in range(schedule.epochs):
        for batch in tensor(rng.permutation(training)).tensor_split(-(-len(training) // schedule.batch_size)):
            descend(optimiser, losses(batch).sum())
        with torch.no_grad():
            now = losses(held)
            waited = 0 if now.min() < lowest.min() else waited + 1
            better = now < lowest
            lowest = torch.where(better, now, lowest)
            for kept, parameter in zip(best, parameters, strict=True):
                kept[better] = parameter[better]
        if waited >= schedule.patience:
            break
    with torch.no_grad():
        for kept, parameter in zip(best, parameters, strict=True):
            parameter.copy_(kept)
    return array(lowest)
