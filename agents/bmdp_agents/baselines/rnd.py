"""PPO with a random-network-distillation bonus (Burda et al. 2019), on a single value head."""

from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.arguments import finite_number
from bmdp_agents.baselines.deep import DeepAgent, arrivals  # first: it says what to install

# isort: split
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.running_mean_std import RunningMeanStd

WIDTH = 64  # as PPO's own networks
PREDICTOR_LEARNING_RATE = 1e-3
INPUT_CLIP = 5.0  # standard deviations, as in the paper


class RNDAgent(DeepAgent):
    """Adds to each reward `bonus` times how badly one network predicts a fixed random one on what came next.

    As in Burda et al. 2019, "Exploration by Random Network Distillation", inputs are standardised, and the
    error is divided by the spread of its discounted sums.

    Args:
        env: As for `DeepAgent`, like `seed` and `settings`.
        bonus: The weight of the error.
    """

    def __init__(self, env: gym.Env[Any, Any], *, bonus: float = 0.5, seed: int = 0, **settings: Any) -> None:
        bonus = finite_number("bonus", bonus)
        super().__init__(env, "PPO", seed=seed, **settings)
        with self._own_globals():
            self.novelty = Novelty(gym.spaces.flatdim(self.model.observation_space), bonus, self.device)
        self._callbacks.append(self.novelty)


class Novelty(BaseCallback):
    """Adds the bonus to each finished rollout, then trains the predictor on it."""

    model: Any

    def __init__(self, n_inputs: int, bonus: float, device: str) -> None:
        super().__init__()
        self.bonus, self.device = bonus, device
        self.target = _network(n_inputs, hidden_layers=1).to(device).requires_grad_(False)
        self.predictor = _network(n_inputs, hidden_layers=2).to(device)
        self.optimiser = torch.optim.Adam(self.predictor.parameters(), PREDICTOR_LEARNING_RATE)
        self.input_moments, self.sum_moments = RunningMeanStd(shape=(n_inputs,)), RunningMeanStd()
        self.discounted_sum: Any = 0.0  # of each copy
        self.arrivals: list[Any] = []

    def errors(self, observations: Any) -> torch.Tensor:
        """The squared prediction errors [n] on the network's inputs [n, features]."""
        scaled = (observations - self.input_moments.mean) / np.sqrt(self.input_moments.var + 1e-8)
        inputs = torch.as_tensor(
            scaled.clip(-INPUT_CLIP, INPUT_CLIP), dtype=torch.float32, device=self.device
        )
        return (self.predictor(inputs) - self.target(inputs)).square().mean(dim=1)

    def _on_rollout_start(self) -> None:
        self.arrivals = []

    def _on_step(self) -> bool:
        self.arrivals.extend(arrivals(self.locals))
        return True

    def _on_rollout_end(self) -> None:
        reached, buffer = np.array(self.arrivals), self.model.rollout_buffer
        self.input_moments.update(reached)
        errors, sums = self.errors(reached).detach().cpu().numpy().reshape(buffer.rewards.shape), []
        for error in errors:
            self.discounted_sum = self.model.gamma * self.discounted_sum + error
            sums.append(self.discounted_sum)
        self.sum_moments.update(np.ravel(sums))
        buffer.rewards += self.bonus * errors / np.sqrt(self.sum_moments.var + 1e-8)
        buffer.compute_returns_and_advantage(self.locals["values"], self.locals["dones"])
        for _ in range(self.model.n_epochs):
            for rows in torch.randperm(len(reached)).split(self.model.batch_size):
                self.optimiser.zero_grad()
                self.errors(reached[rows.numpy()]).mean().backward()
                self.optimiser.step()


def _network(n_inputs: int, hidden_layers: int) -> torch.nn.Sequential:
    layers: list[torch.nn.Module] = [torch.nn.Linear(n_inputs, WIDTH)]
    for _ in range(hidden_layers):
        layers += [torch.nn.ReLU(), torch.nn.Linear(WIDTH, WIDTH)]
    return torch.nn.Sequential(*layers)
