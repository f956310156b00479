"""The charts, screens and widget of a study."""
