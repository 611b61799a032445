"""States from labels and their history. Knows no observation."""
