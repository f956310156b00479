"""The council: it turns a brief into a film, by appending to a log.

`config` is what a film is set up with, `schedule` decides what comes next, and `calls` makes the
calls. Start at `council.py`, which joins the three.
"""
