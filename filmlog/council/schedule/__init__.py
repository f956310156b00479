"""What happens next, worked out from the log alone. Start at `next_step.py`.

Nothing here reads a clock, a disk or a model. Stored films replay only while it gives the same
answers, so a change of behaviour needs a new key in the edition.
"""
