"""The keys of a sweep file, with their types for msgspec."""

import sys
from typing import Annotated, Any

from msgspec import Meta

# Each description finishes the sentence "KEY must be ...".
_LARGEST = sys.float_info.max
Text = Annotated[str, Meta(description="text in quotes")]
Flag = Annotated[bool, Meta(description="true or false")]
Count = Annotated[int, Meta(gt=0, description="a whole number above 0")]
Index = Annotated[int, Meta(ge=0, description="a whole number of at least 0")]
Number = Annotated[float, Meta(ge=-_LARGEST, le=_LARGEST, description="a number")]
Table = Annotated[dict[str, Any], Meta(description="a table")]
Counts = Annotated[
    list[Count], Meta(min_length=1, description="a list of whole numbers above 0, such as [5, 10]")
]
Names = Annotated[list[str], Meta(min_length=1, description="a list of names in quotes")]
Grid = Annotated[
    dict[str, Annotated[list[Any], Meta(min_length=1)]],
    Meta(description="a table of lists, such as { learning_rate = [0.1, 1.0] }"),
]
Parts = Annotated[Names | dict[str, Table], Meta(description="a list of names, or a [table.LABEL] for each")]
Functions = Annotated[dict[str, str], Meta(description='a table such as { depth = "module:function" }')]

_SHARED = {"episodes": Count, "steps": Count, "vary": Grid}
_SCORING = {"policy": Text, "trials": Count}
SWEEP_KEYS = (
    _SHARED
    | _SCORING
    | {
        "description": Text,
        "envs": Parts,
        "agents": Parts,
        "horizons": Counts,
        "seeds": Count,
        "first_seed": Index,
        "tuning_seeds": Count,
        "stop_when_solved": Flag,
        "times_skyline": Number,
        "follow_up": Number,
        "metrics": Functions,
    }
)
ENV_KEYS = _SHARED | {
    "env": Text,
    "args": Table,
    "eval_args": Table,
    "horizons": Counts,
    "threshold": Number,
    "eval_episodes": Count,
    "checkpoints": Count,
    "whole_budget": Flag,
}
AGENT_KEYS = (
    _SHARED
    | _SCORING
    | {
        "agent": Text,
        "args": Table,
        "grid": Grid,
        "tuning_horizon": Count,
        "per_level": Flag,
        "envs": Names,
        "seeds": Count,
    }
)
