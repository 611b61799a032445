"""The default agent with the multi-step inverse decoder, whose settings a sweep can then vary and tune."""

from typing import Any

from bmdp_agents.agent import DecodingAgent
from bmdp_agents.base import Horizon
from bmdp_agents.benchmark.catalogue.arguments import check_arguments
from bmdp_agents.decoders.inverse import InverseDecoder


def inverse(
    env: Any, *, horizon: Horizon = "auto", seed: int | None = None, **settings: Any
) -> DecodingAgent:
    """`settings` go to `InverseDecoder`."""
    check_arguments(InverseDecoder, settings)
    return DecodingAgent(env, InverseDecoder(**settings), horizon=horizon, seed=seed)
