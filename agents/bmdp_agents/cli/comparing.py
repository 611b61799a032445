"""`bmdp tune` and `bmdp score`."""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from bmdp_agents.benchmark.catalogue.settings import Method, Task
from bmdp_agents.benchmark.report.markup import Label
from bmdp_agents.benchmark.report.tables import Table
from bmdp_agents.benchmark.scorecard import scores as scoring
from bmdp_agents.benchmark.scorecard import tuning
from bmdp_agents.benchmark.scorecard.battery import battery_cells
from bmdp_agents.benchmark.sweeping.runner import cell_results
from bmdp_agents.cli.paths import check_writable
from bmdp_agents.cli.sweeps import execution_of, exit_status


def tune(args: Namespace) -> int:
    envs = dict.fromkeys(args.envs) or {task.env: task.horizon for task in tuning.TASKS}
    tasks = [
        Task(env, dict(args.set), horizon, threshold=args.threshold)
        for env, own in envs.items()
        for horizon in dict.fromkeys(args.horizons or [own])
    ]
    found = tuning.tune(
        Method(args.agent, dict(args.agent_set)),
        args.out,
        space=dict(args.search) or None,
        envs=tasks,
        trials=args.trials or tuning.TRIALS,
        seeds=args.seeds or tuning.SEEDS,
        episodes=args.episodes,
        steps=args.steps,
        jobs=args.jobs,
        scheduler=args.scheduler,
        progress_bar=not args.json,
    )
    if args.json:
        print(json.dumps(asdict(found), default=repr))
        return 0
    runs = len(tasks) * len(found.search["seeds"])
    body = [
        [str(k), f"{t['score']:,.0f}" if t["score"] else "failed", f"{t['solved']}/{runs}", _words(t["args"])]
        for k, t in enumerate(found.trials)
    ]
    print(Table(["trial", f"{found.search['budget']['unit']} to solve", "solved", "arguments"], body))
    print(f"Best: {_words(found.args)}\nWrote {Path(args.out, found.file_name)}")
    return 0


def _words(args: dict[str, object]) -> str:
    pairs = [
        f"{key}={value:.3g}" if type(value) is float else f"{key}={value}" for key, value in args.items()
    ]
    return Label(" ".join(pairs) or "the defaults")


def score(args: Namespace) -> int:
    methods = [Method(name, dict(args.agent_set)) for name in args.agent]
    if args.record is not None:
        check_writable("--record", Path(args.record, "record.json"))
    results = cell_results(battery_cells(methods, args.quick), args.out, execution_of(args))
    if args.record is not None:
        scoring.write_records(results, methods, Path(args.record).expanduser(), args.quick)
    table = scoring.scorecard(results, methods, args.out, args.quick)
    folder = Path(args.out, scoring.FOLDER).expanduser()
    if args.json:
        print(table.to_json(orient="records"))
    else:
        print((folder / "scorecard.md").read_text(encoding="utf-8"))
        print(f"The skyline's episodes over the agent's, and 0 when unsolved. Wrote scorecard in {folder}")
    return exit_status(results)
