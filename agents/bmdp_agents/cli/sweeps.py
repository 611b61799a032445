"""`bmdp bench` and `bmdp report`."""

import shlex
import sys
from argparse import Namespace
from pathlib import Path

from bmdp_agents.benchmark import Result, Sweep, load_sweep, read_results, summary_table
from bmdp_agents.benchmark.report import tables
from bmdp_agents.benchmark.report.reporting import report_on
from bmdp_agents.benchmark.report.skyline import FACTORS, skyline_rows
from bmdp_agents.benchmark.results.archive import IN_FOLDER, SUFFIX, read_archive, write_archive
from bmdp_agents.benchmark.results.store import result_files
from bmdp_agents.benchmark.sweeping.completing import Execution
from bmdp_agents.benchmark.sweeping.runner import cell_results
from bmdp_agents.benchmark.sweeping.sweep_file import NAMED_SWEEPS
from bmdp_agents.files import path_to_read, path_to_write, protecting, require_writable

DEFAULT_AGENTS = ("decoding", "latent")


def bench(args: Namespace) -> int:
    if args.sweep is not None:
        sweep = load_sweep(args.sweep, allow=args.allow)
    elif args.envs:
        sweep = Sweep(args.envs, args.agents or DEFAULT_AGENTS)
    else:
        raise ValueError("name a sweep (try `quick`) or a TOML file, or give --envs")
    sweep = sweep.override(
        envs=_rejoined(args.envs, [entry.task.label for entry in sweep.envs]),
        agents=_rejoined(args.agents, [entry.method.label for entry in sweep.agents]),
        horizons=args.horizons,
        seeds=args.seeds,
        episodes=args.episodes,
        steps=args.steps,
        env_args=dict(args.set),
        stop_when_solved=args.stop_when_solved,
        first_seed=args.first_seed,
        vary=dict(args.vary),
        agent_vary=dict(args.agent_vary),
        times_skyline=args.times_skyline,
        policy=args.scored,
        trials=args.trials,
    )
    cells, source = sweep.cells(), _reference_file(args)
    places = {(cell.run.task.label, cell.run.task.horizon) for cell in cells}
    beside = [each for each in read_archive(source) if (each.task, each.horizon) in places] if source else []
    if source and not beside:
        raise ValueError(f"{source} has no runs on these tasks")
    with protecting([source] if source else []):
        if record := args.record and path_to_write(args.record, SUFFIX):
            require_writable(record)
        results = cell_results(cells, args.out, execution_of(args))
        if record:
            with protecting(result_files(args.out)):
                write_archive(record, results)
    if beside:
        write_archive(Path(args.out, IN_FOLDER).expanduser(), beside)
    status, results = exit_status(results), results + beside
    _name_odd_versions(results)
    if args.json:
        print(summary_table(results).to_json(orient="records"))
    else:
        print(tables.overview(results))
        if sweep.times_skyline and (pairs := skyline_rows(results, None, FACTORS)):
            print(tables.against_skyline(pairs, FACTORS))
        print(f"Medians to solve, and runs solved. For figures: bmdp report {shlex.quote(args.out)}")
    return status


def _reference_file(args: Namespace) -> Path | None:
    """A sweep's own lies beside its file."""
    if args.reference != "":
        return args.reference and path_to_read(args.reference, SUFFIX)
    own = args.sweep and Path(NAMED_SWEEPS.get(args.sweep, args.sweep)).with_suffix(SUFFIX)
    if not (own and own.is_file()):
        raise ValueError("this sweep has no reference results: name a file that --record wrote")
    return own


def _name_odd_versions(results: list[Result]) -> None:
    if (table := tables.odd_versions(results)).body:
        print(f"bmdp: warning: these runs had other library versions:\n{table}", file=sys.stderr)


def execution_of(args: Namespace) -> Execution:
    return Execution(args.jobs, args.scheduler, args.redo, not args.json)


def exit_status(results: list[Result]) -> int:
    """1 if any run failed, whose traceback is then printed."""
    failures = [result for result in results if result.error]
    if failures:
        first = failures[0]
        print(
            f"bmdp: error: {len(failures)} of {len(results)} runs failed; their files hold the tracebacks. "
            f"The first is {first.agent} on {first.task}, seed {first.seed}:\n{first.error}",
            file=sys.stderr,
        )
    return 1 if failures else 0


def _rejoined(pieces: list[str], labels: list[str]) -> list[str]:
    """A comma-separated list, with labels that hold commas themselves put together again."""
    whole = {tuple(map(str.strip, label.split(","))): label for label in labels}
    lengths = sorted({len(parts) for parts in whole} | {1}, reverse=True)
    names, start = [], 0
    while start < len(pieces):
        runs = (tuple(pieces[start : start + length]) for length in lengths)
        parts = next((run for run in runs if run in whole), (pieces[start],))
        names.append(whole.get(parts, parts[0]))
        start += len(parts)
    return names


def report(args: Namespace) -> int:
    results, within = read_results(args.folder, skip_damaged=True), args.within or FACTORS
    written = report_on(results, args.folder, args.out, args.x, args.y, args.skyline, within)
    _name_odd_versions(results)
    if args.json:
        print(summary_table(results).to_json(orient="records"))
        return 0
    print(tables.details(results))
    if pairs := skyline_rows(results, args.skyline, within):
        print(tables.against_skyline(pairs, within))
    print(f"Wrote {', '.join(dict.fromkeys(path.stem for path in written))} in {written[0].parent}")
    return 0
