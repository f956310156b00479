"""Running the user's program, which is a function or a command, and keeping what came of it."""

import asyncio
import inspect
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from os import PathLike
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from filmlog.errors import FilmlogError
from filmlog.log import StrPath

Program = Callable[..., Any] | Sequence[StrPath]
Result = dict[str, Any]  # What a program `returned` or `raised`. A command has an `exit_status`.


def check_program(program: Any, settings: Any) -> None:
    words = program if isinstance(program, list | tuple) else ()
    is_command = words and all(isinstance(word, str | PathLike) for word in words)
    if not callable(program) and not is_command:
        raise FilmlogError(
            "A program is a function that takes the model API's address, or a command as a list, "
            "such as ['python', 'my_agent.py']."
        )
    if not isinstance(settings, Mapping) or not all(
        isinstance(name, str) and name.isidentifier() for name in settings
    ):
        raise FilmlogError("`settings` gives values to keywords or variables, as {'task': 'Add.'}.")
    if signature := _signature(program):
        try:
            signature.bind("url", **settings)
        except TypeError as error:
            raise FilmlogError(
                f"The program can't be called as program(url, **settings): {error}. "
                "Give `settings` a value for each of its other parameters, and no more."
            ) from None


def settings_taken(program: Any, recorded: Mapping[str, Any]) -> dict[str, Any]:
    """The recorded settings that a function takes. A log never sets a command's variables."""
    signature = _signature(program)
    parameters = list(signature.parameters.values())[1:] if signature else []
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    names = {parameter.name for parameter in parameters}
    whole = {name: value for name, value in recorded.items() if "[key" not in str(value)}
    return {name: value for name, value in whole.items() if takes_any or name in names}


def _signature(program: Any) -> inspect.Signature | None:
    with suppress(TypeError, ValueError):
        return inspect.signature(program, follow_wrapped=False)
    return None


def run_function(call: Callable[[], Any], must_end: Callable[[], bool]) -> Result:
    """An async function is cancelled once it `must_end`. Any other ends at its next request."""
    try:
        value = call()
        if inspect.iscoroutine(value):
            with ThreadPoolExecutor(1) as thread:  # A notebook's own event loop is busy.
                running = thread.submit(asyncio.run, _until(must_end, value))
                while not wait([running], 0.1).done:
                    pass
                value = running.result()
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        return {"raised": f"{type(error).__name__}: {error}"}
    try:
        return {"returned": to_jsonable_python(value, fallback=repr, inf_nan_mode="strings")}
    except (PydanticSerializationError, ValueError):
        return {"returned": repr(value)}


async def _until(must_end: Callable[[], bool], coroutine: Coroutine[Any, Any, Any]) -> Any:
    task = asyncio.create_task(coroutine)
    while not (await asyncio.wait([task], timeout=0.1))[0]:
        if must_end():
            task.cancel()
    return task.result()


@contextmanager
def on_ctrl_c(act: Callable[[], None]) -> Iterator[None]:
    """Act as soon as Ctrl-C is pressed, while the program's other threads may still be at work.

    Setting a handler also makes Ctrl-C end a blocked wait, which polars' own handler restarts.
    """
    before = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(before):
        yield
        return

    def handle(*args: Any) -> None:
        act()
        before(*args)

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
