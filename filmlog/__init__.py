"""A council of model-played film departments, and a log that answers why, what it cost and what if.

The public names are listed in `__init__.pyi`. Each is imported when it is first used, so
`import filmlog` loads no dataframe, widget, chart or model library.
"""

import importlib

import lazy_loader

# Python binds a subpackage's name here when it is first imported, which would hide `fl.calls`.
importlib.import_module("filmlog.calls")
globals().pop("calls", None)

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
