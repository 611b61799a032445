"""Was it decoding or exploration that failed? Compares an agent with the environment's ground truth."""

from bmdp_agents.diagnostics.measure import diagnose
from bmdp_agents.diagnostics.report import Diagnosis, LevelReport

__all__ = ["Diagnosis", "LevelReport", "diagnose"]
