"""The default agent with another decoder, whose settings a sweep can then vary."""

from collections.abc import Collection
from typing import Any

from bmdp_agents.agent import DecodingAgent
from bmdp_agents.arguments import whole_number
from bmdp_agents.decoders.auto import AutoDecoder


def ablated(env: Any, *, without: Collection[str] = "dynamics", seed: int | None = None) -> DecodingAgent:
    """`without` goes to `AutoDecoder`."""
    return DecodingAgent(env, AutoDecoder(without=without), seed=seed)


def kmeans(env: Any, *, k: int = 8, seed: int | None = None) -> DecodingAgent:
    from sklearn.cluster import KMeans

    return DecodingAgent(env, KMeans(whole_number("k", k, 1)), seed=seed)
