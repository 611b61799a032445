"""What a sweep lists, and the cells that the lists multiply out to."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from bmdp_agents.arguments import check_fields
from bmdp_agents.benchmark.catalogue.settings import Budget, Method, Run, Task, default_label

FIRST_TUNING_SEED = 1_000  # reported seeds count from 0 and stay below it
MAX_RUNS = 100_000

Grid = Mapping[str, Sequence[Any]]
Part = TypeVar("Part", Task, Method)


@dataclass(frozen=True)
class TaskEntry:
    """A task in a sweep.

    Args:
        task: the task.
        horizons, budget: its own, in place of the sweep's.
        vary: a list of values for each of some arguments. Every combination is a task of its own.
        whole_budget: its runs ignore the sweep's `stop_when_solved` and `times_skyline`.
    """

    task: Task
    horizons: Sequence[int] = ()
    budget: Budget | None = None
    vary: Grid = field(default_factory=dict)
    whole_budget: bool = False


@dataclass(frozen=True)
class AgentEntry:
    """An agent in a sweep.

    Args:
        method: the agent.
        budget, seeds, policy, trials: its own, in place of the task's and the sweep's.
        envs: limits it to the tasks with these labels.
        grid: a list of values for each argument to tune. Every combination is tried on the tuning seeds, per
            task and horizon, and the best is reported on the ordinary seeds.
        tuning_horizon: tune at this horizon alone.
        per_level: multiply its own budget by the horizon.
        vary: like `grid`, but every combination is reported as an agent of its own.
    """

    method: Method
    budget: Budget | None = None
    envs: Sequence[str] = ()
    seeds: int | None = None
    grid: dict[str, Sequence[Any]] = field(default_factory=dict)
    tuning_horizon: int | None = None
    per_level: bool = False
    vary: Grid = field(default_factory=dict)
    policy: str | None = None
    trials: int | None = None

    def __post_init__(self) -> None:
        check_fields(self)

    def budget_on(self, task: Task, otherwise: Budget) -> Budget:
        """Its own budget at the task's horizon, or `otherwise` if it has none.

        Raises:
            ValueError: if `per_level` is set without a budget or a horizon.
        """
        if not self.per_level:
            return self.budget or otherwise
        if self.budget is None or task.horizon is None:
            raise ValueError(
                f"{self.method.label} on {task.label}: per_level needs the agent's own budget, and a horizon"
            )
        return replace(self.budget, amount=self.budget.amount * task.horizon)


@dataclass(frozen=True)
class Cell:
    """One row of a report: an agent on a task at one horizon."""

    run: Run  # for the first seed, before tuning
    seeds: int
    candidates: list[dict[str, Any]]  # arguments to choose from
    tuning_task: Task
    tuning_budget: Budget
    tuning_seeds: int
    space: dict[str, Any] = field(default_factory=dict)  # to search, in so many trials
    trials: int = 1

    @property
    def is_tuned(self) -> bool:
        return len(self.candidates) > 1 or bool(self.space)

    def method(self, chosen: dict[str, Any]) -> Method:
        return replace(self.run.method, args={**self.run.method.args, **chosen})

    def runs(self, chosen: dict[str, Any]) -> list[Run]:
        method, task = self.method(chosen), self.tuning_task
        if self.is_tuned:
            horizon = f" at H={task.horizon}" if task.horizon else ""
            method = replace(method, tuned_on=f"{task.label}{horizon}, in this sweep")
        return [replace(self.run, method=method, seed=self.run.seed + k) for k in range(self.seeds)]

    def tuning_runs(self, candidate: dict[str, Any]) -> list[Run]:
        if not self.is_tuned:
            return []
        run = Run(
            self.tuning_task,
            self.method(candidate),
            self.tuning_budget,
            stop_when_solved=True,
            policy=self.run.policy,
        )
        return [replace(run, seed=FIRST_TUNING_SEED + k) for k in range(self.tuning_seeds)]


def combinations(grid: Grid, name: str) -> list[dict[str, Any]]:
    """Every way to take one value of each argument. `name` says whose they are, in an error."""
    for key, values in grid.items():
        if isinstance(values, str) or not hasattr(values, "__len__"):
            raise ValueError(f"{name} needs a list of values for {key}, not {values!r:.60}")
    if not 1 <= math.prod(map(len, grid.values())) <= MAX_RUNS:
        raise ValueError(f"{name} must have 1 to {MAX_RUNS:,} combinations")
    return [dict(zip(grid, row, strict=True)) for row in itertools.product(*grid.values())]


def varied(part: Part, vary: Grid) -> Iterator[Part]:
    """The task or agent with each combination of arguments, which its label then ends with."""
    labelled = {
        default_label(part.label, args): args for args in combinations(vary, f"vary of {part.label!r}")
    }
    for label, args in labelled.items():
        yield replace(part, args={**part.args, **args}, label=label)
