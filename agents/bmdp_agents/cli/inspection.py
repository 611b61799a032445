"""`bmdp inspect`."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from bmdp_agents.agent import DecodingAgent
from bmdp_agents.cli import saved
from bmdp_agents.cli.paths import check_writable
from bmdp_agents.experience.batches import parts_of
from bmdp_agents.files import replacing
from bmdp_agents.model.learned import LearnedModel
from bmdp_agents.saving import read_notes

DOTS_PER_INCH = 110


def inspect(args: Namespace) -> int:
    folder = Path(args.out).expanduser()
    agent = DecodingAgent.load(args.file, **saved.own_parts(args))
    model = agent.model()
    model.require_steps()
    facts = {
        "env": read_notes(args.file).get("env"),
        "n_states": model.n_states,
        "n_actions": model.n_actions,
        "horizon": model.horizon,
        "episodes": agent.num_episodes,
        "steps": agent.num_timesteps,
        "doubt": model.doubt,
    }
    described = facts | {"visits": model.visits.tolist(), "initial": model.initial.tolist()}
    writers = {
        "model.json": lambda file: file.write(json.dumps(described).encode()),
        "transitions.csv": lambda file: _write_steps(model, file),
        "examples.npz": lambda file: np.savez_compressed(file, **_examples(model)),
        "states.png": lambda file: model.plot_states().savefig(file, format="png", dpi=DOTS_PER_INCH),
        "graph.png": lambda file: model.plot_graph().savefig(file, format="png", dpi=DOTS_PER_INCH),
    }
    for name in writers:
        check_writable("--out", folder / name)
    for name, write in writers.items():
        with replacing(folder / name) as file:
            write(file)
    files = [str(folder / name) for name in writers]
    doubts = [f"The decoder found no clean blocks: {model.doubt}"] if model.doubt else []
    print(json.dumps(facts | {"files": files}) if args.json else "\n".join([repr(agent), *doubts, *files]))
    return 0


def _write_steps(model: LearnedModel, file: BinaryIO) -> None:
    steps = model.steps
    table = np.column_stack([*steps[:6], np.where(steps.paid > 0, steps.rewards, np.nan)])
    header = "level,state,action,next_state,ended,count,mean_reward"
    np.savetxt(file, table, ["%d"] * 6 + ["%.12g"], ",", header=header, comments="")


def _examples(model: LearnedModel) -> dict[str, Any]:
    return {
        "/".join(map(str, [f"state_{state}", *path])): np.asarray(part)
        for state in np.flatnonzero(model.visits).tolist()
        for path, part in parts_of(model.examples(state)).items()
    }
