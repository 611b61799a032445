"""`bmdp train` and `bmdp eval`."""

import json
import os
import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import Any

from tqdm import tqdm

import bmdp_agents
from bmdp_agents.base import Agent
from bmdp_agents.benchmark.agents import agent_factory, sees_true_states
from bmdp_agents.benchmark.evaluation import Evaluator
from bmdp_agents.benchmark.meter import Meter
from bmdp_agents.benchmark.settings import MAX_EVALUATION, Budget, Method, Seeds, Task
from bmdp_agents.benchmark.single import learn_within
from bmdp_agents.benchmark.solved import EVAL_EPISODES, ROUNDING, threshold_between
from bmdp_agents.benchmark.tasks import Env, has_ground_truth, make_env, show_true_states, with_horizon
from bmdp_agents.cli import saved
from bmdp_agents.cli.parser import TRAIN_EPISODES
from bmdp_gym import BlockMDPEnv


def train(args: Namespace) -> int:
    budget = Budget.of(args.episodes, args.steps) or Budget(TRAIN_EPISODES)
    if args.resume is not None:
        task, method, agent = _load(args.resume, args)
    elif args.env is None:
        raise ValueError("name an environment, as in `bmdp train BMDP-Lock-v0`; `bmdp list` shows them")
    else:
        task = with_horizon(Task(args.env, dict(args.set), saved.given_horizon(args)))
        method = Method(args.agent or "decoding", saved.agent_args(args))
        agent = agent_factory(method, budget)(_env(task, method), seed=args.seed)
    _check_outputs(args, agent, task)
    if not isinstance(agent, Agent):
        agent, counts = _train_outsider(task, method, budget, args)
        return _report(agent, task, method, counts, EVAL_EPISODES, args)
    try:
        agent.learn(args.steps, episodes=None if args.steps else budget.amount, progress_bar=not args.json)
    finally:
        if args.save is not None and agent.num_timesteps:
            path = agent.save(args.save, metadata=saved.note(task, method))
            print(f"Saved {path} after {agent.num_episodes:,} episodes", file=sys.stderr)
    return _report(agent, task, method, (agent.num_episodes, agent.num_timesteps), EVAL_EPISODES, args)


def evaluate(args: Namespace) -> int:
    if args.episodes > MAX_EVALUATION:
        raise ValueError(f"--episodes is limited to {MAX_EVALUATION:,}, not {args.episodes:,}")
    task, method, agent = _load(args.file, args)
    _check_outputs(args, agent, task)
    return _report(agent, task, method, (agent.num_episodes, agent.num_timesteps), args.episodes, args)


def _env(task: Task, method: Method) -> Env:
    return show_true_states(make_env(task)) if sees_true_states(method) else make_env(task)


def _diagnosed_env(task: Task, method: Method) -> Env:
    """`diagnose` steps the bare environment, so true states must come from its emission."""
    env = make_env(task)
    return BlockMDPEnv(env.get_wrapper_attr("mdp"), "latent") if sees_true_states(method) else env


def _load(path: str, args: Namespace) -> tuple[Task, Method, Any]:
    from bmdp_agents.saving import read_metadata

    noted = read_metadata(path)
    task, method = with_horizon(saved.saved_task(path, noted, args)), saved.saved_method(path, noted, args)
    return task, method, Agent.load(path, _env(task, method), **saved.own_parts(args))


def _train_outsider(
    task: Task, method: Method, budget: Budget, args: Namespace
) -> tuple[Any, tuple[int, int]]:
    """An agent that is not one of ours has no counters or progress bar to rely on."""

    def tick() -> None:
        bar.update(min(meter.spent, budget.amount) - bar.n)
        meter.due = meter.spent + 1

    meter = Meter(_env(task, method), budget.unit, Seeds.of(args.seed).env, tick)
    agent = agent_factory(method, budget)(meter, seed=args.seed)
    with tqdm(total=budget.amount, unit=budget.unit[:-1], disable=args.json) as bar:
        tick()
        learn_within(agent, budget, meter)
        tick()
    return agent, (meter.episodes, meter.steps)


def _check_outputs(args: Namespace, agent: Any, task: Task) -> None:
    """Refuse now what would otherwise fail once the training is done."""
    for flag in ("save", "plot"):
        if getattr(args, flag, None) is None:
            continue
        if not isinstance(agent, Agent):
            raise ValueError(f"--{flag} works with bmdp_agents' own agents, not with {type(agent).__name__}")
        path = Path(getattr(args, flag)).expanduser().absolute()
        folder = next(parent for parent in path.parents if parent.exists())
        if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise ValueError(f"--{flag} cannot write a file at {path}")
    if args.plot is not None:
        from matplotlib.backend_bases import FigureCanvasBase

        if Path(args.plot).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
            raise ValueError(f"--plot needs an image's name, such as plot.png or plot.svg, not {args.plot!r}")
        if not hasattr(agent, "decode"):
            raise ValueError(f"--plot needs an agent that tells states apart, not {type(agent).__name__}")
        if not has_ground_truth(make_env(task)):
            raise ValueError(f"--plot needs true states to compare with, and {task.env} has none")


def _report(
    agent: Any, task: Task, method: Method, counts: tuple[int, int], episodes: int, args: Namespace
) -> int:
    with closing(Evaluator(lambda: make_env(task), true_states=sees_true_states(method))) as evaluator:
        value = evaluator.value(agent, episodes, Seeds.of(args.seed).evaluation)
    optimal, uniform, n_states = (
        evaluator.optimal_value,
        evaluator.uniform_value,
        getattr(agent, "n_states", None),
    )
    facts = {
        "env": task.env,
        "horizon": task.horizon,
        "agent": method.agent,
        "seed": args.seed,
        "episodes": counts[0],
        "steps": counts[1],
        "n_states": None if n_states is None else int(n_states),
        "value": value,
        "optimal_value": optimal,
        "uniform_value": uniform,
        "near_optimal": None,
        "eval_episodes": episodes,
    }
    if optimal is not None and uniform is not None:
        facts["near_optimal"] = value >= threshold_between(uniform, optimal) - ROUNDING
    print(json.dumps(facts) if args.json else _describe(facts))
    if args.plot is not None:
        diagnosis = bmdp_agents.diagnose(agent, _diagnosed_env(task, method))
        Path(args.plot).expanduser().parent.mkdir(parents=True, exist_ok=True)
        diagnosis.plot(Path(args.plot).expanduser())
        if not args.json:
            print(f"\n{diagnosis}")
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
