"""Running and forking an agent from a notebook."""
