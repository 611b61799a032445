"""Comparing agents: single runs, sweeps of them, and reports."""

from bmdp_agents.benchmark.agents import AGENTS
from bmdp_agents.benchmark.reporting import write_report
from bmdp_agents.benchmark.result import Result
from bmdp_agents.benchmark.runner import run_sweep
from bmdp_agents.benchmark.settings import Budget, Method, Task
from bmdp_agents.benchmark.single import run_one
from bmdp_agents.benchmark.store import read_results
from bmdp_agents.benchmark.summary import runs_table, summary_table
from bmdp_agents.benchmark.sweep import AgentEntry, Sweep, TaskEntry
from bmdp_agents.benchmark.sweep_file import load_sweep

__all__ = [
    "AGENTS",
    "AgentEntry",
    "Budget",
    "Method",
    "Result",
    "Sweep",
    "Task",
    "TaskEntry",
    "load_sweep",
    "read_results",
    "run_one",
    "run_sweep",
    "runs_table",
    "summary_table",
    "write_report",
]
