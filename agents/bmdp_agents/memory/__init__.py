"""States from labels and their history. It knows no observation."""

from bmdp_agents.memory.automaton import Memory
from bmdp_agents.memory.fitter import MemoryFitter

__all__ = ["Memory", "MemoryFitter"]
