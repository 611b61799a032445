"""The value of an agent's greedy policy, measured on environments of the evaluator's own."""

from collections.abc import Callable
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from bmdp_agents.benchmark.tasks import Env, has_ground_truth, show_true_states
from bmdp_agents.protocols import Array
from bmdp_gym import BlockMDPEnv, LatentMDP

FALLBACK_STEP_LIMIT = 1_000  # a greedy policy may loop for ever where the environment states no limit
BATCH = 1_000  # episodes of a block MDP played at once, which bounds the memory for images
COPIES = 50  # of an environment with no batched form, stepped side by side to share each `predict` call
_INERT_WRAPPERS = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)  # added by gym.make


def step_limit(env: Env) -> int:
    """The most steps that an episode is taken to last."""
    horizon = env.get_wrapper_attr("horizon") if env.has_wrapper_attr("horizon") else None
    return horizon or (env.spec and env.spec.max_episode_steps) or FALLBACK_STEP_LIMIT


class Evaluator:
    """Block MDPs are scored by the expected rewards of true states and actions; others by their returns."""

    def __init__(self, make_env: Callable[[], Env], *, true_states: bool = False) -> None:
        self._make_env = make_env
        self._true_states = true_states
        self._copies: list[Env] = []
        self._env = make_env()
        self._core: Any = None
        self.optimal_value: float | None = None
        self.uniform_value: float | None = None
        if has_ground_truth(self._env):
            self._core = core = cast(BlockMDPEnv, self._env.unwrapped)
            self.optimal_value = core.optimal_value
            self.uniform_value = core.uniform_value
            self._rewards = [core.mdp.expected_rewards(level) for level in range(core.horizon)]
            self._spent = _spent_states(core.mdp)

    def value(self, agent: Any, episodes: int, seed: int) -> float:
        if self._core is not None and _is_bare(self._env):
            sizes = [min(BATCH, episodes - k) for k in range(0, episodes, BATCH)]
            values = [self._batched(agent, size, seed + k) for k, size in enumerate(sizes)]
            return float(np.dot(values, np.divide(sizes, episodes)))
        seeds = np.random.default_rng(seed).integers(2**31, size=episodes).tolist()
        rounds = [self._side_by_side(agent, seeds[k : k + COPIES]) for k in range(0, episodes, COPIES)]
        return float(np.concatenate(rounds).mean())

    def close(self) -> None:
        for env in (self._env, *self._copies):
            env.close()

    def _batched(self, agent: Any, episodes: int, seed: int) -> float:
        batch, policy, total = self._core.batch(episodes, seed), _Policy(agent, episodes), 0.0
        observations = batch.reset()
        for rewards, spent in zip(self._rewards, self._spent, strict=True):
            if spent[batch.states].all():  # on a long lock, most policies are dead within a few levels
                break
            actions = policy(batch.states.copy() if self._true_states else observations)
            total += rewards[batch.states, actions].mean()
            observations, _ = batch.step(actions)
        return float(total)

    def _side_by_side(self, agent: Any, seeds: list[int]) -> Array:
        n = len(seeds)
        while len(self._copies) < n:
            env = self._make_env()
            self._copies.append(show_true_states(env) if self._true_states else env)
        space, policy = self._copies[0].observation_space, _Policy(agent, n)
        starts = [env.reset(seed=seed) for env, seed in zip(self._copies, seeds, strict=False)]
        observations, infos = [start[0] for start in starts], [start[1] for start in starts]
        returns, playing = np.zeros(n), set(range(n))
        for level in range(step_limit(self._env)):
            stacked: Any = create_empty_array(space, n)
            actions = policy(concatenate(space, observations, stacked))
            for k in sorted(playing):
                state = infos[k].get("latent_state")
                observations[k], reward, terminated, truncated, infos[k] = self._copies[k].step(actions[k])
                returns[k] += float(reward if self._core is None else self._rewards[level][state, actions[k]])
                if terminated or truncated:
                    playing.remove(k)
            if not playing:
                break
        return returns


class _Policy:
    """An agent's `predict` over one batch of episodes, with the state that it carries."""

    def __init__(self, agent: Any, n: int) -> None:
        self.agent, self.state, self.starts = agent, None, np.ones(n, dtype=bool)

    def __call__(self, observations: Any) -> Array:
        actions, self.state = self.agent.predict(
            observations, state=self.state, episode_start=self.starts, deterministic=True
        )
        self.starts = np.zeros_like(self.starts)
        if np.shape(actions)[:1] != self.starts.shape:
            raise ValueError(
                f"predict must take a batch: given {len(self.starts)} observations, "
                f"it returned actions of shape {np.shape(actions)}"
            )
        return np.asarray(actions)


def _is_bare(env: Env) -> bool:
    """Whether the batched form, which bypasses wrappers, is the same environment."""
    while isinstance(env, _INERT_WRAPPERS):
        env = env.env
    return env is env.unwrapped


def _spent_states(mdp: LatentMDP) -> list[Array]:
    """Per level, the states from which no action can earn or lose anything more."""
    in_play, levels = np.zeros(mdp.n_states, dtype=bool), []
    for level in reversed(range(mdp.horizon)):
        pays, leads_on = mdp.expected_rewards(level) != 0, mdp.action_values(level, in_play * 1.0) != 0
        in_play = (pays | leads_on).any(axis=1)
        levels.append(~in_play)
    return levels[::-1]
