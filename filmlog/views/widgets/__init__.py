"""The notebook widgets: the inspector and the comparison."""
