"""A plan being followed."""

import math

import numpy as np

from bmdp_agents.learners.model import Model
from bmdp_agents.protocols import Array, Episode
from bmdp_agents.schema import saved

TIE = 1e-9  # the relative size of a tie-break: above rounding error, below any real difference
LEAST_SCALE = 1e-3  # scores that should be 0 have rounding error too
REPLAN_GROWTH = 0.25  # a plan is out of date once a pair that it plays, or all data, have grown by this share
FREE_PAIRS = 80  # so many for each level cost no more to plan on than the level itself
PAIRS_PER_STEP = 20  # a plan over n more pairs lasts at least n/20 steps, so that time per step is bounded,
AFFORDABLE_GROWTH = 0.02  # or until the data have grown by this share, which can happen only so often


@saved("route", "scores visits n_levels steps cells choices plays outdated met_untried _first_try _got_lost")
class Route:
    """Plays the best-scored action of each cell, and notes when the scores are out of date.

    Args:
        model: What was planned on.
        scores: Higher is better, [actions, cells].
        steps: How many steps the learner has seen.
        rng: Breaks ties.

    Attributes:
        outdated: Whether a new plan might well differ.
        met_untried: Whether an untried action was played since `end_episode`.
    """

    def __init__(self, model: Model, scores: Array, steps: int, rng: np.random.Generator) -> None:
        self.scores = scores + TIE * (np.abs(scores).max(0) + LEAST_SCALE) * rng.random(scores.shape)
        self.visits = model.visits.copy()
        self.n_levels, self.steps = model.n_levels, steps
        self.cells: dict[int, int] = dict(zip(model.keys.tolist(), range(model.n_cells), strict=True))
        choices = self.scores.argmax(0)
        self.choices: list[int] = choices.tolist()
        tries = self.visits[choices, np.arange(model.n_cells)]
        # Plays left before the plan is out of date; -1 for an untried action.
        self.plays: list[int] = (np.ceil(REPLAN_GROWTH * tries).astype(np.int64) - 1).tolist()
        self.outdated = self.met_untried = self._got_lost = False
        self._first_try: tuple[int, int] | None = None

    def act(self, level: int, state: int) -> int | None:
        """The action to play, or None in a cell that the plan does not know."""
        cell = self.cells.get(state * self.n_levels + level)
        if cell is None:
            self.outdated = self.met_untried = self._got_lost = True
            return None
        action, plays = self.choices[cell], self.plays[cell]
        if plays > 0:
            self.plays[cell] = plays - 1
        else:
            self.outdated = True
            if plays < 0:
                if not self.met_untried:
                    self.met_untried, self._first_try = True, (level, cell)
                self._move_on(cell, action)
        return action

    def is_due(self, steps: int) -> bool:
        """Whether a new plan is called for and worth its time, now that the learner has seen `steps`."""
        since = steps - self.steps
        if not self.outdated:
            return since > REPLAN_GROWTH * self.steps
        price = (self.scores.size - FREE_PAIRS * self.n_levels) / PAIRS_PER_STEP
        return since > 0 and since >= min(price, AFFORDABLE_GROWTH * self.steps)

    def led_nowhere(self, episode: Episode) -> bool:
        """Whether the episode's first untried action led to a much duller cell, and another is next in line.

        A new search would then return to the same cell. In a lock that is most episodes.
        """
        if self._first_try is None or self._got_lost:
            return False
        level, cell = self._first_try
        if level + 1 >= min(self.n_levels, len(episode.actions)) or self.plays[cell] >= 0:
            return False
        successor = self.cells.get(int(episode.states[level + 1]) * self.n_levels + level + 1)
        return successor is not None and self.scores[:, successor].max() < self.scores[:, cell].max() / 2

    def end_episode(self) -> None:
        """Forget what was met in the episode just played."""
        self.met_untried, self._got_lost, self._first_try = False, False, None

    def _move_on(self, cell: int, action: int) -> None:
        """Take the next best action here from now on, as a new plan probably would."""
        scores = self.scores[:, cell].tolist()
        self.visits[action, cell] += 1
        self.scores[action, cell] = scores[action] = math.nextafter(min(scores), -math.inf)
        self.choices[cell] = action = scores.index(max(scores))
        self.plays[cell] = 0 if self.visits.item(action, cell) else -1
