"""Keeping API keys out of logs, without changing ordinary text that resembles one."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from filmlog.errors import FilmlogError

BLANK = "[key]"
_SECRET_NAME = re.compile(r"(key|token|secret|password|authorization|credentials?)$", re.IGNORECASE)
_PUBLIC_HEADER = re.compile(r"x-stainless|user-agent|accept|content-|connection|.*version", re.I)
# A few short words and numbers, as in `v1beta`, `serving-endpoints` or `gpt-4o-2024-08-06`.
_PLAIN_NAME = re.compile(r"(?!sk-|key|token)(?=.{,24}$)(([a-z]{1,12}|[a-z\d]{1,7})([-_.]|$))+")


def public_url(url: str) -> str:
    """The address without what may be a key: a password, a query, or an odd part of its path."""
    parts = urlsplit(url if isinstance(url, str) else "")
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise FilmlogError("base_url must be a web address, as 'http://127.0.0.1:11434/v1'.")
    keys = _keys_in_path(parts.path)
    path = "/".join(_stand_in(step) if step in keys else step for step in parts.path.split("/"))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"


def _stand_in(step: str) -> str:
    """The step may be a server's id, so a short hash still tells two addresses apart."""
    is_stand_in = re.fullmatch(r"\[key-[0-9a-f]{4}\]", step)
    return step if is_stand_in else f"[key-{sha256(step.encode()).hexdigest()[:4]}]"


def _keys_in_path(path: str) -> list[str]:
    """The steps of a path that follow a word like `key`, or that aren't a plain name."""
    return [
        step
        for before, step in pairwise(path.split("/"))
        if step and (_SECRET_NAME.search(before) or not _PLAIN_NAME.fullmatch(step))
    ]


def address_and_query(url: str) -> tuple[str, dict[str, str]]:
    """Split the query from an address, since a client adds its own paths to the address's end."""
    parts = urlsplit(url)
    return parts._replace(query="", fragment="").geturl(), dict(parse_qsl(parts.query))


def keys_of(client: Any) -> list[str]:
    """Every text that may be a key, among the headers, address and query of an SDK's client."""
    url = urlsplit(str(getattr(client, "base_url", "")))
    sent = [
        *dict(getattr(client, "default_headers", {})).items(),
        *dict(getattr(getattr(client, "_client", None), "headers", {})).items(),
        *dict(getattr(client, "default_query", {})).items(),
        *parse_qsl(url.query.partition("/")[0]),  # The client adds a slash, after any query.
    ]
    values = [getattr(client, "api_key", None), unquote(url.password or "")]
    values += map(unquote, _keys_in_path(url.path))
    values += [value for name, value in sent if not _PUBLIC_HEADER.match(name)]
    # The last word of a header is the key in "Bearer KEY".
    return [it.split()[-1] for it in values if isinstance(it, str) and it.strip()]


def keys_in(settings: Any, name: str = "") -> Iterator[str]:
    """The texts in some settings whose names say that they are keys."""
    if isinstance(settings, Mapping):
        for key, value in settings.items():
            is_header = name.endswith("headers")  # Any header may hold a key.
            yield from keys_in(value, "key" if is_header else str(key))
    elif isinstance(settings, list | tuple):
        for value in settings:
            yield from keys_in(value, name)
    elif isinstance(settings, str) and settings.strip() and _SECRET_NAME.search(name):
        yield from (settings, settings.split()[-1])


def blanked(settings: Any) -> Any:
    """A copy of the settings with each key replaced by `BLANK`, so that it can be logged."""
    keys = set(keys_in(settings))

    def blank(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: blank(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [blank(item) for item in value]
        return BLANK if isinstance(value, str) and value in keys else value

    return blank(settings)


def without_keys(error: str, own: Iterable[str] = ()) -> str:
    """An error with no key in it. Servers quote back the keys that they are sent."""
    for key in sorted(own, key=len, reverse=True):
        if len(key) >= 6:
            error = _spellings(key).sub(BLANK, error)
    return re.sub(r'(?<=://)[^/\s@"]+@', "", reply_without_keys(error))


def reply_without_keys(reply: str, own: Iterable[str] = ()) -> str:
    """A reply with no key in it. A key that is an ordinary word is left alone."""
    named = (v for name, v in os.environ.items() if re.search(r"_(KEY|TOKEN|SECRET)$", name))
    for key in (*own, *named):
        is_word_and_number = re.fullmatch(r"[A-Za-z]+[-_]?\d{0,4}|[\d.-]+", key)
        is_mixed = len(key) >= 8 and re.search(r"\d", key) and not is_word_and_number
        if not re.search(r"\s", key) and (len(key) >= 20 or is_mixed):
            reply = _spellings(key).sub(BLANK, reply)
    return reply


def _spellings(key: str) -> re.Pattern[str]:
    """Matches a key as it is, or with any of its characters escaped as JSON or a URL may be."""

    def spelt(letter: str) -> str:
        backslashes = "" if letter.isalnum() else r"\\{,4}"  # JSON within JSON doubles them.
        escapes = rf"(?i:\\{{1,4}}u{ord(letter):04x}|%{ord(letter):02x})"
        return f"(?:{backslashes}{re.escape(letter)}|{escapes})"

    return re.compile("".join(map(spelt, key)))
