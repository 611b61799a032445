"""Another suite's environment as a table, which steps in microseconds and has exact values.

A *node* is all that decides the next observations: the true state, and what only shows, such as the way that
Taxi's cab faces. Each node is drawn once, by the suite's own renderer.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.arguments import finite_number, optional_number
from bmdp_agents.protocols import Array

MAX_NODES = 200_000
NOISE_POOL = 2**22  # a frame's noise is a random stretch of so many draws, ten times quicker than new ones

Outcome = tuple[float, Any, float, bool]  # chance, next node, reward, terminated: as in toy text's `P`


class Table:
    """Every node that can be reached from `starts`, which are equally likely and are numbered first.

    Args:
        outcomes: of a node and an action.
        state_of: a node's true state.
        limit: the steps after which an episode is truncated.
        decay: step t, counted from 1, pays its reward times 1 − decay × t, as in MiniGrid.
    """

    def __init__(
        self,
        starts: Iterable[Any],
        n_actions: int,
        outcomes: Callable[[Any, int], Sequence[Outcome]],
        state_of: Callable[[Any], Hashable],
        limit: int,
        decay: float = 0.0,
    ) -> None:
        found = [(start, False) for start in starts]
        numbers, rows = {each: k for k, each in enumerate(found)}, []
        self.n_starts, self.limit, self.decay = len(found), limit, decay
        for k, (node, ended) in enumerate(found):  # which grows as nodes are reached
            if k > MAX_NODES:
                raise ValueError(f"the task has over {MAX_NODES:,} states, which is the limit")
            for action in range(n_actions):
                ahead = [(1.0, node, 0.0, True)] if ended else outcomes(node, action)
                for branch, (chance, reached, reward, terminated) in enumerate(ahead):
                    if (number := numbers.setdefault((reached, terminated), len(found))) == len(found):
                        found.append((reached, terminated))
                    rows.append((k, action, branch, number, chance, reward))
        columns = np.array(rows).T
        places = tuple(columns[:3].astype(int))
        filled = np.zeros((3, len(found), n_actions, places[2].max() + 1))
        filled[:, *places] = columns[3:]
        self.successors, self.chances, self.rewards = (
            filled[0].astype(int),
            *filled[1:],
        )  # [nodes, A, branches]
        self.nodes, self.terminal = [node for node, _ in found], np.array([ended for _, ended in found])
        states: dict[Hashable, int] = {}
        self.states = np.array([states.setdefault(state_of(node), len(states)) for node in self.nodes])
        self._bounds: dict[int, tuple[Array, Array]] = {}

    def values(self, nodes: Array, policy: Array | None, limit: int) -> Array:
        """The expected return [n] from sorted `nodes` [n], which the `policy` [n, A] must never leave.

        With no policy, it is the optimal one's.
        """
        from scipy.sparse import csr_array

        n, n_actions, branches = self.chances[nodes].shape
        chances = self.chances[nodes] * (1.0 if policy is None else policy[..., None])
        width = branches if policy is None else n_actions * branches
        columns = np.searchsorted(nodes, self.successors[nodes]).clip(max=n - 1).ravel()
        moves = csr_array(
            (chances.ravel(), (np.arange(chances.size) // width, columns)), (chances.size // width, n)
        )
        moves.eliminate_zeros()
        rewards, values = (chances * self.rewards[nodes]).reshape(-1, width).sum(axis=1), np.zeros(n)
        for step in range(limit, 0, -1):
            values = rewards * (1 - self.decay * step) + moves @ values
            if policy is None:
                values = np.maximum.reduce([values[action::n_actions] for action in range(n_actions)])
        return values

    def bounds(self, limit: int) -> tuple[Array, Array]:
        """The uniform and the optimal policy's values from each start."""
        if limit not in self._bounds:
            nodes, shape = np.arange(len(self.nodes)), self.chances.shape[:2]
            uniform, best = (self.values(nodes, each, limit) for each in (np.full(shape, 1 / shape[1]), None))
            self._bounds[limit] = uniform[: self.n_starts], best[: self.n_starts]
        return self._bounds[limit]


class TabulatedEnv(gym.Env[Any, Any]):
    """Plays a `Table`, and gives its true states in `info["latent_state"]`.

    Args:
        draw: the observation of a node, by its number.
        noise: the standard deviation of Gaussian noise on each value of a `uint8` frame.
        masks: the actions that each node allows [nodes, A], for `info["action_mask"]`.
        horizon: replaces the table's limit, and is declared to the agent.
    """

    def __init__(
        self,
        table: Table,
        space: gym.Space[Any],
        draw: Callable[[int], Any],
        *,
        noise: float = 0.0,
        masks: Array | None = None,
        horizon: int | None = None,
    ) -> None:
        self.table, self.observation_space, self._draw, self.masks = table, space, draw, masks
        self.noise, self.horizon = finite_number("noise", noise), optional_number("horizon", horizon, least=1)
        if not 0 <= self.noise <= 255:
            raise ValueError(f"noise must be from 0 to 255, not {noise}")
        self.limit = self.horizon or table.limit
        if table.decay:  # MiniGrid keeps its own limit, past which rewards would turn negative
            self.limit = min(self.limit, table.limit)
        self.action_space = gym.spaces.Discrete(table.chances.shape[1])
        self.n_latent_states = int(table.states.max()) + 1
        self._node, self._time = 0, 0

    def showing_true_states(self) -> "TabulatedEnv":
        """The same task for a skyline, in which nothing is rendered."""
        space = gym.spaces.Discrete(self.n_latent_states)
        return TabulatedEnv(self.table, space, self.table.states.item, masks=self.masks, horizon=self.horizon)

    def observe(self, node: int, rng: np.random.Generator) -> Any:
        """A fresh observation of the node."""
        clean = self._draw(node)
        if not self.noise:
            return clean
        start = int(rng.integers(NOISE_POOL - clean.size))
        noisy = _noise_pool(self.noise)[start : start + clean.size].reshape(clean.shape) + clean
        return noisy.clip(np.int16(0), np.int16(255), out=noisy).astype(np.uint8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._node, self._time = int(self.np_random.integers(self.table.n_starts)), 0
        return self.observe(self._node, self.np_random), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        table, place = self.table, (self._node, int(action))
        if not 0 <= place[1] < table.chances.shape[1]:
            raise ValueError(f"action {action!r} is not in {self.action_space}")
        chances = table.chances[place]
        branch = 0 if chances[0] == 1 else int(chances.cumsum()[:-1].searchsorted(self.np_random.random()))
        self._node, self._time = table.successors.item(*place, branch), self._time + 1
        reward = table.rewards.item(*place, branch) * (1 - table.decay * self._time)
        ends = table.terminal.item(self._node), self._time >= self.limit
        return self.observe(self._node, self.np_random), reward, *ends, self._info()

    def _info(self) -> dict[str, Any]:
        mask = {} if self.masks is None else {"action_mask": self.masks[self._node].copy()}
        return {"latent_state": self.table.states.item(self._node), **mask}


def drawn_once(render: Callable[[int], Array]) -> Callable[[int], Array]:
    """Keeps the frames. Equal rows of pixels are kept once, or Taxi's frames would take over a gigabyte."""
    known: dict[bytes, bytes] = {}

    @cache
    def rows_of(node: int) -> tuple[tuple[int, ...], list[bytes]]:
        frame = np.ascontiguousarray(render(node))
        return frame.shape, [known.setdefault(row, row) for row in map(np.ndarray.tobytes, frame)]

    def draw(node: int) -> Array:
        shape, rows = rows_of(node)
        return np.frombuffer(bytearray().join(rows), np.uint8).reshape(shape)

    return draw


@cache
def _noise_pool(deviation: float) -> Array:
    return np.random.default_rng(0).normal(0, deviation, NOISE_POOL).round().astype(np.int16)
