"""One run: training an agent, and judging it at checkpoints."""
