"""A Gymnasium wrapper that turns rich observations into integer states, for any training loop."""

from collections import UserList
from typing import Any, SupportsFloat

import gymnasium as gym

from bmdp_agents.experience.recording import checked_reward
from bmdp_agents.running.callers import (
    ASYNC_WORKER,
    MONITOR_RESET,
    SUBPROC_RESET,
    SUBPROC_WORKER,
    SYNC_RESET,
    layers,
    running_call,
)
from bmdp_agents.running.codebook import LABEL
from bmdp_agents.running.labelling import Step
from bmdp_agents.wrapper_core import GYMNASIUM_FORM, SB3_FORM, SINGLE_FORM, DecodingWrapper

DISAGREEMENT = (
    "Each copy of this vector environment has a DecodeObservation with a decoder of its own, so one state "
    f"would get different labels. Leave the copies unwrapped, and wrap them all at once: in {SB3_FORM} for "
    f"Stable-Baselines3, or in {GYMNASIUM_FORM} for Gymnasium."
)


class DecodeObservation(DecodingWrapper, gym.Wrapper, gym.utils.RecordConstructorArgs):
    """A `DecodingWrapper` around one Gymnasium environment. It truncates an episode at the horizon."""

    _form = SINGLE_FORM
    _monitored: "_OwnRewards | None" = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Learn from any unfinished episode, and start another.

        Raises:
            RuntimeError: If this is one of a vector environment's copies, and their labels would differ.
        """
        self._require_agreement()
        self._labeller.abandon([0])
        self._follow_evaluation()
        monitor = running_call(MONITOR_RESET, "self")
        if monitor is not None and monitor.env is self:  # as Stable-Baselines3 puts one there, unasked
            monitor.rewards = self._monitored = _OwnRewards()
        observation, info = self.env.reset(seed=seed, options=options)
        self._labeller.start([0], self._codebook.shape.reader.read(observation)[None])
        label = self._labeller.labels.item()
        in_worker = not self._is_settled and running_call(SUBPROC_WORKER, "env") is not None
        return self._shown(observation, label), {**info, LABEL: _WorkersLabel(label) if in_worker else label}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Step the environment, and show the label. Raises `ResetNeeded` if no episode is running."""
        labeller, shape = self._labeller, self._codebook.shape
        if labeller.evaluating:
            self._follow_evaluation()
        if labeller.needs_reset or not labeller.running:
            raise gym.error.ResetNeeded("No episode is running: call reset() before step()")
        observation, reward, terminated, truncated, info = self.env.step(action)
        with labeller.stepping():
            step = Step(
                0, shape.actions.index(action), reward, shape.reader.read(observation), terminated, truncated
            )
            (bonus,), (ending,) = labeller.advance([step])
        label = labeller.labels.item()
        info = {**info, LABEL: label, "extrinsic_reward": reward}
        if self._monitored is not None:
            self._monitored.own = reward
        if bonus:
            reward = checked_reward(reward) + bonus
        if ending:
            truncated = truncated or ending.cut
        return self._shown(observation, label), reward, terminated, truncated, info

    def _wrap(self, env: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(
            self, _disable_deepcopy=True, frozen=self.frozen, codebook=self._given, **self._settings
        )
        gym.Wrapper.__init__(self, env)
        self.observation_space = self._shown_space(env.observation_space)

    @property
    def _is_settled(self) -> bool:
        """Whether it has labels that will not change, so that copies of it agree wherever they run."""
        return self.frozen and self.n_labels > 0

    def _require_agreement(self) -> None:
        vector = running_call(SYNC_RESET, "self")
        copies = [each for each in layers(vector) if isinstance(each, DecodeObservation)]
        if any(self._differs_from(each) for each in copies) or (
            not self._is_settled and running_call(ASYNC_WORKER, "index")
        ):
            raise RuntimeError(DISAGREEMENT)

    def _differs_from(self, other: "DecodeObservation") -> bool:
        mine, theirs = self._codebook, other._codebook
        return mine is not theirs and not (self._is_settled and other.frozen and mine.labels == theirs.labels)


class _WorkersLabel(int):
    """A label from a worker of `SubprocVecEnv`. Only the main process knows the number of copies, and can
    show the user an error, so the check runs there, when the label is unpickled."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (int(self),)


def _received(label: int) -> int:
    vector = running_call(SUBPROC_RESET, "self")
    if vector is not None and vector.num_envs > 1:
        raise RuntimeError(DISAGREEMENT)
    return label


class _OwnRewards(UserList[float]):
    """The rewards that a `Monitor` sums: it appends each with the bonus, and the task's own is kept."""

    own: Any = 0.0

    def append(self, _: float) -> None:
        super().append(checked_reward(self.own))
