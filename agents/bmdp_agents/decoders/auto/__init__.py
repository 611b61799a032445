"""The default decoder, `decoder="auto"`. Start reading at `portfolio.py`."""

from bmdp_agents.decoders.auto.portfolio import AutoDecoder, NoCleanBlocksWarning

__all__ = ["AutoDecoder", "NoCleanBlocksWarning"]
