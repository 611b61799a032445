"""Plays an agent on a separate copy of its environment, and compares its labels with the true states."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from bmdp_agents.arguments import whole_number
from bmdp_agents.base import Agent
from bmdp_agents.diagnostics.judging import LEAST_SAMPLES, LevelSample, judge
from bmdp_agents.diagnostics.report import Diagnosis
from bmdp_agents.protocols import Array
from bmdp_gym import BlockMDPEnv

MAX_EPISODES = 100_000  # all are played side by side
LEAST_VISITS = 3  # a decoder is not blamed for a state that training saw less often at a level
COMPARED_ROWS = (
    400  # of the observations of a level, to tell which states the training observations came from
)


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
    batch, training, samples, memory = core.batch(2 * n, rng), _training_data(agent), [], None
    observations = batch.reset()
    for level in range(core.horizon):
        shown, states = _through_wrappers(env, observations), batch.states.copy()
        actions, memory = agent.predict(shown, memory, np.full(2 * n, level == 0), deterministic=True)
        labels = np.asarray(agent.decode(shown, level))
        familiar = np.ones(2 * n, bool)
        if training is not None:
            familiar = _familiar(training[0][training[1] == level], agent._reader.read_many(shown)[0], states)
        samples.append(LevelSample(states, labels, familiar, actions[:n]))
        slips = rng.random(2 * n) < slip_chances
        observations, _ = batch.step(np.where(slips, rng.integers(core.mdp.n_actions, size=2 * n), actions))
    return Diagnosis(judge(samples, core.mdp), core.optimal_value, core.uniform_value)


def _through_wrappers(env: gym.Env, observations: Any) -> Any:
    wrappers: list[gym.ObservationWrapper] = []
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.ObservationWrapper):
            wrappers.insert(0, env)
        env = env.env
    if not wrappers:
        return observations
    for wrapper in wrappers:
        observations = [wrapper.observation(each) for each in observations]
    space = wrappers[-1].observation_space
    batch: Any = create_empty_array(space, len(observations))
    return concatenate(space, observations, batch)


def _training_data(agent: Any) -> tuple[Array, Array] | None:
    """Raw observations that the agent has kept, and their levels."""
    if not isinstance(agent, Agent) or not agent.horizon:
        return None
    if not agent.num_timesteps:
        return np.zeros((0, agent._reader.size)), np.zeros(0)
    tracker = getattr(agent, "tracker", None)
    if tracker and not tracker.encoder and tracker.log.n_steps:  # its log keeps the rare states
        kept = tracker.log.experience()
        return kept.observations, kept.levels
    if sample := getattr(agent._levels, "sample", None):
        return np.concatenate(sample), np.concatenate([np.arange(len(each)) for each in sample])
    return None


def _familiar(training: Array, rows: Array, states: Array) -> Array:
    """Whether training saw each of `states`. A training row counts for the state of the nearest of `rows`."""
    chosen = np.union1d(
        np.unique(states, return_index=True)[1], np.arange(0, len(rows), -(-len(rows) // COMPARED_ROWS))
    )
    centre = rows.mean(axis=0, dtype=np.float64)
    known = rows[chosen] - centre
    nearest = ((training - centre) @ known.T - 0.5 * (known**2).sum(axis=1)).argmax(axis=1)
    return np.bincount(states[chosen][nearest], minlength=states.max() + 1)[states] >= LEAST_VISITS
