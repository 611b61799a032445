"""Agents that explore block MDPs by learning a decoder and running a tabular learner on its labels."""

from bmdp_agents.protocols import (
    Decoder,
    DynamicsDecoder,
    Episode,
    Experience,
    TabularLearner,
    TabularSpec,
)

__all__ = ["Decoder", "DynamicsDecoder", "Episode", "Experience", "TabularLearner", "TabularSpec"]
