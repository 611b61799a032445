"""A cached plan, which notes when it is out of date."""

import numpy as np

from bmdp_agents.learners.model import Model
from bmdp_agents.protocols import Array, Episode
from bmdp_agents.schema import saved

TIE = 1e-9  # the relative size of a tie-break: above rounding error, below any real difference
LEAST_SCALE = 1e-3  # scores that should be 0 have rounding error too
REPLAN_GROWTH = 0.5  # a plan is out of date once a pair that it plays, or all data, have grown by this share
FREE_PAIRS = 80  # so many for each level cost no more to plan on than the level itself
PAIRS_PER_STEP = 20  # a plan over n more pairs lasts at least n/20 steps, so that time per step is bounded,
AFFORDABLE_GROWTH = 0.02  # or until the data have grown by this share, which can happen only so often
STATIONARY_PAIRS_PER_STEP = 150  # with no reset to end it, an old plan wastes every step that it lasts
DEAD_END = 0.5  # of a cell's value: a successor worth less is no reason for a new plan
UNTRIED = -1  # in place of the plays left


@saved(
    "cached-plan",
    "scores tried cells choices plays turns n_levels shared steps least_steps rng outdated lost first_try",
)
class CachedPlan:
    """Plays the best-scored action of each cell.

    Where that action is untried, or the cell is unknown, it plays all actions in turn, best first. That is
    what new plans would do too, and it cannot get stuck on an action that changes nothing.

    Args:
        model: What was planned on.
        scores: Higher is better, [actions, cells].
        steps: How many steps the learner has seen.
        rng: Breaks ties.
        shared: Whether a try at one level counts at all of them.

    Attributes:
        outdated: Whether a new plan might well differ.
        lost: Whether the running episode has met an unknown cell.
        first_try: The level and cell of the running episode's first untried action.
    """

    def __init__(
        self, model: Model, scores: Array, steps: int, rng: np.random.Generator, shared: bool = False
    ) -> None:
        scale = np.abs(scores, where=model.allowed, out=np.zeros_like(scores)).max(0) + LEAST_SCALE
        self.scores = np.where(model.allowed, scores + TIE * scale * rng.random(scores.shape), -np.inf)
        self.tried, self.n_levels, self.shared, self.steps, self.rng = (
            model.tried,
            model.n_levels,
            shared,
            steps,
            rng,
        )
        self.cells: dict[int, int] = dict(zip(model.keys.tolist(), range(model.n_cells), strict=True))
        choices = self.scores.argmax(0)
        self.choices: list[int] = choices.tolist()
        tries = model.visits[choices, np.arange(model.n_cells)]
        self.plays: list[int] = (np.ceil(REPLAN_GROWTH * tries).astype(np.int64) - 1).tolist()  # left to each
        self.turns: dict[int, list[int]] = {}
        rate = PAIRS_PER_STEP if model.spec.horizon else STATIONARY_PAIRS_PER_STEP
        price = (scores.size - FREE_PAIRS * model.n_levels) / rate
        self.least_steps = max(1.0, min(price, AFFORDABLE_GROWTH * steps))
        self.outdated = self.lost = False
        self.first_try: tuple[int, int] | None = None

    def act(self, level: int, state: int, mask: Array | None = None) -> int:
        """The action to play, which `mask` allows."""
        cell = self.cells.get(state * self.n_levels + level)
        if cell is not None:
            action, plays = self.choices[cell], self.plays[cell]
            if plays > 0:
                self.plays[cell] = plays - 1
            else:
                self.outdated = True
            if plays != UNTRIED:
                if mask is None or mask[action]:
                    return action
                return next(each for each in self._ranking(cell) if mask[each])
            self.first_try = self.first_try or (level, cell)
        else:
            self.outdated = self.lost = True
        place = self._place(level, state)
        turns = self.turns.get(place) or self.turns.setdefault(place, self._ranking(cell))
        action = turns[0] if mask is None else next(each for each in turns if mask[each])
        turns.remove(action)
        turns.append(action)
        return action

    def is_due(self, steps: int) -> bool:
        """Whether a new plan is called for and worth its time, now that the learner has seen `steps`."""
        return steps - self.steps >= (self.least_steps if self.outdated else REPLAN_GROWTH * self.steps)

    def met_dead_end(self, episode: Episode) -> bool:
        """Whether the episode's first untried action led to a much poorer cell, and another is next in turn.

        A new plan would then return to the same cell. In a lock that is most episodes.
        """
        if self.first_try is None or self.lost:
            return False
        level, cell = self.first_try
        if level + 1 >= min(self.n_levels, len(episode.actions)):
            return False
        state, successor = episode.states[level : level + 2].tolist()
        turns, after = (
            self.turns.get(self._place(level, state)),
            self.cells.get(successor * self.n_levels + level + 1),
        )
        if turns is None or after is None or self.tried[turns[0], cell] or turns[0] == self.choices[cell]:
            return False
        return bool(self.scores[:, after].max() < DEAD_END * self.scores[turns[0], cell])

    def _place(self, level: int, state: int) -> int:
        return state if self.shared else state * self.n_levels + level

    def _ranking(self, cell: int | None) -> list[int]:
        scores = self.rng.random(len(self.scores)) if cell is None else -self.scores[:, cell]
        return scores.argsort().tolist()
