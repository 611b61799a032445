"""Agents that explore block MDPs by learning a decoder and running a tabular learner on its labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bmdp_agents.protocols import (
    Decoder,
    DynamicsDecoder,
    Episode,
    Experience,
    TabularLearner,
    TabularSpec,
)

if TYPE_CHECKING:
    from bmdp_agents.agent import DecodingAgent
    from bmdp_agents.base import Agent
    from bmdp_agents.baselines.pcid import PCIDAgent
    from bmdp_agents.diagnostics import Diagnosis, diagnose
    from bmdp_agents.paper.pac import PACAgent
    from bmdp_agents.paper.url import URLAgent
    from bmdp_agents.tabular import TabularAgent
    from bmdp_agents.testing import check_decoder, check_learner
    from bmdp_agents.wrapper import DecodeObservation

# Imported on first use, so that a program pays only for what it needs.
_HOMES = {
    "Agent": "bmdp_agents.base",
    "DecodeObservation": "bmdp_agents.wrapper",
    "DecodingAgent": "bmdp_agents.agent",
    "Diagnosis": "bmdp_agents.diagnostics",
    "PACAgent": "bmdp_agents.paper.pac",
    "PCIDAgent": "bmdp_agents.baselines.pcid",
    "TabularAgent": "bmdp_agents.tabular",
    "URLAgent": "bmdp_agents.paper.url",
    "check_decoder": "bmdp_agents.testing",
    "check_learner": "bmdp_agents.testing",
    "diagnose": "bmdp_agents.diagnostics",
}

__all__ = [
    "Agent",
    "DecodeObservation",
    "Decoder",
    "DecodingAgent",
    "Diagnosis",
    "DynamicsDecoder",
    "Episode",
    "Experience",
    "PACAgent",
    "PCIDAgent",
    "TabularAgent",
    "TabularLearner",
    "TabularSpec",
    "URLAgent",
    "check_decoder",
    "check_learner",
    "diagnose",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
