"""When to search from scratch, and when to warn, by the number of observations seen."""

from dataclasses import dataclass

from bmdp_agents.schema import saved

SHORTEST_PAUSE, DOUBTFUL_PAUSE, LONGEST_PAUSE = (
    1.4,
    2.0,
    8.0,
)  # factors by which the data grow between searches
WARNING_ROWS = 4_000


@saved("refit-schedule")
@dataclass
class Schedule:
    """Searches come soon after one that changed the states, and ever more rarely while none does."""

    rows_seen: int = 0
    rows_at_search: int = 0
    rows_when_passing: int = 0
    pause: float = SHORTEST_PAUSE
    has_warned: bool = False

    def search_is_due(self, fit_holds_up: bool) -> bool:
        pause = self.pause if fit_holds_up else min(self.pause, DOUBTFUL_PAUSE)
        return self.rows_seen >= pause * self.rows_at_search

    def searched(self, kept_states: bool, is_confirmed: bool) -> None:
        """Note a search. It `is_confirmed` if two fits found the same, well separated, states."""
        longer = min(3 * self.pause, LONGEST_PAUSE) if is_confirmed else min(1.2 * self.pause, DOUBTFUL_PAUSE)
        self.rows_at_search, self.pause = self.rows_seen, longer if kept_states else SHORTEST_PAUSE

    def warning_is_due(self, is_failing: bool, is_final: bool = False) -> bool:
        """True once: when checks have failed while the data doubled, or more data cannot help."""
        if not is_failing:
            self.rows_when_passing = self.rows_seen
        has_lasted = self.rows_seen >= max(WARNING_ROWS, 2 * self.rows_when_passing)
        is_due = (has_lasted or is_final) and not self.has_warned
        self.has_warned |= is_due
        return is_due
