"""A sweep: tasks × horizons × agents × seeds."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bmdp_agents.benchmark.agents import AGENTS
from bmdp_agents.benchmark.names import unknown
from bmdp_agents.benchmark.settings import Budget, Method, Run, Task
from bmdp_agents.benchmark.tasks import is_named, unknown_env, with_horizon

DEFAULT_BUDGET = Budget(1_000)
DEFAULT_SEEDS = 5
FIRST_TUNING_SEED = 1_000  # reported seeds count from 0 and stay below it
MAX_RUNS = 100_000


@dataclass(frozen=True)
class TaskEntry:
    """A task, with the horizons and budget that it has in place of the sweep's."""

    task: Task
    horizons: Sequence[int] = ()
    budget: Budget | None = None


@dataclass(frozen=True)
class AgentEntry:
    """An agent, with what it has in place of the task's and the sweep's. `envs` limits it to those labels.

    Each combination in `grid` is tried on the tuning seeds, per task and horizon (or at `tuning_horizon`
    alone), and the best is reported on the ordinary seeds. With `per_level`, the agent's own budget is
    multiplied by the horizon.
    """

    method: Method
    budget: Budget | None = None
    envs: Sequence[str] = ()
    seeds: int | None = None
    grid: dict[str, Sequence[Any]] = field(default_factory=dict)
    tuning_horizon: int | None = None
    per_level: bool = False

    def budget_on(self, task: Task, otherwise: Budget) -> Budget:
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

    run: Run  # for seed 0, before tuning
    seeds: int
    candidates: list[dict[str, Any]]  # arguments to choose from
    tuning_task: Task
    tuning_budget: Budget
    tuning_seeds: int

    def method(self, chosen: dict[str, Any]) -> Method:
        return replace(self.run.method, args={**self.run.method.args, **chosen})

    def runs(self, chosen: dict[str, Any]) -> list[Run]:
        return [replace(self.run, method=self.method(chosen), seed=seed) for seed in range(self.seeds)]

    def tuning_runs(self, candidate: dict[str, Any]) -> list[Run]:
        if len(self.candidates) == 1:
            return []
        run = Run(self.tuning_task, self.method(candidate), self.tuning_budget, stop_when_solved=True)
        return [replace(run, seed=FIRST_TUNING_SEED + k) for k in range(self.tuning_seeds)]


class Sweep:
    """`envs` and `agents` hold names, `Task`s and `Method`s, or entries with settings of their own."""

    def __init__(
        self,
        envs: Sequence[Any],
        agents: Sequence[Any],
        *,
        horizons: Sequence[int] = (),
        seeds: int = DEFAULT_SEEDS,
        episodes: int | None = None,
        steps: int | None = None,
        stop_when_solved: bool = False,
        tuning_seeds: int = 2,
        description: str = "",
    ) -> None:
        self.envs = [_task_entry(env) for env in ([envs] if isinstance(envs, str) else envs)]
        self.agents = [_agent_entry(agent) for agent in ([agents] if isinstance(agents, str) else agents)]
        self.horizons, self.seeds, self.tuning_seeds = list(horizons), seeds, tuning_seeds
        self.budget = Budget.of(episodes, steps) or DEFAULT_BUDGET
        self.stop_when_solved, self.description = stop_when_solved, description
        labels = [entry.task.label for entry in self.envs]
        for kind, names in (("env", labels), ("agent", [a.method.label for a in self.agents])):
            if not names:
                raise ValueError(f"a sweep needs {kind}s, and has none")
            if len(set(names)) < len(names):
                raise ValueError(f"the {kind} {Counter(names).most_common(1)[0][0]!r} is listed twice")
        if len(self.envs) * len(self.agents) > MAX_RUNS:
            raise ValueError(f"the sweep pairs over {MAX_RUNS:,} envs and agents, which is the limit")
        for label in {label for agent in self.agents for label in agent.envs}.difference(labels):
            raise unknown("environment label", label, labels)

    def override(
        self,
        *,
        envs: Sequence[str] = (),
        agents: Sequence[str] = (),
        horizons: Sequence[int] = (),
        seeds: int | None = None,
        episodes: int | None = None,
        steps: int | None = None,
        env_args: dict[str, Any] | None = None,
        stop_when_solved: bool | None = None,
    ) -> "Sweep":
        """A copy with these in place of its own. An env or agent named by its label keeps its settings."""
        own_envs = {entry.task.label: entry for entry in self.envs}
        own_agents = {entry.method.label: entry for entry in self.agents}
        budget, other = Budget.of(episodes, steps), Sweep.__new__(Sweep)
        vars(other).update(vars(self), envs=[], agents=[])
        for name in dict.fromkeys(envs or own_envs):
            if name not in own_envs and not is_named(name):
                raise unknown_env(name, own_envs)
            entry = own_envs.get(name) or _task_entry(name)
            task = entry.task
            if env_args:
                label = Task(task.label, env_args).label
                task = replace(task, args={**task.args, **env_args}, label=label)
            other.envs.append(TaskEntry(task, horizons or entry.horizons, entry.budget))
            for key, agent in own_agents.items():
                if name in agent.envs:
                    own_agents[key] = replace(agent, envs=[*agent.envs, task.label])
        for name in dict.fromkeys(agents or own_agents):
            if name not in own_agents and name not in AGENTS and ":" not in name:
                raise unknown("agent", name, {**own_agents, **AGENTS})
            agent = own_agents.get(name) or _agent_entry(name)
            if budget is not None:
                agent = replace(agent, budget=budget, per_level=False)
            other.agents.append(agent if seeds is None else replace(agent, seeds=seeds))
        if stop_when_solved is not None:
            other.stop_when_solved = stop_when_solved
        return other

    def cells(self) -> list[Cell]:
        cells, total = [], 0
        for cell in self._cells():
            total += cell.seeds + cell.tuning_seeds * len(cell.candidates) * (len(cell.candidates) > 1)
            if total > MAX_RUNS:
                raise ValueError(f"the sweep has over {MAX_RUNS:,} runs, which is the limit")
            cells.append(cell)
        if not cells:
            raise ValueError("none of these agents runs on any of these environments")
        return cells

    def _cells(self) -> Iterator[Cell]:
        for entry in self.envs:
            own = entry.task.horizon or entry.task.args.get("horizon")
            for horizon in dict.fromkeys(entry.horizons or ([own] if own else self.horizons) or [None]):
                task = with_horizon(replace(entry.task, horizon=horizon))
                for agent in self.agents:
                    if not agent.envs or task.label in agent.envs:
                        yield self._cell(task, agent, entry.budget or self.budget)

    def _cell(self, task: Task, agent: AgentEntry, budget: Budget) -> Cell:
        seeds = self.seeds if agent.seeds is None else agent.seeds
        if not 1 <= seeds <= FIRST_TUNING_SEED or self.tuning_seeds < 1:
            raise ValueError(f"seeds and tuning_seeds must be from 1 to {FIRST_TUNING_SEED:,}")
        if not 1 <= math.prod(map(len, agent.grid.values())) <= MAX_RUNS:
            raise ValueError(f"the grid of {agent.method.label!r} must have 1 to {MAX_RUNS:,} combinations")
        grid = [dict(zip(agent.grid, row, strict=True)) for row in itertools.product(*agent.grid.values())]
        run = Run(task, agent.method, agent.budget_on(task, budget), 0, self.stop_when_solved)
        tuning_task = replace(task, horizon=agent.tuning_horizon or task.horizon)
        return Cell(run, seeds, grid, tuning_task, agent.budget_on(tuning_task, budget), self.tuning_seeds)


def _task_entry(env: Any) -> TaskEntry:
    return env if isinstance(env, TaskEntry) else TaskEntry(env if isinstance(env, Task) else Task(env))


def _agent_entry(agent: Any) -> AgentEntry:
    if isinstance(agent, AgentEntry):
        return agent
    return AgentEntry(agent if isinstance(agent, Method) else Method(agent))
