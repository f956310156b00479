"""Running the user's program, which is a function or a command, and keeping what came of it."""

import asyncio
import inspect
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from filmlog.errors import FilmlogError
from filmlog.log import StrPath

Program = Callable[[str], Any] | Sequence[StrPath]

LONGEST_OUTPUT = 1_000_000  # The characters of a command's output that are kept, from its end.


def check_program(program: Any) -> None:
    is_list = isinstance(program, list | tuple) and len(program) > 0
    if not callable(program) and not (is_list and all(isinstance(it, StrPath) for it in program)):
        raise FilmlogError(
            "A program is a function that takes the model API's address, or a command as a list, "
            "such as ['python', 'my_agent.py']."
        )


def run_program(program: Program, url: str) -> dict[str, Any]:
    """What it `returned` or `raised`. A command returns its output, and has an `exit_status`."""
    if not callable(program):
        return _run_command(program, url)
    try:
        value = program(url)
        if inspect.iscoroutine(value):
            with ThreadPoolExecutor(1) as thread:  # A notebook's own event loop is busy.
                value = thread.submit(asyncio.run, value).result()
    except (Exception, SystemExit) as error:
        return {"raised": f"{type(error).__name__}: {error}"}
    try:
        return {"returned": to_jsonable_python(value, fallback=repr, inf_nan_mode="strings")}
    except (PydanticSerializationError, ValueError):
        return {"returned": repr(value)}


def _run_command(command: Sequence[StrPath], url: str) -> dict[str, Any]:
    try:
        process = subprocess.Popen(
            command, env=_variables(url), stdout=subprocess.PIPE, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise FilmlogError(f"Can't run {command[0]}: {error.strerror}. Check its name.") from None
    output = []
    with process:
        try:
            for line in process.stdout or ():
                print(line, end="", file=sys.stdout, flush=True)
                output.append(line)
        except BaseException:
            process.kill()
            raise
    result = {"returned": "".join(output)[-LONGEST_OUTPUT:], "exit_status": process.returncode}
    if process.returncode:
        result["raised"] = f"It exited with status {process.returncode}."
    return result


def _variables(url: str) -> dict[str, str]:
    """The environment, with every variable by which an SDK or a framework finds its server."""
    root = url.removesuffix("/v1")
    unproxied = ",".join(
        filter(None, (os.environ.get("NO_PROXY", os.getenv("no_proxy")), "127.0.0.1"))
    )
    return {
        # An SDK won't start without a key, though a replay or a local server needs none.
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), "none"),
        "PYTHONUNBUFFERED": "1",
        "PYTHONIOENCODING": "utf-8",
        **os.environ,
        **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), url),
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"), root),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), unproxied),
    }
