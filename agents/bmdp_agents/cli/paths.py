"""Which files a command reads and writes, so that it refuses a bad output before doing any work."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import Any

from bmdp_agents.files import path_to_read, path_to_write, protecting, require_writable, same_file

# Each argument that names a file, with the suffix that it may leave out.
READ = {"file": ".zip", "policy": ".zip", "resume": ".zip", "data": ".npz", "sweep": ""}
WRITTEN = {"save": ".zip", "plot": "", "video": ""}
OUT_IS_A_FILE = {"collect": ".npz"}  # for every other command, --out is a folder


@contextmanager
def guarding_inputs(args: Namespace) -> Iterator[None]:
    """Check the files that a command will write, and keep all that it writes off the files that it reads."""
    given = {name: value for name, value in vars(args).items() if value is not None}
    suffixes = WRITTEN | ({"out": OUT_IS_A_FILE[args.command]} if args.command in OUT_IS_A_FILE else {})
    outputs = {name: path_to_write(given[name], suffixes[name]) for name in suffixes if name in given}
    inputs = {name: path_to_read(given[name], READ[name]) for name in READ if name in given}
    if "resume" in inputs and "save" in outputs and same_file(inputs["resume"], outputs["save"]):
        del inputs["resume"]  # the new file holds all that the old one did
    for one, other in combinations(outputs, 2):
        if same_file(outputs[one], outputs[other]):
            raise ValueError(f"--{one} and --{other} name the same file, {outputs[one]}")
    others = [value for name, value in given.items() if name not in (*READ, *outputs)]
    with protecting([*inputs.values(), *_files_named_in(others)]):
        for name, path in outputs.items():
            check_writable(f"--{name}", path)
        yield


def check_writable(flag: str, name: str | Path, suffix: str = "") -> None:
    """Raises `ValueError`, naming the flag."""
    try:
        require_writable(path_to_write(name, suffix))
    except ValueError as error:
        raise ValueError(f"{flag}: {error}") from error


def _files_named_in(value: Any) -> Iterator[Path]:
    """What may be a file in a value such as `--set map=rooms.txt`, or the source of a `module:Name`."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _files_named_in(item)
    elif isinstance(value, str):
        yield Path(os.path.expanduser(value))
        if ":" in value:
            yield Path(f"{value.partition(':')[0].replace('.', '/')}.py")
