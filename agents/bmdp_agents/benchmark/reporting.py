"""From a folder of results to tables and figures."""

from pathlib import Path

from bmdp_agents.benchmark import tables
from bmdp_agents.benchmark.store import read_results
from bmdp_agents.benchmark.summary import runs_table, summary_table

PNG_DPI = 130


def write_report(folder: str | Path, out: str | Path | None = None) -> list[Path]:
    """Write the tables and figures for a sweep's folder into `out`, by default its `report` subfolder."""
    from matplotlib import rc_context

    from bmdp_agents.benchmark import figures

    results = read_results(folder)
    out = Path(folder, "report") if out is None else Path(out)
    out.mkdir(parents=True, exist_ok=True)
    texts = {
        "overview.md": tables.overview(results),
        "table.md": tables.details(results),
        "table.csv": tables.csv(summary_table(results)),
        "runs.csv": tables.csv(runs_table(results)),
    }
    for name, text in texts.items():
        (out / name).write_text(text, encoding="utf-8")
    written = [out / name for name in texts]

    drawn = {}
    if not all(result.error for result in results):
        drawn["curves"] = figures.learning_curves(results)
    if any(result.horizon for result in results):
        drawn["scaling"] = figures.scaling(results)
    with rc_context({"svg.hashsalt": "bmdp"}):  # with no date either, the same results give the same file
        for name, figure in drawn.items():
            figure.savefig(out / f"{name}.png", dpi=PNG_DPI)
            figure.savefig(out / f"{name}.svg", metadata={"Date": None})
            written += [out / f"{name}.png", out / f"{name}.svg"]
    return written
