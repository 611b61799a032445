"""The multi-step inverse decoder of AC-State and ACDF. Only its training needs torch."""

from bmdp_agents.decoders.inverse.decoder import InverseDecoder

__all__ = ["InverseDecoder"]
