"""PCID: policy cover by inductive decoding (Du et al. 2019)."""

from typing import Any

import numpy as np

from bmdp_agents.arguments import checked_levels, finite_number, flag, whole_number
from bmdp_agents.base import Agent, Horizon
from bmdp_agents.baselines.pcid_decoding import REGRESSORS, LevelDecoder, Recipe
from bmdp_agents.protocols import Array, Trajectory
from bmdp_agents.schema import saved


@saved(
    "pcid-agent",
    "n_states episodes_per_level recipe _decoders _transitions _rewards _cover _best _playing _steps "
    "_episodes",
)
class PCIDAgent(Agent):
    """Learns one level at a time, from `episodes_per_level` episodes each:

        reach a known state of level h, chosen at random, and act at random from there
        regress the one-hot of (state, action) at level h on the observation at level h + 1
        cluster the predictions: these are the states of level h + 1
        estimate transitions and rewards, and plan a policy to reach each new state

    After horizon × `episodes_per_level` episodes it plays the policy that is best for reward, and learns no
    more. Level 0 counts as one state. `penalty=0, whiten=False` is the method of Du et al. 2019, "Provably
    Efficient RL with Rich Observations via Latent State Decoding". The defaults also part states that are
    reached in nearly the same way, such as the lock's two live ones at switch=0.5.

    Args:
        env: As for `Agent`, like `horizon`, `seed` and `env_seed`.
        n_states: k-means starts with this many clusters.
        regressor: "linear" or "neural".
        penalty: The regressor's L2 penalty.
        episodes_per_level: The episodes that each level is learned from.
        whiten: Whether k-means sees the predictions' `n_states` − 1 leading principal directions at equal
            spread.
        min_cluster_size: k-means takes fewer clusters until each has this many points.

    Raises:
        ValueError: If there is no horizon, or a value has the wrong type or is out of range.
    """

    def __init__(
        self,
        env: Any,
        *,
        n_states: int = 3,
        horizon: Horizon = "auto",
        seed: int | None = None,
        env_seed: int | None = None,
        regressor: str = "linear",
        penalty: float = 10.0,
        episodes_per_level: int = 1000,
        whiten: bool = True,
        min_cluster_size: int = 30,
    ) -> None:
        super().__init__(env, horizon=horizon, seed=seed, env_seed=env_seed)
        if self.horizon is None:
            raise ValueError("PCIDAgent needs episodes of a known length: pass horizon=")
        if not isinstance(regressor, str) or regressor not in REGRESSORS:
            raise ValueError(f"regressor must be one of {', '.join(REGRESSORS)}, not {regressor!r}")
        penalty, whiten = finite_number("penalty", penalty, least=0), flag("whiten", whiten)
        self.n_states = whole_number("n_states", n_states, 1)
        self.episodes_per_level = whole_number("episodes_per_level", episodes_per_level, 1)
        min_cluster_size = whole_number("min_cluster_size", min_cluster_size, 1)
        self.recipe = Recipe(regressor, penalty, self.n_states, min_cluster_size, whiten)
        self._decoders = [LevelDecoder.single()]  # up to the level being explored
        self._transitions: list[Array] = []  # [S, A, S′] for each level before it
        self._rewards: list[Array] = []  # [S, A] likewise
        self._cover: list[list[Array]] = [[]]  # for each state of that level, a policy that reaches it
        self._best: list[Array] = []  # the policy for reward; a policy is the actions [S] of each level
        self._playing: dict[int, list[Array]] = {}  # by copy of the environment
        self._steps: list[Trajectory] = []  # the explored step of each episode that got that far
        self._episodes = 0  # at this level

    def decode(self, observations: Any, level: Any) -> Any:
        """The states of these observations. At a level not yet learned, everything is state 0."""
        rows, batched = self._reader.read_many(observations)
        states = self._states(rows, checked_levels(level, len(rows), self.horizon))
        return states if batched else states[0]

    def _act(self, observation: Array, level: int, copy: int) -> int:
        if level == 0:
            self._playing[copy] = self._cover[int(self.rng.random() * len(self._cover))]
        policy = self._playing[copy]
        if level < len(policy):
            return policy[level].item(self._decoders[level](observation))
        return int(self.rng.random() * self.n_actions)

    def _update(self, trajectory: Trajectory, copy: int) -> None:
        level = len(self._rewards)
        if level == self.horizon:
            return
        if level < len(trajectory.actions):
            ended = trajectory.terminated and level + 1 == len(trajectory.actions)
            step = slice(level, level + 1)
            observations = trajectory.observations[level : level + 2].copy()
            self._steps.append(
                Trajectory(observations, trajectory.actions[step], trajectory.rewards[step], ended)
            )
        self._episodes += 1
        if self._episodes >= self.episodes_per_level:
            self._learn_level()
            self._steps, self._episodes = [], 0
            self._replan()

    def _learn_level(self) -> None:
        """Decode the next level, and estimate how this one leads to it."""
        here, there = self._decoders[-1], LevelDecoder.single()
        n_pairs = here.n_states * self.n_actions
        pairs = np.array(
            [here(step.observations[0]) * self.n_actions + step.actions[0] for step in self._steps], np.int64
        )
        going_on = np.array([not step.terminated for step in self._steps], bool)
        counts = np.zeros((n_pairs, 1))
        if going_on.any():
            following = np.array([step.observations[1] for step in self._steps], np.float64)[going_on]
            targets = (pairs[going_on, None] == np.arange(n_pairs)).astype(np.float64)
            there = self.recipe.fit(following, targets, self.rng)
            counts = targets.T @ np.eye(there.n_states)[there(following)]
        tries = np.maximum(np.bincount(pairs, minlength=n_pairs), 1)
        earned = np.bincount(pairs, [step.rewards[0] for step in self._steps], n_pairs)
        self._decoders.append(there)
        self._transitions.append((counts / tries[:, None]).reshape(here.n_states, self.n_actions, -1))
        self._rewards.append((earned / tries).reshape(here.n_states, self.n_actions))

    def _replan(self) -> None:
        targets = np.eye(self._decoders[-1].n_states)
        self._best = plan(self._transitions, self._rewards, np.zeros(len(targets)))
        if len(self._rewards) == self.horizon:
            self._cover = [self._best]
        else:
            no_rewards = [np.zeros_like(rewards) for rewards in self._rewards]
            self._cover = [plan(self._transitions, no_rewards, target) for target in targets]

    def _greedy(self, observations: Array, levels: Array) -> Array:
        states, actions = self._states(observations, levels), np.zeros(len(levels), np.int64)
        for level in np.unique(levels[levels < len(self._best)]):
            actions[levels == level] = self._best[level][states[levels == level]]
        return actions

    def _states(self, observations: Array, levels: Array) -> Array:
        states = np.zeros(len(levels), np.int64)
        for level in np.unique(levels[levels < len(self._decoders)]):
            states[levels == level] = self._decoders[level](observations[levels == level])
        return states


def plan(transitions: list[Array], rewards: list[Array], final_values: Array) -> list[Array]:
    """The best actions [S] of each level, by backward induction from the values after the last."""
    policy, values = [], final_values
    for chances, earned in zip(reversed(transitions), reversed(rewards), strict=True):
        q = earned + chances @ values
        policy.append(q.argmax(axis=1))
        values = q.max(axis=1)
    return policy[::-1]
