"""The default decoder, `decoder="auto"`. Start reading at `portfolio.py`."""

from bmdp_agents.decoders.auto.portfolio import AutoDecoder
from bmdp_agents.decoders.auto.warning import NoCleanBlocksWarning

__all__ = ["AutoDecoder", "NoCleanBlocksWarning"]
