"""The councils that consoles run in threads, and making "Interrupt the kernel" stop them."""

from typing import Any
from weakref import WeakSet

from IPython.core.getipython import get_ipython

from filmlog.calls.run_lock import run_of
from filmlog.council.council import Council

_COUNCILS: WeakSet[Council] = WeakSet()


def stop_on_interrupt(council: Council) -> None:
    _COUNCILS.add(council)
    shell = get_ipython()
    if shell and (kernel := getattr(shell, "kernel", None)):
        # An idle kernel ignores the signal. This is the handler that it restores after each cell.
        kernel.saved_sigint_handler = _stop_all
        shell.events.register("post_run_cell", _after_a_cell)


def running_councils() -> list[Council]:
    """Those of any console that are running now."""
    return [council for council in list(_COUNCILS) if run_of(council.log).is_active]


def _stop_all(*_: Any) -> None:
    for council in list(_COUNCILS):
        council.stop(now=True)


def _after_a_cell(result: Any) -> None:
    if isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt):
        _stop_all()
