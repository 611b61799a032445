"""Records the episodes of a fixed policy, and turns recorded ones into what an agent learns from."""

import copy
import inspect
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.arguments import flag, optional_number, whole_number
from bmdp_agents.experience.actions import Actions
from bmdp_agents.experience.batches import as_batch, map_parts
from bmdp_agents.experience.recording import SEGMENT_STEPS
from bmdp_agents.experience.task_record import record_of
from bmdp_agents.experience.trajectories import Trajectories, naming_episode
from bmdp_agents.protocols import Array, Trajectory
from bmdp_agents.running.collector import MAX_EPISODE_STEPS
from bmdp_agents.running.envs import EnvShape, as_env, is_vector, mask_method
from bmdp_agents.running.vector import MASK_KEY

MAX_ACTIONS = 2**16  # of logged data, where one stray number would set the size of every table

Chooser = Callable[[Any, bool, Array | None], Any]  # (observation, whether it is the first, mask) -> action


def collect(
    env: Any, policy: Any = None, *, episodes: int, seed: int | None = None, action_masks: bool = True
) -> Trajectories:
    """Play episodes and record them, with the environment's spaces, horizon, id and arguments.

    Args:
        env: A single Gymnasium environment, or an id.
        policy: Something with Stable-Baselines3's `predict`, or a function from an observation to an action.
            None plays uniformly at random.
        episodes: How many to play.
        seed: Seeds the environment and the random actions.
        action_masks: Whether the environment's masks bind random play, and go to a `predict` that takes them.

    Raises:
        TypeError: If `env` is a vector environment, or `policy` is no policy.
        ValueError: If a space is not supported, or the environment gives an invalid step.
        RuntimeError: If an episode has not ended after 100,000 steps.
    """
    recorder = Recorder(env, policy, seed, action_masks)
    recorder.play(whole_number("episodes", episodes, least=1))
    return recorder.trajectories()


class Recorder:
    """`collect` in parts, for a caller that wants the finished episodes even if playing is interrupted."""

    def __init__(self, env: Any, policy: Any, seed: int | None, action_masks: bool = True) -> None:
        self.env = env = as_env(env)
        if is_vector(env):
            raise TypeError(
                "collect plays a single environment, not a vector environment: pass gym.make(...)"
            )
        self.shape, self.task = EnvShape(env, "auto"), record_of(env)
        self.heeds_masks, self.ask_mask = flag("action_masks", action_masks), mask_method(env)
        self.seed, action_seed = (
            np.random.SeedSequence(optional_number("seed", seed)).generate_state(2).tolist()
        )
        self.choose = _chooser(policy, env.action_space, action_seed)
        self.played: list[tuple[Any, Any, Any, bool]] = []

    def play(self, episodes: int) -> None:
        """Play until there are so many."""
        for index in range(len(self.played), episodes):
            with naming_episode(index):
                self.played.append(self._episode(None if index else self.seed))

    def trajectories(self) -> Trajectories:
        """The episodes that have ended."""
        return Trajectories(
            *zip(*self.played, strict=True),
            horizon=self.shape.horizon,
            observation_space=self.env.observation_space,
            action_space=self.env.action_space,
            task=self.task,
        )

    def _episode(self, seed: int | None) -> tuple[Any, Any, Any, bool]:
        observation, info = self.env.reset(seed=seed)
        observations, rewards = [copy.deepcopy(observation)], []  # it may reuse its buffer
        actions: list[Any] = []
        while len(actions) < MAX_EPISODE_STEPS:
            action = self.choose(observation, not actions, self._mask(info) if self.heeds_masks else None)
            observation, reward, terminated, truncated, info = self.env.step(action)
            observations.append(copy.deepcopy(observation))
            actions.append(copy.copy(action))
            rewards.append(reward)
            if terminated or truncated or len(actions) == self.shape.horizon:
                return as_batch(observations, self.env.observation_space), actions, rewards, bool(terminated)
        raise RuntimeError(
            f"An episode has not ended after {MAX_EPISODE_STEPS:,} steps. Wrap the environment in TimeLimit."
        )

    def _mask(self, info: Any) -> Array | None:
        return self.shape.actions.mask(self.ask_mask() if self.ask_mask else (info or {}).get(MASK_KEY))


def _chooser(policy: Any, space: gym.Space, seed: int) -> Chooser:
    if policy is None:
        actions, space = Actions.of(space), copy.deepcopy(space)  # the environment's generator is left alone
        space.seed(seed)

        def uniform(observation: Any, first: bool, mask: Array | None) -> Any:
            action = space.sample()
            while mask is not None and not mask[actions.index(action)]:
                action = space.sample()
            return action

        return uniform
    if hasattr(policy, "predict"):
        state, takes_masks = None, "action_masks" in inspect.signature(policy.predict).parameters

        def predicted(observation: Any, first: bool, mask: Array | None) -> Any:
            nonlocal state
            masks = {"action_masks": mask} if takes_masks and mask is not None else {}
            action, state = policy.predict(observation, state=state, episode_start=np.array([first]), **masks)
            return np.asarray(action)[()]

        return predicted
    if not callable(policy):
        raise TypeError(f"policy must have predict, or be a function of an observation, not {policy!r:.80}")
    return lambda observation, *_: policy(observation)


class LoggedTask(gym.Env):
    """Stands in for the environment of logged data while an agent is built. It cannot be played."""

    def __init__(self, data: Trajectories) -> None:
        if isinstance(data.action_space, gym.spaces.Discrete) and data.action_space.n > MAX_ACTIONS:
            largest = [abs(actions).max(initial=0) for actions in data.actions]
            raise ValueError(
                f"The data's action space has {data.action_space.n:,} actions, and the limit is "
                f"{MAX_ACTIONS:,}. Number them from 0: episode {np.argmax(largest)} holds {max(largest):,}."
            )
        self.observation_space, self.action_space = data.observation_space, data.action_space
        self.horizon, self.task_record = data.horizon, data.task


def replay(data: Trajectories, shape: EnvShape) -> Iterator[Trajectory]:
    """Logged episodes as an agent would have met them: whole or, with no horizon, in segments.

    Raises:
        ValueError: If an episode does not fit the spaces or the horizon.
    """
    length = shape.horizon or SEGMENT_STEPS
    for index, taken in enumerate(data.actions):
        steps = len(taken)
        if not steps:
            continue
        with naming_episode(index):
            if shape.horizon and steps > shape.horizon:
                raise ValueError(f"it has {steps} steps, but the horizon is {shape.horizon}")
            actions = shape.actions.indices(taken)
            rewards = np.zeros(steps) if data.rewards is None else data.rewards[index]
            ends = bool(data.terminated[index]) or steps == shape.horizon
            for start in range(0, steps, length):
                stop = min(start + length, steps)
                batch = map_parts(itemgetter(slice(start, stop + 1)), data.observations[index])
                rows, batched = shape.reader.read_many(batch, logged=True)
                if not batched:
                    raise ValueError("its observations lack an axis of their space")
                yield Trajectory(
                    rows, actions[start:stop], rewards[start:stop], ends and stop == steps, start=start
                )
