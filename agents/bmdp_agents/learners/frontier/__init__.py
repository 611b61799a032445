"""The default learner. docs/learner.md explains it; start reading at `learner.py`."""

from bmdp_agents.learners.frontier.learner import FrontierLearner

__all__ = ["FrontierLearner"]
