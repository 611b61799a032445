"""Reading a sweep from a TOML file, which is data: it imports nothing that its user has not allowed."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from bmdp_agents.arguments import check_table
from bmdp_agents.benchmark.catalogue.settings import Budget, Method, Task, strings_in
from bmdp_agents.benchmark.sweeping.entries import AgentEntry, TaskEntry
from bmdp_agents.benchmark.sweeping.keys import AGENT_KEYS, ENV_KEYS, SWEEP_KEYS
from bmdp_agents.benchmark.sweeping.sweep import Sweep
from bmdp_agents.names import unknown

NAMED_SWEEPS = {path.stem: path for path in sorted((Path(__file__).parents[1] / "sweeps").glob("*.toml"))}
MAX_FILE_BYTES = 1_000_000


def load_sweep(source: str | Path, *, allow: Collection[str] = ()) -> Sweep:
    """The sweep of that name, or in that TOML file.

    Args:
        source: a name in `NAMED_SWEEPS`, or a path.
        allow: the modules that the file may name as `module:Name`.

    Raises:
        ValueError: naming the key that is unknown or wrong, or the module that is not allowed.
    """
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
    data = _checked(data, SWEEP_KEYS, "")
    _refuse_imports({key: data.get(key) for key in ("vary", "metrics")}, allow)
    envs, agents = [], []
    for label, table in _labelled(data.pop("envs", {})):
        table = _checked(table, ENV_KEYS, f" in envs.{label}")
        table.setdefault("env", label)
        _refuse_imports({**table, "env": table["env"].removeprefix("bmdp_gym:BMDP-")}, allow)
        horizons, budget, vary = table.pop("horizons", ()), _budget(table), table.pop("vary", {})
        whole = table.pop("whole_budget", False)
        envs.append(TaskEntry(Task(label=label, **table), horizons, budget, vary, whole))
    for label, table in _labelled(data.pop("agents", {})):
        table = _checked(table, AGENT_KEYS, f" in agents.{label}")
        table.setdefault("agent", label)
        _refuse_imports({**table, "envs": []}, allow)
        method, budget = Method(table.pop("agent"), table.pop("args", {}), label), _budget(table)
        agents.append(AgentEntry(method, budget, **table))
    return Sweep(envs, agents, **data)


def _labelled(parts: list[str] | dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    return list(parts.items()) if isinstance(parts, dict) else [(name, {}) for name in parts]


def _budget(table: dict[str, Any]) -> Budget | None:
    return Budget.of(table.pop("episodes", None), table.pop("steps", None))


def _checked(table: dict[str, Any], keys: dict[str, Any], where: str) -> dict[str, Any]:
    for key in table:
        if where and key[:1].isdigit():
            raise ValueError(
                f'unknown key{where} {key!r}: a label with a dot needs quotes, as in "noise 0.2"'
            )
    return check_table(table, keys, where)


def _refuse_imports(table: dict[str, Any], allow: Collection[str]) -> None:
    # Ids, agents, decoders, learners and emissions all take `module:Name`, so every string is suspect.
    for text in strings_in(table):
        module, colon, _ = text.partition(":")
        if colon and module not in allow:
            raise ValueError(
                f"{text!r} would import the module {module!r} and run its code. "
                f"If you trust it, pass --allow {module} (in Python, allow=[{module!r}])"
            )
