"""`bmdp bench` and `bmdp report`."""

import shlex
import sys
from argparse import Namespace

from bmdp_agents.benchmark import Sweep, load_sweep, read_results, summary_table, tables, write_report
from bmdp_agents.benchmark.runner import sweep_results

DEFAULT_AGENTS = ("decoding", "latent")


def bench(args: Namespace) -> int:
    if args.sweep is not None:
        sweep = load_sweep(args.sweep, allow=args.allow)
    elif args.envs:
        sweep = Sweep(args.envs, args.agents or DEFAULT_AGENTS)
    else:
        raise ValueError("name a sweep (try `quick`) or a TOML file, or give --envs")
    sweep = sweep.override(
        envs=args.envs,
        agents=args.agents,
        horizons=args.horizons,
        seeds=args.seeds,
        episodes=args.episodes,
        steps=args.steps,
        env_args=dict(args.set),
        stop_when_solved=args.stop_when_solved,
    )
    results = sweep_results(sweep, args.out, args.jobs, args.scheduler, args.redo, not args.json)
    if args.json:
        print(summary_table(results).to_json(orient="records"))
    else:
        print(tables.overview(results))
        print(f"Medians to solve, and runs solved. For figures: bmdp report {shlex.quote(args.out)}")
    failures = [result for result in results if result.error]
    if failures:
        first = failures[0]
        cause = str(first.error).strip().splitlines()[-1]
        print(
            f"bmdp: error: {len(failures)} of {len(results)} runs failed; their files hold the tracebacks. "
            f"The first is {first.agent} on {first.task}, seed {first.seed}: {cause}",
            file=sys.stderr,
        )
    return 1 if failures else 0


def report(args: Namespace) -> int:
    written, results = write_report(args.folder, args.out), read_results(args.folder)
    if args.json:
        print(summary_table(results).to_json(orient="records"))
    else:
        print(tables.details(results))
        print(f"Wrote {', '.join(path.name for path in written)} in {written[0].parent}")
    return 0
