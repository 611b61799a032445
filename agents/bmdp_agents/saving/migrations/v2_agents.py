"""What has changed since format 2 in agents, trackers and logs, by saved name."""

from bmdp_agents.saving.migrations.change import Table

CHANGES: Table = {}
