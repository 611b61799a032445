"""Plays an agent on a separate copy of its environment, and compares its labels with the true states."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from bmdp_agents.diagnostics.report import Diagnosis, LevelReport
from bmdp_agents.protocols import NONE, Array
from bmdp_agents.runtime.arguments import whole_number
from bmdp_gym import BlockMDPEnv, LatentMDP, planning

MAX_EPISODES = 100_000  # all are played side by side
NOTABLE_SHARE = 0.2  # of a state's observations under one label; less is a stray error, not a merge or split
LEAST_SAMPLES = 5  # a state seen less often at a level is not judged


def diagnose(agent: Any, env: gym.Env, *, episodes: int = 200, seed: int = 0) -> Diagnosis:
    """Play `episodes` greedy episodes, and as many with random slips to see the states beside the path.

    `env` is a `BlockMDPEnv`, in any observation wrappers. Neither it nor the agent is changed.
    """
    core = getattr(env, "unwrapped", None)
    if not isinstance(core, BlockMDPEnv):
        raise TypeError(
            f"diagnose needs the ground truth of a single bmdp_gym environment, not {env!r}. "
            "bmdp_gym.from_toy_text makes one of FrozenLake, CliffWalking or Taxi."
        )
    if not (hasattr(agent, "decode") and hasattr(agent, "predict")):
        raise TypeError(f"diagnose needs an agent with predict and decode, not {type(agent).__name__}")
    if getattr(agent, "horizon", None) not in (None, core.horizon):
        raise ValueError(f"The agent's horizon is {agent.horizon}, but the environment's is {core.horizon}")
    n = whole_number("episodes", episodes, least=LEAST_SAMPLES)
    if n > MAX_EPISODES:
        raise ValueError(f"episodes is limited to {MAX_EPISODES:,}, not {n:,}")
    rng = np.random.default_rng(whole_number("seed", seed))
    slip_chances = np.concatenate([np.zeros(n), np.geomspace(1 / core.horizon, 1, n)])
    batch, q, reports, memory = core.batch(2 * n, rng), planning.optimal_q(core.mdp), [], None
    observations = batch.reset()
    for level, reachable in enumerate(_reachable(core.mdp)):
        shown, states = _through_wrappers(env, observations), batch.states.copy()
        actions, memory = agent.predict(shown, memory, np.full(2 * n, level == 0), deterministic=True)
        labels = np.asarray(agent.decode(shown, level))
        reports.append(_judge(level, reachable, states, labels, actions[:n], q[level]))
        slips = rng.random(2 * n) < slip_chances
        observations, _ = batch.step(np.where(slips, rng.integers(core.mdp.n_actions, size=2 * n), actions))
    return Diagnosis(tuple(reports), core.optimal_value, core.uniform_value)


def _through_wrappers(env: gym.Env, observations: Any) -> Any:
    wrappers = []
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.ObservationWrapper):
            wrappers.insert(0, env)
        env = env.env
    if not wrappers:
        return observations
    for wrapper in wrappers:
        observations = [wrapper.observation(each) for each in observations]
    space = wrappers[-1].observation_space
    return concatenate(space, observations, create_empty_array(space, len(observations)))


def _reachable(mdp: LatentMDP) -> Iterator[int]:
    """How many states some policy can be in, at each level."""
    possible = mdp.initial > 0
    for level in range(mdp.horizon):
        yield int(possible.sum())
        possible = mdp.transitions[level][possible].any(axis=(0, 1))


def _judge(level: int, reachable: int, states: Array, labels: Array, actions: Array, q: Array) -> LevelReport:
    """`actions` are those of the greedy episodes, which come first in `states` and `labels`."""
    seen, rows = np.unique(states, return_inverse=True)
    columns = np.unique(labels, return_inverse=True)[1]
    counts = np.zeros((len(seen), columns.max() + 1), np.int64)
    np.add.at(counts, (rows, columns), 1)
    sizes = counts.sum(axis=1)
    judged = sizes >= min(LEAST_SAMPLES, sizes.max())
    notable = (counts >= NOTABLE_SHARE * sizes[:, None]) & judged[:, None]
    merged = {tuple(seen[members].tolist()) for members in notable.T if members.sum() > 1}
    split = seen[judged & (counts.max(axis=1) < (1 - NOTABLE_SHARE) * sizes)]

    # Each observation is read as the commonest state of the others with its label. Leaving it out of that
    # vote denies credit to a decoder that gives every observation a label of its own.
    votes = counts.T[columns]
    votes[np.arange(len(rows)), rows] -= 1
    read_as = np.where(votes.any(axis=1), votes.argmax(axis=1), NONE)
    accuracy = (np.bincount(rows, read_as == rows) / sizes)[judged].mean()

    # The losses V*(s) - Q*(s, a) along a policy's episodes add up to its gap to the optimum. One is laid to
    # decoding where the label is shared with states that have other action values, or is never seen again.
    n = len(actions)
    losses = q[states[:n]].max(axis=1) - q[states[:n], actions]
    kinds = np.unique(q[seen].round(9), axis=0, return_inverse=True)[1].ravel()
    unlike = kinds != kinds[rows[:n], None]
    confused = (notable.T[columns[:n]] & unlike).any(axis=1)
    confused |= (votes[:n] * unlike).sum(axis=1) > NOTABLE_SHARE * votes[:n].sum(axis=1)
    confused |= (read_as[:n] == NONE) & judged[rows[:n]]
    return LevelReport(
        level=level,
        reachable=reachable,
        reached=len(np.unique(states[:n])),
        accuracy=float(accuracy),
        merged=tuple(sorted(merged)),
        split=tuple(split.tolist()),
        lost_to_decoding=float(np.mean(losses * confused)),
        lost_to_exploration=float(np.mean(losses * ~confused)),
    )
