"""The hidden, tabular part of a block MDP."""

from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bmdp_gym.arguments import (
    check_entries,
    check_size,
    distributions,
    finite_table,
    integer,
    normalised,
    refuse_where,
)

CACHED_OUTCOMES = 50_000  # bounds the Python lists kept for single steps


class LatentMDP:
    """A finite-horizon MDP with S states, A actions and H levels.

    Args:
        initial: the start distribution, [S].
        transitions: [H,S,A,S], or [S,A,S] for a stationary task, which is stored once.
        rewards: [S,A], [S,A,S], [H,S,A] or [H,S,A,S]. Where H = S = A, three axes mean [S,A,S]
            beside stationary transitions and [H,S,A] otherwise.
        horizon: H; needed when the transitions are stationary.
        reward_probability: the chance that a reward is paid; a number, or shaped as rewards may be.
        reward_noise: the standard deviation of Gaussian noise on the reward; shaped likewise.
        terminal: states that absorb with no reward until the horizon, as indices or a mask.
    """

    backdrop: np.ndarray | None = None  # a picture of the task, where states are cells of a square grid

    def __init__(
        self,
        initial: ArrayLike,
        transitions: ArrayLike,
        rewards: ArrayLike,
        horizon: int | None = None,
        *,
        reward_probability: ArrayLike = 1.0,
        reward_noise: ArrayLike = 0.0,
        terminal: ArrayLike = (),
    ) -> None:
        table = finite_table("transitions", transitions)
        if table.ndim not in (3, 4) or table.shape[-1] != table.shape[-3] or table.size == 0:
            raise ValueError(f"transitions must have shape [H,S,A,S] or [S,A,S], got {list(table.shape)}")
        self.stationary = table.ndim == 3
        self.n_states, self.n_actions = table.shape[-3:-1]
        if horizon is None and self.stationary:
            raise ValueError("stationary transitions [S,A,S] need a horizon: pass horizon=")
        self.horizon = len(table) if horizon is None else integer("horizon", horizon, 1)
        if not self.stationary and self.horizon != len(table):
            raise ValueError(f"horizon is {horizon}, but transitions has {len(table)} levels")
        check_size(self.horizon, self.n_states, self.n_actions, stationary=self.stationary)

        self.initial = distributions("initial", initial)
        if self.initial.shape != (self.n_states,):
            raise ValueError(f"initial must have shape [{self.n_states}], got {list(self.initial.shape)}")
        self.terminal = self._terminal_mask(terminal)
        for state in np.flatnonzero(self.terminal):
            table[..., state, :, :] = np.arange(self.n_states) == state
        self._transitions = normalised("transitions", table).reshape(-1, *table.shape[-3:])

        going_on = ~self.terminal[:, None, None]
        self._rewards = self._reward_table("rewards", rewards) * going_on + 0.0  # + 0.0 clears -0.0
        self._chances = self._reward_table("reward_probability", reward_probability, 0, 1)
        self._noise = self._reward_table("reward_noise", reward_noise, 0) * going_on
        self.noisy_rewards = bool(self._noise.any())
        check_entries("rewards", *np.broadcast_shapes(self._rewards.shape, self._chances.shape))
        paid = self._rewards * self._chances
        self._expected = paid[..., 0] if paid.shape[-1] == 1 else np.vecdot(self._transitions, paid)
        self._index_successors()
        for array in (self.initial, self.terminal, self._transitions, self._expected):
            array.flags.writeable = False

    @property
    def transitions(self) -> np.ndarray:
        """[H,S,A,S], a read-only view; stationary tasks repeat one table without copying it."""
        return np.broadcast_to(self._transitions, (self.horizon, *self._transitions.shape[1:]))

    def expected_rewards(self, level: int) -> np.ndarray:
        """The mean reward of each state and action at a level, [S,A]."""
        return _at(self._expected, integer("level", level, 0, self.horizon - 1))

    def action_values(self, level: int, next_values: np.ndarray) -> np.ndarray:
        """One Bellman backup: values [S] at the next level give action values [S,A] at this one."""
        ahead = _at(self._probabilities, level) * next_values[_at(self._successors, level)]
        return self.expected_rewards(level) + ahead.sum(axis=-1)

    def sample_initial(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return self._initial_edges.searchsorted(rng.random(n), side="right")

    def sample(
        self, level: int, states: np.ndarray, actions: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Next states [n] and rewards [n] for a batch at one level."""
        rows = states * self.n_actions + actions
        move, coin = rng.random((2, len(rows)))
        width = self._successors.shape[-1]
        choices = (_at(self._edges, level)[:-1].take(rows, axis=1) <= move).sum(axis=0)
        next_states = _at(self._successors, level).take(rows * width + choices)

        def look_up(table: np.ndarray) -> np.ndarray:
            return _at(table, level).take(
                rows if table.shape[-1] == 1 else rows * self.n_states + next_states
            )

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

    def _cache_row(self, key: tuple[int, int, int]) -> tuple[list[float], list[tuple]]:
        level, state, action = key
        successors = _at(self._successors, level)[state, action]
        columns = [
            _at(table, level)[state, action].take(successors, mode="clip").tolist()
            for table in (self._rewards, self._chances, self._noise)
        ]
        edges = _at(self._edges, level)[:, state * self.n_actions + action].tolist()
        row = edges, list(zip(successors.tolist(), *columns, strict=True))
        if len(self._rows) * len(edges) < CACHED_OUTCOMES:
            self._rows[key] = row
        return row

    def _index_successors(self) -> None:
        """List each row's possible successors, so that sparse tasks plan and step in time to match."""
        impossible = self._transitions == 0
        width = self.n_states - int(impossible.sum(axis=-1).min())
        self._successors = np.argsort(impossible, axis=-1, kind="stable")[..., :width].copy()
        self._probabilities = np.take_along_axis(self._transitions, self._successors, axis=-1)
        edges = _edges(self._probabilities).reshape(len(impossible), -1, width)
        self._edges = edges.swapaxes(1, 2).copy()  # [H or 1, successor, S * A]: a batch sums whole rows
        self._initial_edges = _edges(self.initial)
        self._varies = max(map(len, (self._transitions, self._rewards, self._chances, self._noise))) > 1
        self._rows: dict[tuple[int, int, int], tuple[list[float], list[tuple]]] = {}

    def _terminal_mask(self, terminal: Any) -> np.ndarray:
        given = np.atleast_1d(sorted(terminal) if isinstance(terminal, set | frozenset) else terminal)
        if given.dtype == bool and given.shape == (self.n_states,):
            return given.copy()
        mask = np.zeros(self.n_states, dtype=bool)
        for position, state in enumerate(given.tolist()):
            mask[integer(f"terminal[{position}]", state, 0, self.n_states - 1)] = True
        return mask

    def _reward_table(
        self, name: str, values: ArrayLike, low: float = -np.inf, high: float = np.inf
    ) -> np.ndarray:
        """Bring any accepted shape to [H or 1, S, A, S or 1]."""
        table = finite_table(name, values)
        refuse_where((table < low) | (table > high), name, table, f"is {{}}, outside [{low}, {high}]")
        h, s, a = self.horizon, self.n_states, self.n_actions
        if table.ndim == 0:
            return np.full((1, s, a, 1), table)
        by_level, by_successor = ((h, s, a), (h, s, a, 1)), ((s, a, s), (1, s, a, s))
        three_axes = [by_successor, by_level] if self.stationary else [by_level, by_successor]
        for given, stored in [((s, a), (1, s, a, 1)), *three_axes, ((h, s, a, s), (h, s, a, s))]:
            if table.shape == given:
                return table.reshape(stored)
        raise ValueError(
            f"{name} must have shape [S,A], [S,A,S], [H,S,A] or [H,S,A,S] with H={h}, S={s}, A={a}, "
            f"got {list(table.shape)}"
        )


def _at(table: np.ndarray, level: int) -> np.ndarray:
    return table[level if len(table) > 1 else 0]


def _edges(probabilities: np.ndarray) -> np.ndarray:
    """Cumulative sums that end at exactly 1, so that a draw below 1 never picks an impossible outcome."""
    edges = probabilities.cumsum(axis=-1)
    return edges / edges[..., -1:]
