"""The episode collector: plays an environment for whoever chooses actions and learns from trajectories."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from operator import index
from typing import Any

from bmdp_agents.experience.recording import Ending, Recording
from bmdp_agents.protocols import Trajectory
from bmdp_agents.running.envs import EnvShape, mask_method
from bmdp_agents.running.interrupts import DeferredInterrupt
from bmdp_agents.running.use_watch import UseWatch
from bmdp_agents.schema import saved

MAX_EPISODE_STEPS = 100_000  # where learn(episodes=) gives up on an episode that does not end
RECENT_EPISODES = 100  # the window of the mean return in logs, as in Stable-Baselines3

# Takes the observations, actions, rewards, ends and infos of one step, as a Stable-Baselines3 `VecEnv` gives
# them. False stops learning.
StepListener = Callable[[Any, Any, Any, Any, Any], bool]


@dataclass(frozen=True)
class Player:
    """Whom episodes are collected for. `copy` is the index in a vector environment, and else 0."""

    act: Callable[..., int]  # (observation, level, copy), and a mask if there is one -> an action from 0
    learn: Callable[[Trajectory, int], None]  # (an episode or a segment of one, copy)
    finished: Callable[[], bool] = lambda: False  # asked at least after each `learn`
    set_horizon: Callable[[int | None], None] = lambda horizon: None  # told of one inferred, or withdrawn


@saved("progress")
@dataclass
class Progress:
    """What carries over from one collection to the next."""

    reset_seed: int  # each episode has a seed of its own, so no environment's state needs saving
    episodes: int = 0
    timesteps: int = 0
    running: dict[int, Recording] = field(default_factory=dict)  # by copy
    recent: deque[tuple[float, int]] = field(default_factory=lambda: deque(maxlen=RECENT_EPISODES))
    watch: UseWatch | None = None  # on the environment, since a collection stopped in mid-episode

    _unsaved = ("watch", "began", "ended_at")

    def __post_init__(self) -> None:
        self.began = time.monotonic()
        self.ended_at = deque([0.0] * len(self.recent), RECENT_EPISODES)  # seconds since then, for `recent`

    _after_load = __post_init__

    def end_episode(self, total_reward: float, steps: int) -> None:
        """Count an episode that has ended."""
        self.episodes += 1
        self.recent.append((total_reward, steps))
        self.ended_at.append(time.monotonic() - self.began)

    def reset_counts(self) -> None:
        """Count from 0 again, and forget the recent episodes."""
        self.episodes = self.timesteps = 0
        self.recent.clear()
        self.ended_at.clear()


@dataclass
class Goal:
    """The counts at which a collection stops, and who hears of its steps and of its trajectories."""

    timesteps: float = math.inf
    episodes: float = math.inf
    on_step: StepListener | None = None
    on_update: Sequence[Callable[[], None]] = ()
    interrupt: DeferredInterrupt = field(default_factory=DeferredInterrupt)

    def drop_listeners(self) -> None:
        """They refer back to the goal, and that cycle would keep a finished agent in memory."""
        self.on_step, self.on_update = None, ()


class Collector:
    """One collection. It goes on in mid-episode unless the environment was reset or stepped since the last.

    Subclasses only reset and step their kind of environment; `stepping.make_collector` picks one.
    """

    _early: tuple[Any, Any, UseWatch] | None = None  # the observations and masks of `_reset_early`

    def __init__(self, env: Any, shape: EnvShape, player: Player, progress: Progress, goal: Goal) -> None:
        self.env, self.shape, self.player, self.progress, self.goal = env, shape, player, progress, goal
        self._ask_masks = mask_method(env) if shape.masks else None

    def run(self) -> None:
        """Play until the goal is reached, the player has finished, or a listener or Ctrl-C says to stop."""
        progress, goal, finished = self.progress, self.goal, self.player.finished
        watch, progress.watch = progress.watch, None  # stays None if a step raises
        if progress.running and not (watch and watch.unused(self.env)):
            self.abandon_episodes()
        while progress.timesteps < goal.timesteps and progress.episodes < goal.episodes:
            if goal.interrupt.pending:  # its handler may stop the run, or use the environment
                watch = progress.watch = UseWatch(self.env)
                goal.interrupt.deliver()
                progress.watch = None
                if not watch.unused(self.env):
                    self.abandon_episodes()
            if finished():
                break
            if not progress.running:  # a seeded reset lets a saved run resume exactly
                self._reset()
            if not self._step():
                break
        self._early = None
        if progress.running:
            progress.watch = UseWatch(self.env)

    def abandon_episodes(self) -> None:
        """Learn from the steps of episodes that cannot go on, as if a time limit had cut them."""
        running = self.progress.running
        for copy, recording in list(running.items()):
            try:
                if recording.rewards:
                    self.player.learn(recording.take(terminated=False), copy)
            finally:
                del running[copy]

    def _reset_env(self, seed: int) -> tuple[Any, Any]:
        """Reset every copy, and return what they show and what they allow."""
        raise NotImplementedError

    def _reset(self) -> None:
        """Start an episode in every copy."""
        raise NotImplementedError

    def _step(self) -> bool:
        """Take at least one step in every copy. False if the step listener wants to stop."""
        raise NotImplementedError

    def _reset_early(self) -> Any:
        """The next episode's first observations, for a listener. The seed is not yet used up, so a run that
        stops here goes on as it would have."""
        observations, masks = self._reset_env(self.progress.reset_seed % 2**31)
        self._early = deepcopy(observations), masks, UseWatch(self.env)
        return observations

    def _first_observations(self, copies: int) -> tuple[Any, Any]:
        early, self._early = self._early, None
        seed = self.progress.reset_seed % 2**31
        self.progress.reset_seed += copies
        return early[:2] if early and early[2].unused(self.env) else self._reset_env(seed)

    def _hand_over(self, copy: int, ending: Ending) -> bool:
        """Give the player what a copy has completed. Returns whether the episode is over."""
        progress, shape = self.progress, self.shape
        recording, horizon = progress.running[copy], shape.horizon
        if shape.infers:
            horizon = self._implied_horizon(recording, ending)
            if shape.horizon and not horizon:
                self.player.set_horizon(None)
                ending = ending._replace(at_horizon=False)
        over = ending.over
        trajectory = recording.take(ending.terminal)
        try:
            if over:
                progress.end_episode(recording.total_reward, recording.steps)
            self.player.learn(trajectory, copy)
        finally:
            if over:
                del progress.running[copy]
        if horizon != shape.horizon:
            self.player.set_horizon(horizon)
        for listener in self.goal.on_update:
            listener()
        if not over and recording.steps >= MAX_EPISODE_STEPS and self.goal.timesteps == math.inf:
            raise RuntimeError(
                f"An episode has not ended after {MAX_EPISODE_STEPS:,} steps, so learn(episodes=) may never "
                "return. Use learn(total_timesteps=), or wrap the environment in TimeLimit."
            )
        return over

    def _implied_horizon(self, recording: Recording, ending: Ending) -> int | None:
        shape = self.shape
        horizon = shape.revise_horizon(recording.steps, ending)
        if horizon != shape.horizon:  # other copies may have gone further already
            for other in self.progress.running.values():
                if other is not recording and horizon:
                    horizon = shape.revise_horizon(other.steps, Ending(False, False, False))
        return horizon


def checked_action(action: Any, n_actions: int) -> int:
    """A learner's action as an int. Raises `ValueError` unless it is from 0 to `n_actions` − 1."""
    if type(action) is int and 0 <= action < n_actions:
        return action
    if not hasattr(action, "__index__") or not 0 <= index(action) < n_actions:
        raise ValueError(f"The learner chose {action!r}, but actions are integers from 0 to {n_actions - 1}")
    return index(action)
