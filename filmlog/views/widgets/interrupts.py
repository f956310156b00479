"""Making "Interrupt the kernel" stop a console's run, which goes on in a thread."""

from typing import Any
from weakref import WeakSet

from IPython.core.getipython import get_ipython

from filmlog.council.council import Council

_COUNCILS: WeakSet[Council] = WeakSet()


def stop_on_interrupt(council: Council) -> None:
    _COUNCILS.add(council)
    shell = get_ipython()
    if shell and (kernel := getattr(shell, "kernel", None)):
        # An idle kernel ignores the signal. This is the handler that it restores after each cell.
        kernel.saved_sigint_handler = _stop_all
        shell.events.register("post_run_cell", _after_a_cell)


def _stop_all(*_: Any) -> None:
    for council in list(_COUNCILS):
        council.stop(now=True)


def _after_a_cell(result: Any) -> None:
    if isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt):
        _stop_all()
