"""Plans in a learned model: to a goal, for a reward function, or for the rewards that were logged."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bmdp_agents.decoders.auto import NoCleanBlocksWarning
from bmdp_agents.model.learned import LearnedModel
from bmdp_agents.model.planning import Dynamics, Objective
from bmdp_agents.protocols import Array

HASTE = 0.99  # the discount on the way to a goal, so that a plan keeps its spare steps for mishaps
LEVEL_FREE_LOSS = 0.01  # of the chance of success: the most that is given up for a plan that needs no level


class Plan(NamedTuple):
    actions: Array  # [levels, S], or [1, S] if the level makes no difference
    value: float  # by the model's plain frequencies


def plan_to_goal(model: LearnedModel, row: Array, level: int | None) -> Plan:
    """Raises `ValueError` if the row matches no known state, or the model has no way there."""
    model.require_steps()
    dynamics = _dynamics(model)
    cells = model.matcher.goal_cells(row, level, dynamics.pooled)[:, model.labels]
    if not cells.any():
        raise ValueError(
            "The goal matches no known state: the agent has seen nothing like this observation. "
            "Explore further, for instance with reward_free=True."
        )
    arrive = Objective(1.0, cells.astype(float), stops=True)

    def judged(actions: Array | None) -> float:
        return float(model.initial @ np.maximum(cells[0], dynamics.evaluate(arrive, actions)))

    if not judged(None):
        raise ValueError(
            f"The goal cannot be reached: it shows state {cells.sum(0).argmax()}, but no steps that the "
            "agent has seen lead there from a start"
            + (" at the goal's level" if cells.any(1).sum() == 1 < len(cells) else "")
        )
    hurry = replace(arrive, discount=HASTE)
    plan = Plan(actions := dynamics.plan(hurry), judged(actions))
    if model.horizon and dynamics.pooled and (cells == cells[0]).all():
        level_free = Plan(actions := replace(dynamics, horizon=None).plan(hurry), judged(actions))
        if level_free.value >= (1 - LEVEL_FREE_LOSS) * plan.value:
            return level_free
    return plan


def plan_for_rewards(model: LearnedModel, reward: Callable[[Any], Any] | None) -> Plan:
    """`reward` pays for the observation that a step leads to. None stands for the logged rewards."""
    model.require_steps()
    dynamics = _dynamics(model, rewards_too=reward is None)
    arrivals = None if reward is None else model.matcher.mean_rewards(reward)[:, model.labels]
    objective = Objective(model.discount, arrivals)
    actions = dynamics.plan(objective)
    return Plan(actions, float(model.initial @ dynamics.evaluate(objective, actions)))


def _dynamics(model: LearnedModel, rewards_too: bool = False) -> Dynamics:
    if model.doubt:
        message = f"The plan rests on a decoder that found no clean blocks: {model.doubt}"
        warnings.warn(message, NoCleanBlocksWarning, stacklevel=4)
    pooled = model.horizon is None or model.steps.same_at_all_levels(rewards_too)
    steps = model.steps.pooled() if pooled else model.steps
    return Dynamics(steps, model.n_states, model.n_actions, model.horizon, pooled)
