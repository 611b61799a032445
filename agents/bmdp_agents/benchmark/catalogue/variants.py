"""The default agent with another decoder, whose settings a sweep can then vary."""

from collections.abc import Collection
from typing import Any

from bmdp_agents.agent import DecodingAgent
from bmdp_agents.arguments import check_arguments, whole_number
from bmdp_agents.base import Horizon
from bmdp_agents.decoders.auto import AutoDecoder


def ablated(env: Any, *, without: Collection[str] = "dynamics", seed: int | None = None) -> DecodingAgent:
    """`without` goes to `AutoDecoder`."""
    return DecodingAgent(env, AutoDecoder(without=without), seed=seed)


def inverse(
    env: Any, *, horizon: Horizon = "auto", seed: int | None = None, **settings: Any
) -> DecodingAgent:
    """`settings` go to `InverseDecoder`."""
    from bmdp_agents.decoders.inverse import InverseDecoder

    decoder = InverseDecoder(**check_arguments(InverseDecoder, settings))
    return DecodingAgent(env, decoder, horizon=horizon, seed=seed)


def kmeans(env: Any, *, k: int = 8, seed: int | None = None) -> DecodingAgent:
    from sklearn.cluster import KMeans

    return DecodingAgent(env, KMeans(whole_number("k", k, 1)), seed=seed)
