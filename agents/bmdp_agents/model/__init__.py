"""What an agent has learned, as a model to look at and to plan in. Start reading at `learned.py`."""
