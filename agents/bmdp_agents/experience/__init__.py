"""What an agent has lived through: observations as rows, running episodes, the bounded log and its labels."""
