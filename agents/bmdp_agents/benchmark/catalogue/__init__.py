"""What can be run: the agents, the tasks and their settings."""
