"""The one error that a user can cause, and the one warning."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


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


@contextmanager
def disk_errors(doing: str, path: object) -> Iterator[None]:
    """Report the operating system's refusals as filmlog's."""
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
