"""What has changed since format 2 in wrappers, by saved name."""

from bmdp_agents.saving.migrations.change import Table

CHANGES: Table = {}
