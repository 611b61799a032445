"""Decides when to search for splits."""

from bmdp_agents.experience.step_log import StepLog
from bmdp_agents.memory.automaton import Memory
from bmdp_agents.memory.search import find_splits
from bmdp_agents.schema import saved

LEAST_GROWTH, MOST_GROWTH = 1.1, 1.4  # of the log between two searches
LEAST_TRAJECTORIES = 12  # fewer cannot hold the evidence for a split
SEARCHED_STEPS = 2**20  # the latest, which bounds a search's time and memory


@saved("memory-fitter", "discount doubt", resume="_due")
class MemoryFitter:
    """Searches again by the time that the best evidence so far would be enough.

    Attributes:
        doubt: Why history mattered, with no split to capture it, at the last search.
    """

    _due: float = LEAST_TRAJECTORIES

    def __init__(self, discount: float) -> None:
        self.discount = discount
        self.doubt: str | None = None

    def refit(self, memory: Memory, log: StepLog, relabelled: bool) -> Memory:
        """`memory` itself, unless there is a new split or its splits rest on labels that have changed."""
        void = relabelled and bool(memory.splits)
        if not (void or log.n_trajectories >= (LEAST_TRAJECTORIES if relabelled else self._due)):
            return memory
        history, discount = log.history(most_steps=SEARCHED_STEPS), 1.0 if log.horizon else self.discount
        splits, self.doubt, evidence = find_splits(
            history, () if void else memory.splits, log.horizon, discount
        )
        growth = max(LEAST_GROWTH, 1 / evidence) if 1 / MOST_GROWTH < evidence <= 1 else MOST_GROWTH
        self._due = log.n_trajectories * growth
        if splits == memory.splits and not void:
            return memory
        memory = Memory(splits)
        if splits:
            memory.applied(log.history())  # numbers the states
        return memory
