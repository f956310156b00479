"""Running a program that is a command: its variables, its output, and ending it when told."""

import codecs
import io
import os
import secrets
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from pydantic_core import to_jsonable_python

from filmlog.agents.program import Result
from filmlog.errors import FilmlogError
from filmlog.log import StrPath
from filmlog.log.record import as_text

LONGEST_OUTPUT = 1_000_000  # The characters of a command's output that are kept, from its end.
_MARGIN = 10_000  # More are returned, so that a key at the cut is blanked while it is whole.
_GRACE = 2  # The seconds that a command has to end, before it is killed.
# The signals that come from outside a program. A shell reports one as 128 more than its number.
_KILLS = {1: "SIGHUP", 2: "SIGINT", 9: "SIGKILL", 15: "SIGTERM"}
# Unless it reads a line first, it kills a process group when its input closes.
_GUARD = 'read line || { kill -s TERM -- "-$0"; sleep "$1"; kill -s KILL -- "-$0"; } 2>/dev/null'

Process = subprocess.Popen[bytes]


def run_command(
    command: Sequence[StrPath], variables: dict[str, str], must_end: Callable[[], bool], echo: bool
) -> Result:
    """It runs in a session of its own, so that it can be ended with all its children."""
    reading, writing = os.pipe()
    with io.FileIO(reading) as output, io.FileIO(writing, "w") as pipe:
        try:
            process = subprocess.Popen(command, env=variables, stdout=pipe, start_new_session=True)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise FilmlogError(f"Can't run {command[0]}: {cause}. Check its name.") from None
        # A child that the program leaves behind keeps the pipe open, so a mark ends the output.
        mark = secrets.token_hex(16).encode()

        def wait_for_its_end() -> None:
            while not _has_ended(process, within=0.1):
                if must_end():
                    _end(process)
            with suppress(OSError, ValueError):
                while not pipe.write(mark):  # Node leaves a pipe unable to wait for room.
                    time.sleep(0.01)

        with _ended_with_this_process(process):
            threading.Thread(target=wait_for_its_end, daemon=True).start()
            text = _read(output, mark, echo)
    result = {"returned": text, "exit_status": process.returncode}
    if process.returncode:
        result["raised"] = f"It exited with status {process.returncode}."
    return result


def killed_by(result: Result) -> str | None:
    """The signal that ended a command from outside, if one did."""
    status = result.get("exit_status", 0)
    return _KILLS.get(-status if status < 0 else status - 128)


def _read(output: io.FileIO, mark: bytes, echo: bool) -> str:
    utf8 = codecs.getincrementaldecoder("utf-8")("replace")
    decoder, kept, is_last = io.IncrementalNewlineDecoder(utf8, translate=True), "", False
    while not is_last:
        data, found, _ = output.read(2**20).partition(mark)  # More than a pipe holds.
        text = decoder.decode(data, final=(is_last := bool(found)))
        if echo:
            print(text, end="", flush=True)
        kept = (kept + text)[-LONGEST_OUTPUT - _MARGIN :]
    return kept


def _has_ended(process: Process, within: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(within)
    return process.returncode is not None


def _end(process: Process) -> None:
    if os.name != "posix":
        process.kill()
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        _has_ended(process, within=_GRACE)
        os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def _ended_with_this_process(process: Process) -> Iterator[None]:
    """An error in the block ends the command. If this process is killed, a guard does."""
    words = ["/bin/sh", "-c", _GUARD, str(process.pid), str(_GRACE)]
    is_posix = os.name == "posix"
    guard = is_posix and subprocess.Popen(words, stdin=subprocess.PIPE, start_new_session=True)
    try:
        yield
    except BaseException:
        _end(process)
        raise
    finally:
        if guard:
            guard.communicate(b"\n")


def variables_for(url: str, settings: Mapping[str, Any]) -> dict[str, str]:
    """The environment, with every variable by which an SDK or a framework finds its server."""
    root = url.removesuffix("/v1")
    unproxied = ",".join(
        filter(None, (os.environ.get("NO_PROXY", os.getenv("no_proxy")), "127.0.0.1"))
    )
    values = to_jsonable_python(dict(settings), fallback=str)
    return {
        # An SDK won't start without a key, though a replay or a local server needs none.
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), "none"),
        "PYTHONUNBUFFERED": "1",
        "PYTHONIOENCODING": "utf-8",
        **os.environ,
        **{name: as_text(value) for name, value in values.items()},
        **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), url),
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"), root),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), unproxied),
    }
