"""From a folder of results to tables and figures."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from bmdp_agents.benchmark.report import markup, tables
from bmdp_agents.benchmark.report.aggregate import aggregate_table, improvement_table
from bmdp_agents.benchmark.report.skyline import FACTORS, skyline_rows
from bmdp_agents.benchmark.report.summary import runs_table, summary_table
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.store import in_file_name, read_results, result_files
from bmdp_agents.files import protecting, require_writable, write_whole
from bmdp_agents.names import unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# With no date and a fixed salt, the same results give the same files.
_FORMATS = {
    "png": {"dpi": 130},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
_TEXT_STAYS_TEXT = {"svg.hashsalt": "bmdp", "svg.fonttype": "none", "pdf.fonttype": 42, "text.usetex": False}


def write_report(
    folder: str | Path,
    out: str | Path | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    skyline: str | None = None,
    within: Sequence[float] = FACTORS,
) -> list[Path]:
    """Write a sweep's tables and figures, and return their paths. A damaged result is named and skipped.

    Args:
        folder: the sweep's `out`.
        out: where they go; by default `folder`'s subfolder `report`.
        x: also plot episodes to solve against this argument of the environments or the agents.
        y: also plot this metric over training, such as "accuracy" or "coverage".
        skyline, within: as in `skyline_table`.

    Raises:
        ValueError: if there are no results, `out` is unwritable, or `x`, `y` or `skyline` is unknown.
    """
    return report_on(read_results(folder, skip_damaged=True), folder, out, x, y, skyline, within)


def report_on(
    results: list[Result],
    folder: str | Path,
    out: str | Path | None,
    x: str | None,
    y: str | None,
    skyline: str | None,
    within: Sequence[float],
) -> list[Path]:
    out = (Path(folder, "report") if out is None else Path(out)).expanduser()
    with protecting(result_files(folder)):
        require_writable(out / "table.md")
        return write_files(out, _texts(results, skyline, within), lambda: _figures(results, x, y, skyline))


def write_files(
    out: Path, texts: Iterable[tuple[str, str]], draw: "Callable[[], dict[str, Figure]]"
) -> list[Path]:
    """Write each text under its name, and each figure in every format. All are made before any is written."""
    from matplotlib import rc_context

    with rc_context(_TEXT_STAYS_TEXT):  # type: ignore[arg-type]
        drawn, files = draw(), {name: text.encode() for name, text in texts}
        for name, figure in drawn.items():
            for suffix, options in _FORMATS.items():
                figure.savefig(content := BytesIO(), format=suffix, **options)  # type: ignore[arg-type]
                figure.set_layout_engine("none")  # laying out takes most of the time, and once is enough
                files[f"{name}.{suffix}"] = content.getvalue()
    for name, content_bytes in files.items():
        write_whole(out / name, content_bytes)
    return [out / name for name in files]


def _texts(results: list[Result], skyline: str | None, within: Sequence[float]) -> Iterator[tuple[str, str]]:
    import pandas as pd

    pairs = skyline_rows(results, skyline, within)
    means, chances = aggregate_table(results, skyline), improvement_table(results, skyline)
    contents = {
        "overview": (tables.overview(results), None),
        "versions": (tables.odd_versions(results), None),
        "table": (tables.details(results), summary_table(results)),
        "skyline": (tables.against_skyline(pairs, within), pd.DataFrame(pairs)),
        "aggregate": (tables.across_tasks(means.to_dict("records"), "iqm", "interquartile mean"), means),
        "improvement": (
            tables.across_tasks(chances.to_dict("records"), "probability", "chance to win"),
            chances,
        ),
    }
    for name, (table, numbers) in contents.items():
        if table.body:
            yield f"{name}.md", markup.markdown(*table)
            yield f"{name}.tex", markup.latex(*table)
            if numbers is not None:
                yield f"{name}.csv", markup.csv(numbers)
    yield "runs.csv", markup.csv(runs_table(results))


def _figures(results: list[Result], x: str | None, y: str | None, skyline: str | None) -> "dict[str, Figure]":
    from bmdp_agents.benchmark.report.figures import learning_curves, profiles
    from bmdp_agents.benchmark.report.scaling import scaling

    drawn: dict[str, Figure | None] = {}
    if x not in (None, "horizon"):
        drawn[f"scaling-{in_file_name(str(x))}"] = scaling(results, str(x))
    if y is not None:
        recorded = [name for r in results for name, values in r.metrics.items() if set(values) - {None}]
        if y not in ("value", "regret", *recorded):
            raise unknown("metric", y, dict.fromkeys(["value", "regret", *recorded]))
        drawn[f"curves-{in_file_name(y)}"] = learning_curves(results, y)
    if x == "horizon" or any(result.horizon for result in results):
        drawn["scaling"] = scaling(results)
    drawn.update(curves=learning_curves(results), regret=learning_curves(results, "regret"))
    drawn["training"] = learning_curves(results, "training return")
    drawn["profiles"] = profiles(results, skyline)
    return {name: figure for name, figure in drawn.items() if figure is not None}
