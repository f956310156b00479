"""Someone else's program, behind an endpoint that records its calls. Start at `agent.py`."""
