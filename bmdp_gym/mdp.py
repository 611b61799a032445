"""The hidden, tabular part of a block MDP."""

from bisect import bisect_right
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bmdp_gym.arguments import check_size, distributions, finite_table, integer, normalised
from bmdp_gym.limits import MAX_TABLE_ENTRIES, check_entries
from bmdp_gym.rewards import RewardShapes
from bmdp_gym.successors import Successors, TransitionView, dense_rows, possible_outcomes

CACHED_OUTCOMES = 50_000  # bounds the Python lists kept for single steps


class LatentMDP:
    """A finite-horizon MDP with S states, A actions and H levels.

    Args:
        initial: the start distribution, [S].
        transitions: [H,S,A,S], or [S,A,S] for a stationary task, which is stored once; or `Successors`,
            for a large task. Only the possible outcomes are kept.
        rewards: [S,A], [S,A,S], [H,S,A] or [H,S,A,S]. Where H = S = A, three axes mean [S,A,S]
            beside stationary transitions and [H,S,A] otherwise. Beside `Successors`, a last axis S is
            instead K, with one reward for each listed outcome.
        horizon: H; needed when the transitions are stationary.
        reward_probability: the chance that a reward is paid; a number, or shaped as rewards may be.
        reward_noise: the standard deviation of Gaussian noise on the reward; shaped likewise.
        terminal: states that absorb with no reward until the horizon, as indices or a mask.
        appearances: what the emission shows for each state, [S], numbered from 0; by default the state
            itself. States that share one look alike, so the task then needs memory. Values stay those of
            an agent that knows the state.

    Raises:
        ValueError: an entry or a shape is wrong, or the task is too large.
    """

    backdrop: np.ndarray | None = None  # a picture of the task, where states are cells of a square grid

    def __init__(
        self,
        initial: ArrayLike,
        transitions: ArrayLike | Successors,
        rewards: ArrayLike,
        horizon: int | None = None,
        *,
        reward_probability: ArrayLike = 1.0,
        reward_noise: ArrayLike = 0.0,
        terminal: ArrayLike = (),
        appearances: ArrayLike | None = None,
    ) -> None:
        listed, table = transitions.tables() if isinstance(transitions, Successors) else _dense(transitions)
        self.stationary = table.ndim == 3
        self.n_states, self.n_actions = table.shape[-3:-1]
        if horizon is None and self.stationary:
            raise ValueError("stationary transitions [S,A,S] need a horizon: pass horizon=")
        self.horizon = len(table) if horizon is None else integer("horizon", horizon, 1)
        if not self.stationary and self.horizon != len(table):
            raise ValueError(f"horizon is {horizon}, but transitions has {len(table)} levels")
        width = None if listed is None else listed.shape[-1]
        check_size(self.horizon, self.n_states, self.n_actions, stationary=self.stationary, outcomes=width)

        self.initial = distributions("initial", initial)
        if self.initial.shape != (self.n_states,):
            raise ValueError(f"initial must have shape [{self.n_states}], got {list(self.initial.shape)}")
        self.terminal = self._terminal_mask(terminal)
        self.appearances = self._checked_appearances(appearances)
        self._list_outcomes(listed, table)

        shapes = RewardShapes(self.horizon, self.stationary, self._successors, listed is not None)
        going_on = ~self.terminal[:, None, None]
        self._rewards = shapes.table("rewards", rewards) * going_on + 0.0  # + 0.0 clears -0.0
        self._chances = shapes.table("reward_probability", reward_probability, 0, 1)
        self._noise = shapes.table("reward_noise", reward_noise, 0) * going_on
        self.noisy_rewards = bool(self._noise.any())
        check_entries("rewards", *np.broadcast_shapes(self._rewards.shape, self._chances.shape))
        paid = self._rewards * self._chances
        self._expected = paid[..., 0] if paid.shape[-1] == 1 else np.vecdot(self._probabilities, paid)
        self._initial_edges = _edges(self.initial)
        self._varies = max(map(len, (self._successors, self._rewards, self._chances, self._noise))) > 1
        self._rows: dict[tuple[int, int, int], tuple[list[float], list[tuple]]] = {}
        for array in (self.initial, self.terminal, self._successors, self._probabilities, self._expected):
            array.flags.writeable = False

    @cached_property
    def transitions(self) -> Any:
        """[H,S,A,S], read-only, built when first asked for; a `TransitionView` past 50 million entries."""
        if self._successors[..., 0].size * self.n_states > MAX_TABLE_ENTRIES:
            return TransitionView(self._successors, self._probabilities, self.horizon)
        table = dense_rows(self._successors, self._probabilities, self.n_states)
        return np.broadcast_to(table, (self.horizon, *table.shape[1:]))

    def successors(self, level: int) -> tuple[np.ndarray, np.ndarray]:
        """The next states [S,A,K] at a level, and their probabilities, of which some may be 0."""
        level = integer("level", level, 0, self.horizon - 1)
        return _at(self._successors, level), _at(self._probabilities, level)

    def expected_next(self, level: int, next_values: np.ndarray) -> np.ndarray:
        """The mean of values [S] at the next level, after each state and action at this one, [S,A]."""
        return (_at(self._probabilities, level) * next_values[_at(self._successors, level)]).sum(axis=-1)

    def expected_rewards(self, level: int) -> np.ndarray:
        """The mean reward of each state and action at a level, [S,A]."""
        return _at(self._expected, integer("level", level, 0, self.horizon - 1))

    def action_values(self, level: int, next_values: np.ndarray) -> np.ndarray:
        """One Bellman backup: values [S] at the next level give action values [S,A] at this one."""
        return self.expected_rewards(level) + self.expected_next(level, next_values)

    def sample_initial(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Start states [n]."""
        return self._initial_edges.searchsorted(rng.random(n), "right")

    def sample(
        self, level: int, states: np.ndarray, actions: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Next states [n] and rewards [n] for a batch at one level."""
        rows = states * self.n_actions + actions
        move, coin = rng.random((2, len(rows)))
        width = self._successors.shape[-1]
        choices = (_at(self._edges, level)[:-1].take(rows, axis=1) <= move).sum(axis=0)
        outcomes = rows * width + choices
        next_states = _at(self._successors, level).take(outcomes)

        def look_up(table: np.ndarray) -> np.ndarray:
            return _at(table, level).take(rows if table.shape[-1] == 1 else outcomes)

        rewards = np.where(coin < look_up(self._chances), look_up(self._rewards), 0.0)
        if self.noisy_rewards:
            rewards += look_up(self._noise) * rng.standard_normal(len(rows))
        return next_states, rewards

    def sample_one(
        self, level: int, state: int, action: int, move: float, coin: float, rng: np.random.Generator
    ) -> tuple[int, float]:
        """`sample` for one copy, in Python scalars, from two uniform draws."""
        key = (level if self._varies else 0, state, action)
        edges, outcomes = self._rows.get(key) or self._cache_row(key)
        next_state, reward, chance, noise = outcomes[bisect_right(edges, move)]
        if coin >= chance:
            reward = 0.0
        return next_state, reward + noise * rng.standard_normal() if noise else reward

    def __repr__(self) -> str:
        return f"LatentMDP(n_states={self.n_states}, n_actions={self.n_actions}, horizon={self.horizon})"

    def __getstate__(self) -> dict[str, Any]:
        """Copies leave the caches behind, which would be most of the cost of copying an environment."""
        return {name: value for name, value in vars(self).items() if name != "transitions"} | {"_rows": {}}

    def _cache_row(self, key: tuple[int, int, int]) -> tuple[list[float], list[tuple]]:
        level, state, action = key
        successors = _at(self._successors, level)[state, action]
        columns = [
            _at(table, level)[state, action].take(np.arange(len(successors)), mode="clip").tolist()
            for table in (self._rewards, self._chances, self._noise)
        ]
        edges = _at(self._edges, level)[:, state * self.n_actions + action].tolist()
        row = edges, list(zip(successors.tolist(), *columns, strict=True))
        if len(self._rows) * len(edges) < CACHED_OUTCOMES:
            self._rows[key] = row
        return row

    def _list_outcomes(self, listed: np.ndarray | None, table: np.ndarray) -> None:
        """Keep the outcomes [H or 1, S, A, K] of a dense table, or of one whose states are `listed`."""
        ends = np.flatnonzero(self.terminal)
        table[..., ends, :, :] = 0
        if listed is None:
            table[..., ends, :, ends] = 1
            listed, table = possible_outcomes(normalised("transitions", table))
        else:
            listed[..., ends, :, :], table[..., ends, :, 0] = ends[:, None, None], 1
            table = normalised("transitions", table)
        self._successors, self._probabilities = (
            each.reshape(-1, *table.shape[-3:]) for each in (listed, table)
        )
        edges = _edges(self._probabilities).reshape(len(self._successors), -1, table.shape[-1])
        self._edges = edges.swapaxes(1, 2).copy()  # [H or 1, K, S * A]: a batch sums whole rows

    def _checked_appearances(self, appearances: Any) -> np.ndarray:
        if appearances is None:
            return np.arange(self.n_states)
        if np.shape(appearances) != (self.n_states,):
            raise ValueError(
                f"appearances must have shape [{self.n_states}], got {list(np.shape(appearances))}"
            )
        listed = enumerate(np.asarray(appearances).tolist())
        return np.array([integer(f"appearances[{k}]", each, 0, self.n_states - 1) for k, each in listed])

    def _terminal_mask(self, terminal: Any) -> np.ndarray:
        given = np.atleast_1d(sorted(terminal) if isinstance(terminal, set | frozenset) else terminal)
        if given.dtype == bool and given.shape == (self.n_states,):
            return given.copy()
        mask = np.zeros(self.n_states, dtype=bool)
        for position, state in enumerate(given.tolist()):
            mask[integer(f"terminal[{position}]", state, 0, self.n_states - 1)] = True
        return mask


def _dense(transitions: ArrayLike) -> tuple[None, np.ndarray]:
    table = finite_table("transitions", transitions)
    if table.ndim not in (3, 4) or table.shape[-1] != table.shape[-3] or table.size == 0:
        raise ValueError(f"transitions must have shape [H,S,A,S] or [S,A,S], got {list(table.shape)}")
    return None, table


def _at(table: np.ndarray, level: int) -> np.ndarray:
    return table[level if len(table) > 1 else 0]


def _edges(probabilities: np.ndarray) -> np.ndarray:
    """Cumulative sums that end at exactly 1, so that a draw below 1 never picks an impossible outcome."""
    edges = probabilities.cumsum(axis=-1)
    return edges / edges[..., -1:]
