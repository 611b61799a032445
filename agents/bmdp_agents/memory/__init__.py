"""States from labels and their history. It knows no observation."""

from bmdp_agents.memory.automaton import Memory
from bmdp_agents.memory.fitter import MemoryFitter
from bmdp_agents.memory.trials import evidence_for_finer

__all__ = ["Memory", "MemoryFitter", "evidence_for_finer"]
