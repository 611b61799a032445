"""Reading a sweep from a TOML file, which is data: it imports nothing that its user has not allowed."""

import math
import tomllib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from bmdp_agents.benchmark.names import unknown
from bmdp_agents.benchmark.settings import Budget, Method, Task
from bmdp_agents.benchmark.sweep import AgentEntry, Sweep, TaskEntry

NAMED_SWEEPS = {path.stem: path for path in sorted(Path(__file__).with_name("sweeps").glob("*.toml"))}
MAX_FILE_BYTES = 1_000_000

Kind = tuple[str, Callable[[Any], bool]]  # what a value must be, in words and as a test


def _list_of(words: str, test: Callable[[Any], bool]) -> Kind:
    return words, lambda value: isinstance(value, list) and bool(value) and all(map(test, value))


TEXT: Kind = ("text in quotes", lambda value: isinstance(value, str))
FLAG: Kind = ("true or false", lambda value: isinstance(value, bool))
COUNT: Kind = ("a whole number above 0", lambda value: type(value) is int and value > 0)
NUMBER: Kind = ("a number", lambda value: type(value) in (int, float) and math.isfinite(value))
TABLE: Kind = ("a table", lambda value: isinstance(value, dict))
COUNTS = _list_of("a list of whole numbers above 0, such as [5, 10]", COUNT[1])
NAMES = _list_of("a list of names in quotes", TEXT[1])
GRID: Kind = (
    "a table of lists, such as { learning_rate = [0.1, 1.0] }",
    lambda value: isinstance(value, dict) and all(isinstance(row, list) and row for row in value.values()),
)
PARTS: Kind = (
    "a list of names, or a [table.LABEL] for each",
    lambda value: NAMES[1](value) or (isinstance(value, dict) and all(map(TABLE[1], value.values()))),
)

BUDGET_KEYS = {"episodes": COUNT, "steps": COUNT}
SWEEP_KEYS = BUDGET_KEYS | {
    "description": TEXT,
    "envs": PARTS,
    "agents": PARTS,
    "horizons": COUNTS,
    "seeds": COUNT,
    "tuning_seeds": COUNT,
    "stop_when_solved": FLAG,
}
ENV_KEYS = BUDGET_KEYS | {
    "env": TEXT,
    "args": TABLE,
    "eval_args": TABLE,
    "horizons": COUNTS,
    "threshold": NUMBER,
    "eval_episodes": COUNT,
    "checkpoints": COUNT,
}
AGENT_KEYS = BUDGET_KEYS | {
    "agent": TEXT,
    "args": TABLE,
    "grid": GRID,
    "tuning_horizon": COUNT,
    "per_level": FLAG,
    "envs": NAMES,
    "seeds": COUNT,
}


def load_sweep(source: str | Path, *, allow: Collection[str] = ()) -> Sweep:
    """The sweep of that name, or in that file. `module:Name` is refused unless its module is in `allow`."""
    path = NAMED_SWEEPS.get(source) if isinstance(source, str) else None
    path = path or Path(source)
    if not path.suffix and not path.is_file():
        raise unknown("sweep", str(source), NAMED_SWEEPS)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than a sweep file may be ({MAX_FILE_BYTES:,} bytes)")
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return _sweep(data, [allow] if isinstance(allow, str) else allow)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8, as TOML must be: save it again as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from error


def _sweep(data: dict[str, Any], allow: Collection[str]) -> Sweep:
    _check(data, SWEEP_KEYS, "")
    envs, agents = [], []
    for label, table in _labelled(data.pop("envs", {})):
        _check(table, ENV_KEYS, f" in envs.{label}")
        table.setdefault("env", label)
        _refuse_imports({**table, "env": table["env"].removeprefix("bmdp_gym:BMDP-")}, allow)
        horizons, budget = table.pop("horizons", ()), _budget(table)
        envs.append(TaskEntry(Task(label=label, **table), horizons, budget))
    for label, table in _labelled(data.pop("agents", {})):
        _check(table, AGENT_KEYS, f" in agents.{label}")
        table.setdefault("agent", label)
        _refuse_imports({**table, "envs": []}, allow)
        method, budget = Method(table.pop("agent"), table.pop("args", {}), label), _budget(table)
        agents.append(AgentEntry(method, budget, **table))
    return Sweep(envs, agents, **data)


def _labelled(parts: list[str] | dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    return list(parts.items()) if isinstance(parts, dict) else [(name, {}) for name in parts]


def _budget(table: dict[str, Any]) -> Budget | None:
    return Budget.of(table.pop("episodes", None), table.pop("steps", None))


def _check(table: dict[str, Any], keys: dict[str, Kind], where: str) -> None:
    for key, value in table.items():
        if key not in keys and where and key[:1].isdigit():
            raise ValueError(
                f'unknown key{where} {key!r}: a label with a dot needs quotes, as in "noise 0.2"'
            )
        if key not in keys:
            raise unknown(f"key{where}", key, keys)
        words, test = keys[key]
        if not test(value):
            raise ValueError(f"{key}{where} must be {words}, not {value!r:.60}")


def _refuse_imports(table: dict[str, Any], allow: Collection[str]) -> None:
    # Ids, agents, decoders, learners and emissions all take `module:Name`, so every string is suspect.
    for text in strings_in(table):
        module, colon, _ = text.partition(":")
        if colon and module not in allow:
            raise ValueError(
                f"{text!r} would import the module {module!r} and run its code. "
                f"If you trust it, pass --allow {module} (in Python, allow=[{module!r}])"
            )


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
