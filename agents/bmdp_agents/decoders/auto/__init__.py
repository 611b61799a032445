"""The default decoder, `decoder="auto"`. docs/method.md explains it; start reading at `decoder.py`."""

from bmdp_agents.decoders.auto.decoder import AutoDecoder
from bmdp_agents.decoders.auto.verdict import NoCleanBlocksWarning

__all__ = ["AutoDecoder", "NoCleanBlocksWarning"]
