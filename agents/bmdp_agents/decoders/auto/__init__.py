"""The default decoder, `decoder="auto"`. docs/method.md explains it; start reading at `search.py`."""

from bmdp_agents.decoders.auto.checks import NoCleanBlocksWarning
from bmdp_agents.decoders.auto.decoder import AutoDecoder

__all__ = ["AutoDecoder", "NoCleanBlocksWarning"]
