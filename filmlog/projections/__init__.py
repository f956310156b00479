"""Functions of a log: its state, tables, causes, costs and checks. They change nothing."""
