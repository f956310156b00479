"""The notebook widgets: the inspector, the console, and the comparison."""
