"""Running an agent on an environment: collecting episodes, passing them to its parts, and reporting."""
