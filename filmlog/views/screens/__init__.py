"""The screens as HTML, which the widgets and the report share. Start at `scene.py`."""
