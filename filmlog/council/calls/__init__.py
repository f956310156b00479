"""Making the calls that the schedule asks for, within the budget. Start at `caller.py`."""
