"""PPO with a count bonus on SimHash codes (Tang et al. 2017)."""

from collections import Counter
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.arguments import whole_number
from bmdp_agents.baselines.deep import BaseCallback, DeepAgent, arrivals
from bmdp_agents.running.bonus import CountBonus

MOST_BITS = 4_096


class SimHashAgent(DeepAgent):
    """Pays `DecodeObservation`'s bonus, on the signs of random projections of the network's input.

    Tang et al., "#Exploration: A Study of Count-Based Exploration for Deep Reinforcement Learning", 2017.

    Args:
        env: As for `DeepAgent`, like `seed` and `settings`.
        bonus: For the first arrival at a code.
        bits: The length of a code.
    """

    def __init__(
        self, env: gym.Env[Any, Any], *, bonus: float = 1.0, bits: int = 32, seed: int = 0, **settings: Any
    ) -> None:
        if (bits := whole_number("bits", bits, 1)) > MOST_BITS:
            raise ValueError(f"bits is limited to {MOST_BITS:,}, not {bits:,}")
        super().__init__(env, "PPO", seed=seed, **settings)
        shape = bits, gym.spaces.flatdim(self.model.observation_space)
        projection = np.random.default_rng(seed).standard_normal(shape, np.float32)
        self.hashing = Hashing(projection, CountBonus(bonus, centred=not self.horizon), self.horizon or 0)
        self._callbacks.append(self.hashing)


class Hashing(BaseCallback):
    """Adds the bonus to each step's rewards, before the rollout keeps them."""

    def __init__(self, projection: Any, bonus: CountBonus, horizon: int) -> None:
        super().__init__()
        self.projection, self.bonus, self.horizon = projection, bonus, horizon
        self.counts: Counter[bytes] = Counter()

    def _on_step(self) -> bool:
        codes = np.packbits(arrivals(self.locals) @ self.projection.T > 0, axis=1)
        for copy, (code, info) in enumerate(zip(map(bytes, codes), self.locals["infos"], strict=True)):
            self.bonus.centred |= "episode" in info and info["episode"]["l"] < self.horizon
            self.counts[code] += 1
            self.locals["rewards"][copy] += self.bonus.pay(self.counts[code], 1)
        return True
