"""Tabular learners, one method a file. `LEARNERS` holds the names that agents accept."""

from bmdp_agents.learners.frontier.learner import FrontierLearner
from bmdp_agents.learners.oracleq import OracleQ
from bmdp_agents.learners.psrl import PSRL
from bmdp_agents.learners.qlearning import QLearning
from bmdp_agents.learners.ucbvi import UCBVI
from bmdp_agents.protocols import LearnerFactory

LEARNERS: dict[str, LearnerFactory] = {
    "auto": FrontierLearner,
    "oracleq": OracleQ,
    "qlearning": QLearning,
    "psrl": PSRL,
    "ucbvi": UCBVI,
}

__all__ = ["LEARNERS", "PSRL", "UCBVI", "FrontierLearner", "OracleQ", "QLearning"]
