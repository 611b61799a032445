"""A floor for any decoder: an agent that trains on true states, and must decode only when it is judged."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.benchmark.catalogue.classifiers import Classifier, best_fitter, discriminant
from bmdp_agents.diagnostics.states import show_true_states
from bmdp_agents.experience.observations import ObservationReader
from bmdp_agents.protocols import Array
from bmdp_agents.tabular import TabularAgent

MOST_EACH = 500  # examples of a state
MOST_NUMBERS = 2**25  # in all examples, past which each state keeps only its first
RECHOOSE_GROWTH = 1.5  # choosing the classifier costs several fits, so it waits for so many more examples


class ToldAgent:
    """The skyline's learner, behind a classifier fitted to the observations and true states of its training.

    Args:
        env: gives `info["latent_state"]`.
        seed: seeds the learner.
    """

    def __init__(self, env: gym.Env[Any, Any], *, seed: int | None = None) -> None:
        self._reader = ObservationReader(env.observation_space)
        self._examples: dict[int, list[Array]] = defaultdict(list)
        self._count = self._fitted_at = self._chosen_at = 0
        self._fit: Callable[[Array, Array], Classifier] = discriminant
        states = show_true_states(gym.wrappers.TransformObservation(env, self._note_observation, None))
        self._skyline = TabularAgent(
            gym.wrappers.TransformObservation(states, self._note_state, None), seed=seed
        )

    @property
    def n_states(self) -> int:
        return len(self._examples)

    def learn(self, total_timesteps: int | None = None, *, episodes: int | None = None) -> "ToldAgent":
        self._skyline.learn(total_timesteps, episodes=episodes)
        return self

    def decode(self, observations: Any, level: Any = 0) -> Any:
        """The likeliest true state of one observation, or of each of a batch."""
        rows, batched = self._reader.read_many(observations)
        if self._fitted_at < self._count:
            self._refit()
        states = np.zeros(len(rows), int)
        if self._count:
            states = self._states[self._classifier(rows[:, self._columns].astype(np.float32)).argmax(axis=1)]
        return states if batched else states[0]

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        masks = {} if action_masks is None else {"action_masks": action_masks}
        return self._skyline.predict(self.decode(observation), state, episode_start, deterministic, **masks)

    def _note_observation(self, observation: Any) -> Any:
        self._observation = observation
        return observation

    def _note_state(self, state: Any) -> Any:
        kept = self._examples[int(state)]
        if not kept or (len(kept) < MOST_EACH and self._count * len(kept[0]) < MOST_NUMBERS):
            kept.append(np.array(self._reader.read(self._observation)))
            self._count += 1
        return state

    def _refit(self) -> None:
        groups = list(self._examples.values())
        rows = np.array([row for group in groups for row in group], np.float32)
        self._columns = np.flatnonzero(np.ptp(rows, axis=0)) if np.ptp(rows, axis=0).any() else [0]
        rows = rows[:, self._columns]
        classes = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        if self._count >= RECHOOSE_GROWTH * self._chosen_at:
            self._fit, self._chosen_at = best_fitter(rows, classes), self._count
        self._states, self._classifier = np.array(list(self._examples)), self._fit(rows, classes)
        self._fitted_at = self._count
