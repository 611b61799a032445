"""Plays an agent on a separate copy of its environment, and compares its labels with the true states."""

from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.arguments import whole_number
from bmdp_agents.diagnostics.estimating import estimated_mdp
from bmdp_agents.diagnostics.exploring import explore
from bmdp_agents.diagnostics.familiarity import Familiarity
from bmdp_agents.diagnostics.judging import LEAST_SAMPLES, LevelSample, judge
from bmdp_agents.diagnostics.playing import Policy, copy_of, declared_horizon, step_limit
from bmdp_agents.diagnostics.report import Diagnosis
from bmdp_agents.diagnostics.rollouts import BatchedRollouts, CopiedRollouts
from bmdp_agents.diagnostics.states import StateNumbers, gives_true_states
from bmdp_agents.diagnostics.truth import GroundTruth, ground_truth, is_bare
from bmdp_gym import LatentMDP, planning

MAX_EPISODES = 100_000  # all are played side by side,
MAX_COPIED_EPISODES = 5_000  # each on a copy of its own unless the environment is a bare block MDP
MODEL_STEPS = 50_000  # explored to estimate a model: a hundred tries of each of 500 states and actions


def diagnose(agent: Any, env: gym.Env, *, episodes: int = 200, seed: int = 0) -> Diagnosis:
    """Tell whether decoding or exploration has failed. Neither the agent nor `env` is changed.

    Args:
        agent: has `predict` and `decode`.
        env: a block MDP in any wrappers, or any environment with `Discrete` actions that gives
            `info["latent_state"]`. Where no exact model applies, one is estimated from play.
        episodes: so many are greedy, and as many slip at random, to see the states beside the path.
        seed: seeds those episodes.

    Raises:
        TypeError: if the agent has no `decode`, or the environment no true states.
        ValueError: if their horizons differ, or `episodes` is out of range.
    """
    env = copy_of(env)
    n = _checked_episodes(agent, env, episodes)
    rng, numbers = np.random.default_rng(whole_number("seed", seed)), StateNumbers.of(env)
    truth = ground_truth(copy_of(env))
    if truth and is_bare(env):
        samples = _watch(agent, env, BatchedRollouts(truth.core, 2 * n, rng), truth, rng)
    else:
        played = CopiedRollouts(env, 2 * n, rng, numbers)
        samples = _watch(agent, env, played, truth, rng)
    if truth:
        levels = judge(samples, truth.core.mdp, numbers.states, truth.alike)
        return Diagnosis(levels, truth.core.optimal_value, truth.core.uniform_value)
    mdp = _estimated(env, played, numbers, rng)
    values = planning.optimal_value(mdp), planning.uniform_value(mdp), float(played.returns[:n].mean())
    return Diagnosis(judge(samples, mdp, numbers.states, np.arange(mdp.n_states)), *values)


def _checked_episodes(agent: Any, env: Any, episodes: int) -> int:
    if not (isinstance(env.action_space, gym.spaces.Discrete) and gives_true_states(copy_of(env))):
        raise TypeError(
            f'diagnose needs Discrete actions and true states in info["latent_state"], not {env}. '
            "bmdp_gym.from_toy_text makes a block MDP of FrozenLake, CliffWalking or Taxi."
        )
    if not (hasattr(agent, "decode") and hasattr(agent, "predict")):
        raise TypeError(f"diagnose needs an agent with predict and decode, not {type(agent).__name__}")
    horizon, own = declared_horizon(env), getattr(agent, "horizon", None)
    if horizon and own not in (None, horizon):
        raise ValueError(f"The agent's horizon is {own}, but the environment's is {horizon}")
    n = whole_number("episodes", episodes, least=LEAST_SAMPLES)
    if n > (limit := MAX_EPISODES if is_bare(env) else MAX_COPIED_EPISODES):
        raise ValueError(f"episodes is limited to {limit:,}, not {n:,}")
    return n


def _watch(
    agent: Any,
    env: Any,
    played: BatchedRollouts | CopiedRollouts,
    truth: GroundTruth | None,
    rng: np.random.Generator,
) -> list[LevelSample]:
    """The first half of the episodes are greedy."""
    n, space, horizon = len(played.states) // 2, env.action_space, getattr(agent, "horizon", None)
    length = min(step_limit(env), horizon or MAX_EPISODES)
    slip_chances = np.concatenate([np.zeros(n), np.geomspace(1 / length, 1, n)])
    in_model = np.array(list(truth.actions.values())) if truth else np.arange(space.n)
    policy, familiarity = Policy(agent, 2 * n, space), Familiarity(agent)
    samples: list[LevelSample] = []
    while len(samples) < length and played.playing.any():
        shown, playing, level = played.observations, played.playing, len(samples)
        actions, labels = policy(shown, played.masks), np.asarray(agent.decode(shown, level))
        familiar = familiarity.of(shown, played.states, level, playing)
        greedy = in_model[actions[:n][playing[:n]] - space.start]
        samples.append(LevelSample(played.states[playing], labels[playing], familiar, greedy))
        slips = rng.random(2 * n) < slip_chances
        played.step(np.where(slips, space.start + rng.integers(space.n, size=2 * n), actions))
    return samples


def _estimated(
    env: Any, played: CopiedRollouts, numbers: StateNumbers, rng: np.random.Generator
) -> LatentMDP:
    steps, starts, horizon = list(played.steps), played.starts.tolist(), step_limit(env)
    for episode in explore(env, numbers, MODEL_STEPS, rng):
        starts.append(episode[0].state)
        steps += [step._replace(observation=None, next_observation=None) for step in episode]
    shape = horizon if declared_horizon(env) else 1, len(numbers.states), int(env.action_space.n)
    return estimated_mdp(steps, starts, shape, horizon)
