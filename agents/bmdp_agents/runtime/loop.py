"""Steps a single environment for an agent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import index
from typing import TYPE_CHECKING, Any

from bmdp_agents.runtime.envs import Snapshot
from bmdp_agents.runtime.interrupts import DeferredInterrupt
from bmdp_agents.runtime.recording import SEGMENT_STEPS, Recording

if TYPE_CHECKING:
    from bmdp_agents.base import Agent

MAX_EPISODE_STEPS = 100_000  # where learn(episodes=) gives up on an episode that does not end

# Takes the observations, actions, rewards, ends and infos of one step, a copy each. False stops learning.
StepListener = Callable[[Any, Any, Any, Any, Any], bool]


@dataclass(frozen=True)
class Goal:
    """The counts at which a `learn` call returns, and who hears of its progress."""

    timesteps: float
    episodes: float
    interrupt: DeferredInterrupt
    on_step: StepListener | None = None
    on_update: Sequence[Callable[[], None]] = ()

    @property
    def step_limit(self) -> float:
        """The most steps in one episode. There is none where a number of steps ends the call anyway."""
        return MAX_EPISODE_STEPS if self.timesteps == float("inf") else float("inf")


class Loop:
    """Plays episodes, and goes on in mid-episode if nobody has used the environment since the last call."""

    def __init__(self, agent: "Agent", env: Any) -> None:
        self.agent = agent
        self.env = env
        self.left_as: Snapshot | None = None

    def run(self, goal: Goal) -> None:
        running = self.agent._running
        left_as, self.left_as = self.left_as, None  # stays None if anything below raises
        if running and not (left_as and left_as.matches(self.env)):
            self.abandon_episodes()
        if not self.reached(goal):
            self.play(goal)
        if running:
            self.left_as = Snapshot(self.env)

    def abandon_episodes(self) -> None:
        """Learn from the steps of episodes that cannot go on, as if a time limit had cut them."""
        running = self.agent._running
        for copy in list(running):
            recording = running.pop(copy)
            if recording.rewards:
                self.agent._learn_from(recording.take(terminated=False), copy)

    def reached(self, goal: Goal) -> bool:
        agent = self.agent
        counted = agent.num_timesteps >= goal.timesteps or agent.num_episodes >= goal.episodes
        return counted or goal.interrupt.pending or agent._finished()

    def hand_over(self, copy: int, terminated: bool, ended: bool, goal: Goal) -> None:
        """Give the agent a copy's finished episode or full segment."""
        agent = self.agent
        recording = agent._running.pop(copy) if ended else agent._running[copy]
        trajectory = recording.take(terminated)
        if ended:
            agent.num_episodes += 1
            agent._note_episode(recording.total_reward, recording.steps)
        agent._learn_from(trajectory, copy)
        for listener in goal.on_update:
            listener()
        if not ended and recording.steps >= goal.step_limit:
            raise RuntimeError(
                f"An episode has not ended after {MAX_EPISODE_STEPS:,} steps, so learn(episodes=) may never "
                "return. Use learn(total_timesteps=), or wrap the environment in TimeLimit."
            )

    def play(self, goal: Goal) -> None:
        agent = self.agent
        while True:
            if not agent._running:
                observation, _ = self.env.reset(seed=agent._next_reset_seed())
                agent._running[0] = Recording(agent._reader.read(observation))
            if not self._play_segment(agent._running[0], goal) or self.reached(goal):
                return

    def _play_segment(self, recording: Recording, goal: Goal) -> bool:
        """Step until there is something to learn from. False if learning is to stop."""
        agent, step, on_step, interrupt = self.agent, self.env.step, goal.on_step, goal.interrupt
        act, read, horizon = agent._act, agent._reader.read, agent.horizon
        n_actions, first_action, last_timestep = agent.n_actions, agent._shape.first_action, goal.timesteps
        length = horizon or SEGMENT_STEPS
        row = recording.observations[-1]
        while True:
            action = act(row, recording.steps if horizon else 0, 0)
            if type(action) is not int or not 0 <= action < n_actions:
                action = checked_action(action, n_actions)
            observation, reward, terminated, truncated, info = step(action + first_action)
            agent.num_timesteps += 1
            row, reward = read(observation), float(reward)
            if reward - reward:  # NaN, which is true, unless the reward is finite
                raise ValueError(f"The environment gave the reward {reward}; rewards must be finite")
            recording.add(action, reward, row)
            ended = complete = terminated or truncated
            if ended or len(recording.rewards) == length:
                at_horizon = recording.steps == horizon
                ended, complete = bool(ended or at_horizon), True
                self.hand_over(0, bool(terminated or at_horizon), ended, goal)
            if on_step and not on_step(observation, [action + first_action], [reward], [ended], [info]):
                return False
            if complete or (on_step and not agent._running):  # a callback may have used the environment
                return True
            if agent.num_timesteps >= last_timestep or interrupt.pending:
                return False


def checked_action(action: Any, n_actions: int) -> int:
    if not hasattr(action, "__index__") or not 0 <= index(action) < n_actions:
        raise ValueError(f"The learner chose {action!r}, but actions are integers from 0 to {n_actions - 1}")
    return index(action)
