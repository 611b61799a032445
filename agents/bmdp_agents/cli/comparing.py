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
    on_bsuite, record = args.battery == "bsuite", args.record and Path(args.record).expanduser()
    if record:
        check_writable("--record", record / "record.json")
    chosen = args.battery, args.experiments, args.quick
    results, table = scoring.run_battery(methods, args.out, *chosen, execution_of(args), record or None)
    card = Path(args.out, scoring.FOLDER, "bsuite.md" if on_bsuite else "scorecard.md").expanduser()
    if args.json:
        print(table.to_json(orient="records"))
    else:
        print(card.read_text(encoding="utf-8"))
        meaning = "" if on_bsuite else "The skyline's episodes over the agent's, and 0 when unsolved. "
        print(f"{meaning}Wrote {card.stem} in {card.parent}")
    return exit_status(results)
