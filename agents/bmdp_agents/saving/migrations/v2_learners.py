"""What has changed since format 2 in learners, their counts and planned policies, by saved name."""

from bmdp_agents.saving.migrations.change import Table

CHANGES: Table = {}
