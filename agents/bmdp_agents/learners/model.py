"""The empirical model in the form that dynamic programming needs."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

import numpy as np

from bmdp_agents.learners.counts import END, Transitions
from bmdp_agents.protocols import Array, TabularSpec

# Takes a level's cells, its transitions and all values so far. Gives that level's values.
Backup = Callable[[slice, slice, Array], Array]

TOLERANCE = 1e-4  # value iteration stops at changes this small, relative to the values' spread
MAX_SWEEPS = 2_000  # bounds value iteration where the discount is near 1
FULL_UNCERTAINTY = (
    0.03  # outcomes that vary this often are not trusted; a task has many steps that could mislead
)


class Model:
    """Observed frequencies. A *cell* is a level and a state that were seen; a *pair* adds an action.

    Cells are numbered in order of level and state. Values have one more entry for each level, which stands
    for an episode that ended there.

    Args:
        seen: The transitions, at least one.
        spec: Gives the horizon, the discount and the number of actions.
        allowed: `Counts.allowed`, where actions are masked.

    Attributes:
        levels, states: Those of each cell, [cells].
        keys: `state * n_levels + level` of each cell, [cells].
        visits: How often each action was tried, [actions, cells].
        allowed: Whether each action may be played, [actions, cells].
        pairs: Each transition's flat index into `visits`, [transitions].
        pairs_in_level: The same into its level's columns of `visits`, [transitions].
        targets: Each transition's index into the values, [transitions].
        tries: The visits of each transition's pair, [transitions].
        chances: Each transition's share of its pair's visits, [transitions].
    """

    def __init__(self, seen: Transitions, spec: TabularSpec, allowed: Array | None = None) -> None:
        self.seen, self.spec = seen, spec
        self.n_levels = spec.horizon or 1
        n_states = int(max(seen.states.max(), seen.successors.max())) + 1
        ended = seen.successors == END
        sources = seen.levels * n_states + seen.states
        targets = (seen.levels + bool(spec.horizon)) * n_states + seen.successors
        cells = np.sort(np.concatenate([sources, targets[~ended]]))
        cells = cells[np.concatenate([[True], cells[1:] != cells[:-1]])]
        self.n_cells = len(cells)
        self.levels, self.states = np.divmod(cells, n_states)
        self.keys = self.states * self.n_levels + self.levels
        sources = cells.searchsorted(sources)
        self.targets = np.where(ended, self.n_cells + seen.levels, cells.searchsorted(targets))
        self.pairs = seen.actions * self.n_cells + sources
        self.visits = self.total(seen.counts)
        self.tried, self.cell_visits = self.visits > 0, self.visits.sum(0)
        self.tries = self.visits.take(self.pairs)
        self.chances = seen.counts / self.tries
        self.allowed = (
            np.ones_like(self.tried) if allowed is None or not len(allowed) else self._table(allowed)
        )

        edges = np.arange(self.n_levels + 1)
        starts, bounds = self.levels.searchsorted(edges), seen.levels.searchsorted(edges)
        widths = starts[1:] - starts[:-1]
        self.pairs_in_level = seen.actions * widths[seen.levels] + sources - starts[seen.levels]
        self.layers = [
            (slice(*cells), slice(*rows))
            for cells, rows in zip(pairwise(starts.tolist()), pairwise(bounds.tolist()), strict=True)
            if rows[0] < rows[1]
        ]

    @cached_property
    def first_rows(self) -> Array:
        """Where each cell's transitions begin among its level's, [cells]. One with none borrows another's."""
        bounds = self.seen.levels.searchsorted(np.arange(self.n_levels + 1))
        starts = (self.pairs % self.n_cells).searchsorted(np.arange(self.n_cells))
        return np.minimum(starts, bounds[self.levels + 1] - 1) - bounds[self.levels]

    @cached_property
    def uncertainty(self) -> float:
        """How far one try may mislead, in (0, 1]. It follows the rate at which two tries of a pair have had
        different successors. Chance and wrong decoding raise it. With neither, it falls like 1/steps."""
        counts, tries = self.seen.counts, self.tries
        differing = self.chances @ ((tries - counts) / np.maximum(tries - 1, 1))
        rate = differing / (np.count_nonzero(self.visits > 1) + 1) + 1 / counts.sum()
        return min(float(rate) / FULL_UNCERTAINTY, 1.0)

    def find(self, keys: Array) -> tuple[Array, Array]:
        """The cell of each key, and whether there is one."""
        order = self.keys.argsort()
        cells = order.take(self.keys.searchsorted(keys, sorter=order), mode="clip")
        return cells, self.keys[cells] == keys

    def total(self, terms: Array) -> Array:
        """The sum [actions, cells] of `terms` [transitions] over each pair's transitions."""
        n_actions = self.spec.n_actions
        return np.bincount(self.pairs, terms, n_actions * self.n_cells).reshape(n_actions, -1)

    def total_at(self, rows: slice, terms: Array, cells: slice) -> Array:
        """The same at one level: `terms` [rows] gives [actions, cells]."""
        n_actions = self.spec.n_actions
        size = n_actions * (cells.stop - cells.start)
        return np.bincount(self.pairs_in_level[rows], terms, size).reshape(n_actions, -1)

    def level_total(self, terms: Array) -> Array:
        """For each cell, the sum of `terms` [cells] over its level."""
        return np.bincount(self.levels, terms)[self.levels]

    def outcomes(self, rows: slice, values: Array) -> Array:
        """The reward plus the discounted value of the successor, for each of the transitions `rows`."""
        return self.seen.rewards[rows] + self.spec.discount * values.take(self.targets[rows])

    def blank_values(self, after_end: float = 0.0, discount: float | None = None) -> Array:
        """Values to start from, where each step after an episode's end is worth `after_end`."""
        horizon, discount = self.spec.horizon, discount or self.spec.discount
        if horizon:
            steps_left = np.append((discount ** np.arange(horizon - 1)).cumsum()[::-1], 0)
        else:
            steps_left = np.array([1 / (1 - discount)])
        return np.concatenate([np.zeros(self.n_cells), after_end * steps_left])

    def solve(self, backup: Backup, values: Array) -> Array:
        """Fill in `values` by backward induction or, with no horizon, by value iteration."""
        if self.spec.horizon:
            for cells, rows in reversed(self.layers):
                values[cells] = backup(cells, rows, values)
            return values
        [(cells, rows)] = self.layers
        for sweep in range(MAX_SWEEPS):
            updated = backup(cells, rows, values)
            settled = sweep % 4 == 0 and abs(updated - values[cells]).max() <= TOLERANCE * np.ptp(values)
            values[cells] = updated
            if settled:
                break
        return values

    def _table(self, allowed: Array) -> Array:
        """A cell whose masks were not seen allows what its state does at any level, or else everything."""
        keys, actions = np.divmod(allowed, self.spec.n_actions)
        cells, found = self.find(keys)
        own = np.zeros_like(self.tried)
        own[actions[found], cells[found]] = True
        by_state = np.zeros((len(own), max(self.states.max(), keys[-1] // self.n_levels) + 1), bool)
        by_state[actions, keys // self.n_levels] = True
        table = np.where(own.any(0), own, by_state[:, self.states])
        return table | ~table.any(0)
