"""The one path of every call. Start at `path.py`; `caller.py` adds threads and waits above it."""
