"""A deep agent on decoded states, as a user gets one by adding `VecDecodeObservation` to a script."""

from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.baselines.deep import DeepAgent  # first: it says what to install if that is missing

# isort: split
from stable_baselines3.common.vec_env import DummyVecEnv

from bmdp_agents.arguments import flag
from bmdp_agents.protocols import Array, Experience
from bmdp_agents.running.codebook import LABEL
from bmdp_agents.sb3 import LabelFirstExtractor, VecDecodeObservation


class DecodedAgent(DeepAgent):
    """The network sees labels, and is paid a count bonus on them. A label is that of one observation alone.

    Args:
        env: As for `DeepAgent`, like `algorithm`, `seed` and `settings`.
        bonus, bonus_counts, decoder, max_states: As for `VecDecodeObservation`.
        both: Whether the network sees the observation too.
        levels: False gives a state one label at all levels, as the wrapper's `horizon=None` does.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        algorithm: str = "PPO",
        *,
        bonus: float = 1.0,
        bonus_counts: str = "run",
        both: bool = False,
        levels: bool = True,
        decoder: Any = "auto",
        max_states: int | None = None,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        self._options = {"decoder": decoder, "max_states": max_states, "seed": seed}
        self._options |= {"bonus": bonus, "bonus_counts": bonus_counts}
        self._options["horizon"] = "auto" if flag("levels", levels) else None
        self._both = flag("both", both)
        if both:
            settings.setdefault("policy_kwargs", {"features_extractor_class": LabelFirstExtractor})
        super().__init__(env, algorithm, seed=seed, **settings)

    def decode(self, observations: Any, level: Any = 0) -> Any:
        """The label of one observation, or of each in a batch."""
        return self.wrapper.decode(observations, level)

    def _viewed(self, envs: list[gym.Env[Any, Any]], only_discrete: bool, policy: Any) -> tuple[Any, str]:
        vector = DummyVecEnv([lambda env=env: env for env in envs])
        self.wrapper = VecDecodeObservation(
            vector,
            keep_observation=self._both and "both",
            memory=self._options["decoder"] == "auto",
            **self._options,
        )
        return self.wrapper, "MultiInput" if self._both else "Mlp"

    def _inputs(self, observations: Any, levels: Any) -> tuple[Any, bool]:
        labels = self.decode(observations, np.minimum(levels, self.horizon or 0))
        parts = observations if isinstance(observations, dict) else {"observation": observations}
        if not (batched := bool(np.ndim(labels))):
            labels, parts = labels[None], {key: np.asarray(part)[None] for key, part in parts.items()}
        return (parts | {LABEL: labels} if self._both else labels), batched


class TrueStates:
    """The decoder of a `Discrete` observation, which arrives as a one-hot."""

    def refit(self, experience: Experience, rng: np.random.Generator) -> None:
        pass

    def decode(self, observations: Array, levels: Array) -> Array:
        return observations.argmax(axis=1)


def on_true_states(
    env: gym.Env[Any, Any],
    *,
    bonus: float = 1.0,
    bonus_counts: str = "run",
    max_states: int | None = None,
    seed: int = 0,
    **settings: Any,
) -> DecodedAgent:
    """The same PPO and bonus, with nothing to decode."""
    settings |= {"bonus": bonus, "bonus_counts": bonus_counts, "max_states": max_states}
    return DecodedAgent(env, decoder=TrueStates(), seed=seed, **settings)
