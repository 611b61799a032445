"""Whether a block MDP's exact values still describe the task once it is inside wrappers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.experience.recording import checked_reward
from bmdp_agents.protocols import Array
from bmdp_gym import BlockMDPEnv, planning

Env = gym.Env[Any, Any]

TRIAL_EPISODES = 32  # from optimal to random, so that both the rare rewards and the stray actions come up
TRIAL_STEPS = 2_000  # at least: a wrapper that changes one step in a hundred is missed once in 10^8 trials
_INERT_WRAPPERS = (gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)  # added by gym.make


@dataclass(frozen=True)
class GroundTruth:
    """A block MDP whose wrappers, if any, change only its observations or the numbering of its actions."""

    core: BlockMDPEnv
    actions: dict[int, int]  # the agent's action -> the block MDP's

    @cached_property
    def rewards(self) -> list[Array]:
        """Expected rewards [S, A] at each level."""
        return [self.core.mdp.expected_rewards(level) for level in range(self.core.horizon)]

    @cached_property
    def alike(self) -> Array:
        """For each state, the first one that has the same observations, [S]."""
        shown = getattr(self.core.emission, "appearances", np.arange(self.core.mdp.n_states))
        _, first, group = np.unique(shown, return_index=True, return_inverse=True)
        return first[group]

    @cached_property
    def reachable(self) -> Array:
        """Whether some policy can be in each state, [H + 1, S]."""
        return planning.reachable_states(self.core.mdp)


class Tap(gym.Wrapper[Any, Any, Any, Any]):
    """Sits beneath all other wrappers, and notes what the block MDP itself does.

    `steps` holds (action, reward, ended, next state) for each step of the episode. `luck` is its rewards
    less their expectations, so taking it off a return removes noise and adds no bias.
    """

    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self._mdp = env.get_wrapper_attr("mdp")
        self.steps: list[tuple[int, float, bool, int]] = []
        self.state, self.luck = 0, 0.0

    @classmethod
    def beneath(cls, env: Any) -> "Tap":
        """Put a tap between a block MDP and its innermost wrapper."""
        while isinstance(env.env, gym.Wrapper) and not isinstance(env.env, Tap):
            env = env.env
        if not isinstance(env.env, Tap):
            env.env = cls(env.env)
        return env.env

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.steps, self.state, self.luck = [], info["latent_state"], 0.0
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        outcome = _, reward, terminated, _, info = self.env.step(action)
        self.luck += float(reward) - self._mdp.expected_rewards(len(self.steps))[self.state, int(action)]
        self.state = info["latent_state"]
        self.steps.append((int(action), float(reward), terminated, self.state))
        return outcome


def is_bare(env: Env) -> bool:
    """Whether this is a block MDP with no wrapper that matters, so that its batched form is the same task."""
    while isinstance(env, _INERT_WRAPPERS):
        env = env.env
    return type(env).step is BlockMDPEnv.step


def ground_truth(env: Env) -> GroundTruth | None:
    """The ground truth of the task that an agent faces in `env`, or None where there is none.

    A wrapper can do anything, so wrappers are tried out, not recognised. That plays episodes in `env`: pass
    one that nobody is learning from.
    """
    core = env.unwrapped
    if not (isinstance(core, BlockMDPEnv) and is_bare(core)):
        return None
    if is_bare(env):
        return GroundTruth(core, {action: action for action in range(core.mdp.n_actions)})
    tap = Tap.beneath(env)
    actions = _first_actions(env, tap)
    if sorted(actions.values()) != list(range(core.mdp.n_actions)):
        return None
    truth = GroundTruth(core, actions)
    return truth if _plays_alike(env, tap, truth) else None


def _first_actions(env: Env, tap: Tap) -> dict[int, int]:
    """What each of the agent's actions becomes at the start of an episode."""
    space, actions = env.action_space, {}
    if isinstance(space, gym.spaces.Discrete):
        for action in range(int(space.start), int(space.start + space.n)):
            env.reset(seed=0)
            env.step(action)
            actions[action] = tap.steps[0][0] if tap.steps else -1
    return actions


def _plays_alike(env: Env, tap: Tap, truth: GroundTruth) -> bool:
    mdp, rng = truth.core.mdp, np.random.default_rng(0)
    best, outer = planning.optimal_policy(mdp), {inner: outer for outer, inner in truth.actions.items()}
    episodes = max(TRIAL_EPISODES, TRIAL_STEPS // mdp.horizon)
    for seed, slip in enumerate([0.0, *np.geomspace(0.1 / mdp.horizon, 1, episodes - 1)]):
        if env.reset(seed=seed)[1].get("latent_state") != tap.state:
            return False
        for level in range(mdp.horizon):
            action = int(rng.integers(mdp.n_actions) if rng.random() < slip else best[level, tap.state])
            _, reward, terminated, truncated, info = env.step(outer[action])
            shown = action, checked_reward(reward), terminated or truncated, info.get("latent_state")
            if tap.steps[level:] != [shown]:
                return False
    return True
