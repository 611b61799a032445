"""Visiting the true states of an environment evenly, when there is no model to plan with."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from bmdp_agents.diagnostics.playing import declared_horizon, step_limit
from bmdp_agents.diagnostics.states import StateNumbers
from bmdp_agents.diagnostics.truth import Env
from bmdp_agents.experience.recording import checked_reward

DISCOUNT = 0.99  # so that a new state a hundred steps away still attracts
UNTRIED = 1 / (1 - DISCOUNT)  # the value of bonuses of 1 for ever, which no tried action exceeds


class Step(NamedTuple):
    level: int  # 0 throughout where the environment has no horizon
    state: int
    observation: Any
    action: int  # counted from 0
    reward: float
    next_state: int
    next_observation: Any
    terminated: bool


def explore(env: Env, numbers: StateNumbers, steps: int, rng: np.random.Generator) -> Iterator[list[Step]]:
    """Episodes of at least `steps` steps in all, by optimistic Q-learning on the bonus 1 / visits.

    Raises:
        TypeError: if the actions are not `Discrete`.
    """
    space, levelled, limit = env.action_space, declared_horizon(env) is not None, step_limit(env)
    if not isinstance(space, gym.spaces.Discrete):
        raise TypeError(f"Visiting every true state needs Discrete actions, not {space}")
    values: dict[tuple[int, int], list[float]] = defaultdict(lambda: [UNTRIED] * int(space.n))
    visits: dict[tuple[int, int, int], int] = defaultdict(int)

    def back_up(step: Step, start: int) -> None:
        if step.terminated:  # with no horizon an end leads to the start, or final states would be shunned
            ahead = 0.0 if levelled else max(values[0, start])
        else:
            ahead = max(values[step.level + levelled, step.next_state])
        bonus = 1 / (1 + visits[step.level, step.state, step.action])
        values[step.level, step.state][step.action] = bonus + DISCOUNT * ahead

    while steps > 0:
        observation, info = env.reset(seed=int(rng.integers(2**31)))
        observation, state, episode = copy.deepcopy(observation), numbers(info), []
        for time in range(limit):
            level, row = time * levelled, values[time * levelled, state]
            best = [action for action, value in enumerate(row) if value == max(row)]
            action = best[int(rng.random() * len(best))]
            shown, reward, terminated, truncated, info = env.step(action + int(space.start))
            terminated = terminated or (levelled and (truncated or time + 1 == limit))
            ahead = checked_reward(reward), numbers(info), copy.deepcopy(shown), bool(terminated)
            episode.append(step := Step(level, state, observation, action, *ahead))
            visits[level, state, action] += 1
            back_up(step, episode[0].state)
            state, observation = step.next_state, step.next_observation
            if terminated or truncated:
                break
        for step in reversed(episode):
            back_up(step, episode[0].state)
        steps -= len(episode)
        yield episode
