"""The declared fields of a result file in each format, and the way from each format to the next."""

from typing import Any, Literal, TypedDict

from bmdp_agents.arguments import check_table


class _Part(TypedDict):
    label: str
    args: dict[str, Any]


class _Settings(TypedDict):
    task: _Part
    method: _Part
    seed: int


_CURVE = {"episodes": list[int], "steps": list[int], "value": list[float], "regret": list[float | None]}
_FORMAT_1: dict[str, Any] = {
    **dict.fromkeys(["task", "agent"], str),
    **dict.fromkeys(["seed", "budget", "episodes", "steps"], int),
    **dict.fromkeys(["horizon", "solved_at", "n_states", "stable_after"], int | None),
    **dict.fromkeys(["value", "optimal_value", "uniform_value", "threshold", "regret"], float | None),
    **dict.fromkeys(["cpu_seconds", "peak_memory_mb"], float | None),
    "unit": Literal["episodes", "steps"],
    "settings": _Settings,
    "seeds": dict[str, int],
    "versions": dict[str, str],
    "curve": dict[str, Any],
    "error": str | None,
}
_FORMAT_2 = _FORMAT_1 | {
    "scored_by": Literal["expected rewards", "returns"] | None,
    "ari": float | None,
    "clean": bool | None,
    "metrics": dict[str, list[float | None]],
}
_FORMAT_3 = _FORMAT_2 | {"device": str | None, "hyperparameters": dict[str, Any]}
FIELDS = {1: _FORMAT_1, 2: _FORMAT_2, 3: _FORMAT_3}


def _from_1(data: dict[str, Any]) -> dict[str, Any]:
    scored_by = "returns" if data["optimal_value"] is None else "expected rewards"
    known = {"scored_by": None if data["value"] is None else scored_by}
    return data | known | {"ari": None, "clean": None, "metrics": {}}


_MIGRATIONS = {1: _from_1, 2: lambda data: data | {"device": None, "hyperparameters": {}}}


def current_fields(data: dict[str, Any], version: int) -> dict[str, Any]:
    """A file's fields in the newest format.

    Raises:
        ValueError: naming a field that is missing, unknown or of the wrong type in the file's own format.
    """
    data = check_table(data, FIELDS[version], whole=True)
    check_table(data["curve"], _CURVE, " in curve", whole=True)
    if len({len(entries) for entries in (*data["curve"].values(), *data.get("metrics", {}).values())}) > 1:
        raise ValueError("the lists in curve and metrics differ in length")
    for older in range(version, max(FIELDS)):
        data = _MIGRATIONS[older](data)
    return data
