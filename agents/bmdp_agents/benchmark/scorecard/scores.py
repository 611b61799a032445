"""An agent's scores on the battery, beside the reference results that ship with the package."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, Literal

from bmdp_agents.arguments import check_arguments
from bmdp_agents.benchmark.catalogue.agents import SKYLINE
from bmdp_agents.benchmark.catalogue.settings import Method
from bmdp_agents.benchmark.report.skyline import spent
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.store import in_file_name
from bmdp_agents.benchmark.scorecard import battery as standard
from bmdp_agents.benchmark.scorecard.bsuite.scores import bsuite_results, bsuite_scorecard
from bmdp_agents.benchmark.scorecard.card import write_scorecard
from bmdp_agents.benchmark.sweeping.completing import Execution
from bmdp_agents.benchmark.sweeping.runner import cell_results
from bmdp_agents.files import write_whole

if TYPE_CHECKING:
    import pandas as pd

REFERENCES = Path(__file__).parents[1] / "reference"
FOLDER = "scorecard"


@dataclass(frozen=True)
class Record:
    """An agent's episodes to solve on each task and seed. Holding no ratios, it outlasts a new skyline."""

    agent: str
    battery: int
    solved_at: dict[str, list[int | None]]
    failed: int
    cpu_seconds: float
    versions: dict[str, str]

    @classmethod
    def of(cls, results: list[Result]) -> "Record":
        solved_at: dict[str, list[int | None]] = {}
        for result in sorted(results, key=lambda result: result.seed):
            solved_at.setdefault(result.task, []).append(result.solved_at)
        failed, seconds = sum(bool(r.error) for r in results), sum(r.cpu_seconds or 0 for r in results)
        return cls(
            results[0].agent, standard.VERSION, solved_at, failed, round(seconds, 1), results[0].versions
        )

    def covers(self, skyline: list[Result]) -> bool:
        has_runs = all(run.seed < len(self.solved_at.get(run.task, ())) for run in skyline)
        return has_runs and self.battery == standard.VERSION


def score(
    agents: Any,
    out: str | Path,
    *,
    battery: Literal["standard", "bsuite"] = "standard",
    experiments: Sequence[str] = (),
    quick: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    redo: bool = False,
    progress_bar: bool = False,
) -> "pd.DataFrame":
    """Run a fixed battery, and write its scorecard to `out`'s subfolder `scorecard`.

    In the standard battery a run scores the skyline's episodes to solve over its own, and 0 if it is unsolved
    or failed. An axis scores the interquartile mean of its runs, and `overall` is the mean of the axes. The
    axes of "bsuite" are 13 of its experiments, scored by its own rules.

    Args:
        agents: a `Method` or what one takes as its `agent`, or a list of them.
        out: the folder. Runs that it holds are not repeated, unless they failed.
        battery: which one.
        experiments: only these of bsuite's.
        quick: run one task of each axis on one seed, or three settings of each experiment.
        jobs, scheduler, redo, progress_bar: as in `run_sweep`.

    Returns:
        A row for each agent and each reference result: a column for each axis, `overall`, and the numbers
        of `runs` and of those `failed`.

    Raises:
        ValueError: before any run, if a setting is wrong, or `out` is unwritable or in use.
        ImportError: for "bsuite", without that package.
    """
    check_arguments(score, {"battery": battery, "quick": quick})
    listed = agents if isinstance(agents, list | tuple) else [agents]
    methods = [agent if isinstance(agent, Method) else Method(agent) for agent in listed]
    experiments = [experiments] if isinstance(experiments, str) else experiments
    return run_battery(
        methods, out, battery, experiments, quick, Execution(jobs, scheduler, redo, progress_bar)
    )[1]


def run_battery(
    methods: Sequence[Method],
    out: str | Path,
    battery: str,
    experiments: Sequence[str],
    quick: bool,
    execution: Execution,
    record: Path | None = None,
) -> "tuple[list[Result], pd.DataFrame]":
    if not methods:
        raise ValueError("name at least one agent")
    if battery == "bsuite":
        if record is not None:
            raise ValueError(
                "only the standard battery is recorded: bsuite's references are published scores"
            )
        results = bsuite_results(methods, out, quick, experiments, execution)
        return results, bsuite_scorecard(results, Path(out, FOLDER).expanduser(), quick)
    if experiments:
        raise ValueError("experiments can be chosen in the battery bsuite alone")
    results = cell_results(standard.battery_cells(methods, quick), out, execution)
    if record is not None:
        write_records(results, methods, record, quick)
    return results, scorecard(results, methods, out, quick)


def scorecard(
    results: list[Result], methods: Sequence[Method], out: str | Path, quick: bool
) -> "pd.DataFrame":
    import pandas as pd

    skyline = [result for result in results if result.agent == SKYLINE]
    for run in skyline:
        if run.error:
            raise ValueError(f"the skyline failed on {run.task}, so nothing can be scored:\n{run.error}")
    shipped = [Record(**json.loads(path.read_bytes())) for path in sorted(REFERENCES.glob("*.json"))]
    references = {record.agent: record for record in shipped if record.covers(skyline)}
    rows = [_row(record, skyline, False) for record in _records(results, methods)]
    table = pd.DataFrame(rows + [_row(record, skyline, True) for record in references.values()])
    title = f"Battery {standard.VERSION}" + ", quick" * quick
    write_scorecard(table, [*standard.AXES, "overall"], title, Path(out, FOLDER).expanduser())
    return table


def write_records(results: list[Result], methods: Sequence[Method], folder: Path, quick: bool) -> None:
    """In the form of the reference results."""
    for record in _records(results, methods):
        name = f"battery-{standard.VERSION}{'-quick' * quick}-{in_file_name(record.agent)}.json"
        write_whole(folder / name, f"{json.dumps(asdict(record))}\n".encode())


def _records(results: list[Result], methods: Sequence[Method]) -> list[Record]:
    return [Record.of([result for result in results if result.agent == method.label]) for method in methods]


def _row(record: Record, skyline: list[Result], reference: bool) -> dict[str, Any]:
    from scipy.stats import trim_mean

    pairs = [(run, record.solved_at[run.task][run.seed]) for run in skyline]
    axes = {}
    for axis, entries in standard.AXES.items():
        labels = {entry.task.label for entry in entries}
        scores = [spent(run, "episodes") / own if own else 0.0 for run, own in pairs if run.task in labels]
        axes[axis] = float(trim_mean(scores, 0.25))
    counts = {"runs": len(pairs), "solved": sum(bool(own) for _, own in pairs), "failed": record.failed}
    return {"agent": record.agent, "reference": reference, **axes, "overall": fmean(axes.values()), **counts}
