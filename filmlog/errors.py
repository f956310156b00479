"""filmlog's error and warning, and the checks on arguments that many functions share."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from inspect import currentframe
from itertools import takewhile
from numbers import Integral, Real
from traceback import walk_stack
from typing import TypeGuard, TypeVar

T = TypeVar("T")


class FilmlogError(Exception):
    """Something was asked that can't be done. The message says why, and what to do instead.

    >>> fl.example("the-fiting")
    Traceback (most recent call last):
    filmlog.errors.FilmlogError: There is no example 'the-fiting'. Did you mean 'the-fitting'?
    """


class FilmlogWarning(UserWarning):
    """The work went on, but there is something to know about it.

    >>> issubclass(fl.FilmlogWarning, UserWarning)
    True
    """


def warn(message: str, kind: type[FilmlogWarning] = FilmlogWarning) -> None:
    """Warn, at the line outside filmlog that called it, however deep in filmlog this is."""
    modules = (frame.f_globals.get("__package__") or "" for frame, _ in walk_stack(currentframe()))
    depth = len(list(takewhile(lambda name: name.partition(".")[0] == "filmlog", modules)))
    warnings.warn(message, kind, stacklevel=depth + 1)


def unknown(kind: str, name: object, known: Iterable[str]) -> FilmlogError:
    """The error for a name that isn't known, with the nearest one that is."""
    names = list(known)
    if near := get_close_matches(str(name), names, n=1):
        hint = f"Did you mean {near[0]!r}?"
    elif names:
        shown = names if len(names) <= 12 else [*names[:12], "…"]
        hint = f"Choose from: {', '.join(shown)}."
    else:
        hint = "There are none yet."
    return FilmlogError(f"There is no {kind} {name!r}. {hint}")


def pick(kind: str, name: str, known: Mapping[str, T]) -> T:
    """Look a name up, or raise the error for an unknown one."""
    if name not in known:
        raise unknown(kind, name, known)
    return known[name]


def is_number(value: object) -> TypeGuard[float]:
    """numpy's numbers count, and True and False don't."""
    return isinstance(value, Real) and not isinstance(value, bool)


def checked_count(name: str, value: object, least: int = 1) -> int:
    if not is_number(value) or not isinstance(value, Integral) or value < least:
        raise FilmlogError(f"`{name}` is a whole number from {least} up, not {value!r}.")
    return int(value)


def checked_amount(name: str, value: object) -> float:
    """An argument in seconds or dollars."""
    if not is_number(value) or not 0 <= value < 1e12:
        raise FilmlogError(f"`{name}` is a number from 0 up, not {value!r}.")
    return float(value)


@contextmanager
def disk_errors(doing: str, path: object) -> Iterator[None]:
    """Turn an OSError into a FilmlogError that says what was being done to which path."""
    try:
        yield
    except FileExistsError as error:
        raise FilmlogError(
            f"Can't {doing} {path}: {error.filename2 or error.filename} already exists, and "
            "filmlog never overwrites. Choose another name, or move it away."
        ) from None
    except OSError as error:
        raise FilmlogError(
            f"Can't {doing} {path}: {error.strerror or error}. "
            "Check the path, its permissions and the free space, then try again."
        ) from error
