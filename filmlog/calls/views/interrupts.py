"""What consoles are running in threads, and making "Interrupt the kernel" stop it."""

from collections.abc import Callable
from threading import Event
from typing import Any, Protocol, Self
from weakref import WeakSet

from IPython.core.getipython import get_ipython

from filmlog.calls.run_lock import run_of
from filmlog.log import Log, StrPath


class Driver(Protocol):
    """Whatever makes a log's calls: a council, or an agent."""

    log: Log

    @property
    def status(self) -> Any: ...
    @property
    def budget_usd(self) -> float | None: ...
    @budget_usd.setter
    def budget_usd(self, usd: float | None) -> None: ...
    def run(self, watch: Callable[[], None] | None = None) -> Any: ...
    def stop(self, now: bool = False) -> None: ...
    def intervene(self, event: str, reply: Any = None, *, path: StrPath | None = None) -> Self: ...


_DRIVERS: WeakSet[Driver] = WeakSet()
cell_is_running = Event()  # While one is, the kernel may hear nothing from the browser.


def stop_on_interrupt(driver: Driver) -> None:
    _DRIVERS.add(driver)
    shell = get_ipython()
    if shell and (kernel := getattr(shell, "kernel", None)):
        # An idle kernel ignores the signal. This is the handler that it restores after each cell.
        kernel.saved_sigint_handler = _stop_all
        shell.events.register("pre_run_cell", _before_a_cell)
        shell.events.register("post_run_cell", _after_a_cell)


def running_drivers() -> list[Driver]:
    """Those of any console that are running now."""
    return [driver for driver in list(_DRIVERS) if run_of(driver.log).is_active]


def _stop_all(*_: Any) -> None:
    for driver in list(_DRIVERS):
        driver.stop(now=True)


def _before_a_cell(_: Any) -> None:
    cell_is_running.set()


def _after_a_cell(result: Any) -> None:
    cell_is_running.clear()
    if isinstance(getattr(result, "error_in_exec", None), KeyboardInterrupt):
        _stop_all()
