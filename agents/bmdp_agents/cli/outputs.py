"""What `bmdp train` and `bmdp eval` print, draw and record about an agent."""

import json
import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import Any

from bmdp_agents import diagnostics
from bmdp_agents.base import Agent
from bmdp_agents.benchmark.catalogue.agents import sees_true_states
from bmdp_agents.benchmark.catalogue.settings import Seeds
from bmdp_agents.benchmark.catalogue.tasks import Env, make_env
from bmdp_agents.benchmark.run.evaluation import Evaluator
from bmdp_agents.benchmark.run.solved import ROUNDING, threshold_between
from bmdp_agents.cli import video
from bmdp_agents.cli.saved import Setup
from bmdp_agents.diagnostics.playing import declared_horizon
from bmdp_agents.diagnostics.states import gives_true_states


def check_outputs(args: Namespace, agent: Any, setup: Setup) -> None:
    """Refuse now what would otherwise fail once the training is done."""
    for flag in ("save", "plot", "video"):
        if getattr(args, flag, None) is None:
            continue
        if not isinstance(agent, Agent):
            raise ValueError(f"--{flag} works with bmdp_agents' own agents, not with {type(agent).__name__}")
    if getattr(args, "video", None) is not None:
        video.check_video(args.video, setup.env)
    if args.plot is not None:
        from matplotlib.backend_bases import FigureCanvasBase

        if Path(args.plot).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
            raise ValueError(f"--plot needs an image's name, such as plot.png or plot.svg, not {args.plot!r}")
        if not hasattr(agent, "decode"):
            raise ValueError(f"--plot needs an agent that tells states apart, not {type(agent).__name__}")
        if not gives_true_states(setup.env()):
            raise ValueError(f"--plot needs true states to compare with, and {setup.task.env} has none")


def report(
    agent: Any, setup: Setup, counts: tuple[int, int], episodes: int, args: Namespace, trained_in: Env | None
) -> int:
    """Evaluate on so many episodes. `counts` are the episodes and steps that training took."""
    task, seed, n_states = setup.task, Seeds.of(args.seed).evaluation, getattr(agent, "n_states", None)
    true_states = sees_true_states(setup.method)
    with closing(Evaluator(lambda: make_env(task), true_states=true_states, numbers=setup.numbers)) as judge:
        value = judge.value(agent, episodes, seed, trained_in)
    optimal, uniform = judge.optimal_value, judge.uniform_value
    facts = {
        "env": task.env,
        "horizon": task.horizon or declared_horizon(judge.env),
        "agent": setup.method.agent,
        "seed": args.seed,
        "episodes": counts[0],
        "steps": counts[1],
        "n_states": None if n_states is None else int(n_states),
        "value": value,
        "optimal_value": optimal,
        "uniform_value": uniform,
        "near_optimal": None,
        "eval_episodes": episodes,
        "scored_by": judge.scored_by,
    }
    if optimal is not None and uniform is not None:
        facts["near_optimal"] = value >= threshold_between(uniform, optimal) - ROUNDING
    print(json.dumps(facts) if args.json else _describe(facts))
    if args.plot is not None:
        diagnosis = diagnostics.diagnose(agent, trained_in or setup.env())
        diagnosis.plot(args.plot)
        if not args.json:
            print(f"\n{diagnosis}")
    if getattr(args, "video", None) is not None:
        video.record(agent, setup.env, Path(args.video).expanduser(), seed)
        print(f"Recorded {args.video}", file=sys.stderr)
    return 0


def _describe(facts: dict[str, Any]) -> str:
    against = "(mean return; the optimum is not known)"
    if facts["optimal_value"] is not None:
        against = f"of an optimal {facts['optimal_value']:.3f} (uniform policy: {facts['uniform_value']:.3f})"
    lines = [
        f"policy value   {facts['value']:.3f} {against}",
        f"episodes used  {facts['episodes']:,} ({facts['steps']:,} steps)",
    ]
    if facts["n_states"] is not None:
        lines.append(f"states found   {facts['n_states']:,}")
    return "\n".join(lines)
