"""Sorting results into the rows of a report. Runs whose settings differ never share one."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any

from bmdp_agents.benchmark.catalogue.agents import AGENTS
from bmdp_agents.benchmark.results.result import Result


def rows_of(results: Iterable[Result]) -> list[list[Result]]:
    """Results grouped by task, horizon and agent, in the order of a report."""
    return [list(row) for _, row in groupby(in_order(results), lambda r: (r.task, r.horizon, r.agent))]


def in_order(results: Iterable[Result]) -> list[Result]:
    """Sorted for a report. Where one label stands for several settings, it gains those that differ."""
    results = _told_apart(results, "task", lambda r: (r.task, r.horizon), lambda r: r.settings["task"])
    results = _told_apart(results, "agent", lambda r: (r.task, r.horizon, r.agent), _all_but_the_seed)
    return sorted(
        results, key=lambda r: (_naturally(r.task), r.task, r.horizon or 0, _agent_order(r), r.seed)
    )


def agents_of(results: Iterable[Result]) -> list[str]:
    """The agents' labels: ours as `AGENTS` lists them, then others by label."""
    return list(dict.fromkeys(result.agent for result in sorted(in_order(results), key=_agent_order)))


def _told_apart(
    results: Iterable[Result], label: str, place: Callable[[Result], Any], settings: Callable[[Result], Any]
) -> list[Result]:
    groups, relabelled = defaultdict(list), []
    for result in results:
        groups[place(result)].append((result, _flattened(settings(result))))
    for group in groups.values():
        keys = sorted({key for _, flat in group for key in flat})
        differing = [key for key in keys if len({flat.get(key) for _, flat in group}) > 1]
        for result, flat in group:
            words = ", ".join(f"{key}={flat.get(key, 'default')}" for key in differing)
            change: dict[str, Any] = {label: f"{getattr(result, label)} ({words})"}
            relabelled.append(replace(result, **change) if differing else result)
    return relabelled


def _all_but_the_seed(result: Result) -> dict[str, Any]:
    return {**result.settings, "seed": None, "version": result.versions.get("bmdp-gym")}


def _flattened(settings: dict[str, Any], prefix: str = "") -> dict[str, str]:
    flat = {}
    for key, value in settings.items():
        inner = isinstance(value, dict)
        flat.update(_flattened(value, f"{prefix}{key}.") if inner else {prefix + key: json.dumps(value)})
    return flat


def _agent_order(result: Result) -> tuple[Any, ...]:
    name, known = result.settings["method"].get("agent"), list(AGENTS)
    return known.index(name) if name in known else len(known), _naturally(result.agent), result.agent


def _naturally(label: str) -> str:
    return re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(12), label.casefold())
