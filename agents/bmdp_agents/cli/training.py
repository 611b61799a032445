"""`bmdp train` and `bmdp eval`."""

import sys
from argparse import Namespace
from typing import Any

from tqdm import tqdm

from bmdp_agents.base import Agent
from bmdp_agents.benchmark.catalogue.agents import agent_factory
from bmdp_agents.benchmark.catalogue.settings import MAX_EVALUATION, Budget, Method, Seeds, Task
from bmdp_agents.benchmark.catalogue.spaces import with_tuned
from bmdp_agents.benchmark.catalogue.tasks import with_horizon
from bmdp_agents.benchmark.run.meter import Meter
from bmdp_agents.benchmark.run.solved import EVAL_EPISODES
from bmdp_agents.benchmark.run.trial import learn_within
from bmdp_agents.cli import saved
from bmdp_agents.cli.outputs import check_outputs, report
from bmdp_agents.cli.parser import TRAIN_EPISODES
from bmdp_agents.cli.saved import Setup
from bmdp_agents.diagnostics.states import StateNumbers
from bmdp_agents.running.interrupts import DeferredInterrupt
from bmdp_agents.saving import read_metadata


def train(args: Namespace) -> int:
    budget = Budget.of(args.episodes, args.steps) or Budget(TRAIN_EPISODES)
    if args.resume is not None:
        setup, agent = saved.load(args.resume, args)
    elif args.env is None:
        raise ValueError("name an environment, as in `bmdp train BMDP-Lock-v0`; `bmdp list` shows them")
    else:
        task = with_horizon(Task(args.env, dict(args.set), saved.given_horizon(args)))
        method = with_tuned(Method(args.agent or "decoding", saved.agent_args(args)), task)
        setup = Setup(task, method, StateNumbers())
        agent = agent_factory(setup.method, budget)(setup.env(), seed=args.seed)
    check_outputs(args, agent, setup)
    if not isinstance(agent, Agent):
        agent, meter = _train_outsider(setup, budget, args)
        return report(agent, setup, (meter.episodes, meter.steps), EVAL_EPISODES, args, meter)
    try:
        agent.learn(args.steps, episodes=None if args.steps else budget.amount, progress_bar=not args.json)
    finally:
        if args.save is not None and agent.num_timesteps:
            _save(agent, setup, args)
    return report(agent, setup, (agent.num_episodes, agent.num_timesteps), EVAL_EPISODES, args, agent.env)


def evaluate(args: Namespace) -> int:
    if args.episodes > MAX_EVALUATION:
        raise ValueError(f"--episodes is limited to {MAX_EVALUATION:,}, not {args.episodes:,}")
    setup, agent = saved.load(args.file, args)
    check_outputs(args, agent, setup)
    return report(agent, setup, (agent.num_episodes, agent.num_timesteps), args.episodes, args, None)


def _save(agent: Agent, setup: Setup, args: Namespace) -> None:
    with DeferredInterrupt():
        earlier = {} if args.resume is None else read_metadata(args.resume)
        path = agent.save(args.save, earlier | saved.note(setup.task, setup.method, setup.numbers.states))
    print(f"Saved {path} after {agent.num_episodes:,} episodes", file=sys.stderr)


def _train_outsider(setup: Setup, budget: Budget, args: Namespace) -> tuple[Any, Meter]:
    """An agent that is not one of ours has no counters or progress bar to rely on."""

    def tick() -> None:
        bar.update(min(meter.spent, budget.amount) - bar.n)
        meter.due = meter.spent + 1

    meter = Meter(setup.env(), budget.unit, Seeds.of(args.seed).env, tick)
    agent = agent_factory(setup.method, budget)(meter, seed=args.seed)
    with tqdm(total=budget.amount, unit=budget.unit[:-1], disable=args.json) as bar:
        tick()
        learn_within(agent, budget, meter)
        tick()
    return agent, meter
