"""Regret against the exact optimum, for any agent."""

import math
import warnings
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_gym.env import BlockMDPEnv
from bmdp_gym.planning import optimal_q
from bmdp_gym.wrappers import REWARD_ROUNDING, changes_rewards, wrappers_of


class RecordRegret(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Keep each finished episode's regret in `regrets`, and put it in that episode's last `info["regret"]`.

    An episode's regret is the sum over its steps of V*(s) - Q*(s, a). Its mean is exactly the optimal value
    minus the value of the policy played, yet it is free of reward noise and is 0 for optimal play.

    Make this the outermost wrapper. Those inside it may rename the actions or set a `TimeLimit`. Once one is
    seen to change the task in another way, the optimum is unknown: a warning says so, and every regret
    becomes NaN. `returns` holds what each episode paid in any case.

    Args:
        env: a `BlockMDPEnv`, or a wrapper around one.

    Raises:
        TypeError: `env` has no ground truth.
    """

    def __init__(self, env: gym.Env) -> None:
        core = getattr(env, "unwrapped", env)
        if not isinstance(core, BlockMDPEnv):
            raise TypeError(f"RecordRegret needs a single BlockMDPEnv, got {type(core).__name__}")
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._core = core
        limits = [
            each._max_episode_steps for each in wrappers_of(env) if isinstance(each, gym.wrappers.TimeLimit)
        ]
        q = optimal_q(core.mdp, min([core.horizon, *limits]))
        self._gaps = q.max(axis=2, keepdims=True) - q
        self.regrets: list[float] = []
        self.returns: list[float] = []
        self._rewards: list[float] = []
        self._taken_for: dict[int, int] = {}  # the task's action for each of the agent's
        self._optimum_holds = True
        extremes = float(core.mdp._rewards.min()), float(core.mdp._rewards.max())
        if any(changes_rewards(each, extremes) for each in wrappers_of(env)):
            self._give_up("changes the rewards")

    @property
    def cumulative_regret(self) -> float:
        """The sum of `regrets`."""
        return math.fsum(self.regrets)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Reset the environment; an unfinished episode leaves no record."""
        self._rewards = []
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Step the environment, and record the episode if this step ends it."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        # The environment's own record is right whatever the wrappers in between did to the actions.
        states, actions = self._core._path, self._core._actions
        ended = terminated or truncated
        if not actions and not ended:  # an Autoreset wrapper spent this step on a reset
            self._rewards = []
            return observation, reward, terminated, truncated, info
        self._rewards.append(np.asarray(reward, dtype=float).sum().item())
        if self._optimum_holds and (change := self._change_seen(action, ended)):
            self._give_up(change)
        if ended:
            gaps = (
                self._gaps[np.arange(len(actions)), states[:-1], actions] if self._optimum_holds else np.nan
            )
            self.regrets.append(float(np.sum(gaps)))
            self.returns.append(math.fsum(self._rewards))
            info = {**info, "regret": self.regrets[-1]}
        return observation, reward, terminated, truncated, info

    def _give_up(self, change: str) -> None:
        self._optimum_holds = False
        self.regrets[:] = [math.nan] * len(self.regrets)
        advice = "so the optimal value is unknown and regrets are NaN; `returns` holds the played returns"
        warnings.warn(f"a wrapper inside RecordRegret {change}, {advice}", stacklevel=3)

    def _change_seen(self, action: Any, ended: bool) -> str | None:
        """How the latest step shows that the agent faces another task than the one that was planned."""
        core, steps = self._core, len(self._rewards)
        if steps != len(core._actions):
            return "adds or skips steps"
        if steps <= len(self._gaps) and ended != (steps == len(self._gaps)):
            return "changes when episodes end"
        if not math.isclose(self._rewards[-1], core._reward, rel_tol=REWARD_ROUNDING):
            return "changes the rewards"
        if isinstance(self.action_space, gym.spaces.Discrete):
            has_two_meanings = self._taken_for.setdefault(int(action), core._actions[-1]) != core._actions[-1]
            untried = self.action_space.n - len(self._taken_for)
            if has_two_meanings or len(set(self._taken_for.values())) + untried < core.mdp.n_actions:
                return "does more than rename the actions"
        return None
