"""The result of `diagnose`, as numbers, a table and a figure."""

from dataclasses import dataclass
from itertools import groupby
from os import PathLike
from typing import Any, Literal

from bmdp_agents.files import path_to_write, replacing

TOLERATED_SHARE = 0.1  # of the way from the optimal value down to the uniform policy's, as in "solved"
ROUNDING = 1e-9
FULL_TABLE_LEVELS = 30  # in longer tables, a run of equal rows becomes one
LISTED = 3  # merges or splits named in a cell of the table
VERDICTS = {
    "solved": "The policy is close to optimal.",
    "decoding": "Decoding failed: most value is lost at or before states that the labels confuse.",
    "exploration": "Exploration failed: the states that training saw are decoded well enough.",
}
HEADINGS = ("level", "states reached", "accuracy", "merged", "split", "lost: decoding", "lost: exploration")


@dataclass(frozen=True)
class LevelReport:
    """One level of a `Diagnosis`.

    Attributes:
        level: steps since the start of the episode.
        reachable: how many true states some policy reaches.
        reached: how many the greedy policy reached.
        accuracy: how often the label identifies the true state, averaged over states. None where so few
            episodes lasted that no state was seen twice.
        merged: groups of true states that share a label.
        split: true states with several labels.
        lost_to_decoding: the expected return lost here, at or before states that the labels confuse.
        lost_to_exploration: the rest of the expected return lost here.
    """

    level: int
    reachable: int
    reached: int
    accuracy: float | None
    merged: tuple[tuple[Any, ...], ...]
    split: tuple[Any, ...]
    lost_to_decoding: float
    lost_to_exploration: float

    def cells(self) -> tuple[str, ...]:
        """Its row of the printed table, without the level."""
        return (
            f"{self.reached} of {self.reachable}",
            "-" if self.accuracy is None else f"{self.accuracy:.0%}",
            _listed(["+".join(map(str, group)) for group in self.merged]),
            _listed(list(map(str, self.split))),
            *(f"{lost:.3g}" for lost in (self.lost_to_decoding, self.lost_to_exploration)),
        )


def _listed(names: list[str]) -> str:
    more = [f"{len(names) - LISTED} more"] if len(names) > LISTED else []
    return ", ".join(names[:LISTED] + more) or "-"


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """Prints as a table. `pandas.DataFrame(diagnosis.levels)` has the same numbers.

    Attributes:
        levels: a report for each level that some episode reached.
        optimal_value, uniform_value: of the best and of the uniformly random policy.
        mean_return: None where ground truth applies. Elsewhere it is what the greedy episodes earned, and
            the other values and losses come from a model that was estimated from play.
    """

    levels: tuple[LevelReport, ...]
    optimal_value: float
    uniform_value: float
    mean_return: float | None = None

    @property
    def gap(self) -> float:
        """The optimal value less the greedy policy's."""
        return sum(each.lost_to_decoding + each.lost_to_exploration for each in self.levels)

    @property
    def value(self) -> float:
        """The greedy policy's."""
        return self.optimal_value - self.gap if self.mean_return is None else self.mean_return

    @property
    def accuracy(self) -> float | None:
        """The mean over the levels that have one."""
        known = [each.accuracy for each in self.levels if each.accuracy is not None]
        return sum(known) / len(known) if known else None

    @property
    def verdict(self) -> Literal["solved", "decoding", "exploration"]:
        """Whether the policy is close to optimal, or else what most of its gap is laid to."""
        if self.gap <= TOLERATED_SHARE * (self.optimal_value - self.uniform_value) + ROUNDING:
            return "solved"
        return (
            "decoding" if sum(each.lost_to_decoding for each in self.levels) > self.gap / 2 else "exploration"
        )

    def _summary(self) -> str:
        value, gap = round(self.value, 9) + 0.0, round(self.gap, 9)
        figures = f"Value {value:.3g}, optimal {self.optimal_value:.3g}, gap {gap:.3g}."
        if self.mean_return is not None:
            figures += (
                "\nNo exact model applies: the value is the mean return, and the rest is estimated from play."
            )
        return f"{figures}\n{VERDICTS[self.verdict]}"

    def __repr__(self) -> str:
        rows: list[tuple[str, ...]] = [HEADINGS]
        long = len(self.levels) > FULL_TABLE_LEVELS
        for _, equal in groupby(self.levels, lambda each: each.cells() if long else each.level):
            first, *rest = equal
            rows.append((f"{first.level}-{rest[-1].level}" if rest else str(first.level), *first.cells()))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join([*("  ".join(map(str.rjust, row, widths)) for row in rows), self._summary()])

    def plot(self, path: str | PathLike[str] | None = None) -> Any:
        """A matplotlib figure, also written to `path` in the format that its suffix names."""
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator, PercentFormatter

        def column(name: str) -> list[Any]:
            return [getattr(each, name) for each in self.levels]

        figure = Figure(figsize=(9, 6.5), dpi=120, layout="constrained")
        figure.suptitle(self._summary(), fontsize=11)
        states, accuracy, losses = figure.subplots(3, sharex=True)
        levels, width = column("level"), 0.8 if len(self.levels) <= FULL_TABLE_LEVELS else 1.0
        states.bar(levels, column("reachable"), width, color="0.85", label="reachable")
        states.bar(levels, column("reached"), width, color="0.4", label="reached by the policy")
        states.set_ylabel("true states")
        states.yaxis.set_major_locator(MaxNLocator(4, integer=True))

        accuracy.plot(levels, column("accuracy"), ".-", color="0.3", label="accuracy")
        for name, marker, colour in (("merged", "x", "tab:red"), ("split", "o", "tab:green")):
            hit = [each for each in self.levels if getattr(each, name)]
            points = [each.level for each in hit], [each.accuracy for each in hit]
            accuracy.plot(*points, marker, color=colour, fillstyle="none", ms=9, label=f"states {name}")
        accuracy.set(ylabel="decoding", ylim=(-0.07, 1.07))
        accuracy.yaxis.set_major_formatter(PercentFormatter(1))

        decoding = column("lost_to_decoding")
        losses.bar(levels, decoding, width, color="tab:orange", label="to decoding")
        losses.bar(
            levels, column("lost_to_exploration"), width, decoding, color="tab:blue", label="to exploration"
        )
        tolerated = TOLERATED_SHARE * (self.optimal_value - self.uniform_value)
        worst = max(each.lost_to_decoding + each.lost_to_exploration for each in self.levels)
        losses.set(xlabel="level", ylabel="value lost", ylim=(0, 1.1 * max(worst, tolerated, ROUNDING)))
        losses.xaxis.set_major_locator(MaxNLocator(integer=True))
        for axes in figure.axes:
            axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
            axes.spines[["top", "right"]].set_visible(False)
        if path is not None:
            with replacing(target := path_to_write(path)) as file:
                figure.savefig(file, format=target.suffix[1:] or "png")
        return figure
