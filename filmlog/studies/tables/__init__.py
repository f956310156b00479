"""Reading many runs as tables."""
