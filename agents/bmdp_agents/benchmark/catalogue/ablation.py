"""The default agent with ideas of its decoder switched off."""

from collections.abc import Collection
from typing import Any

from bmdp_agents.agent import DecodingAgent
from bmdp_agents.decoders.auto import AutoDecoder


def ablated(env: Any, *, without: Collection[str] = "dynamics", seed: int | None = None) -> DecodingAgent:
    """`without` goes to `AutoDecoder`."""
    return DecodingAgent(env, AutoDecoder(without=without), seed=seed)
