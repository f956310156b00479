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
# The first kind of variable surely holds a key. The second may not, as with `PARTITION_KEY`.
_KEY_VARIABLE = r"(API_?KEY|(API|AUTH|ACCESS|BOT|GH|GITHUB|HF)_TOKEN|SECRET|(SECRET|ACCESS)_KEY)$"
POSSIBLE_KEY_VARIABLE = r"_(KEY|TOKEN|SECRET)$"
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


def keys_in_url(url: str) -> list[str]:
    """What may be a key in an address's password and path."""
    parts = urlsplit(url)
    return [unquote(text) for text in (parts.password, *_keys_in_path(parts.path)) if text]


def keys_of(client: Any) -> list[str]:
    """Every text that may be a key, among the headers, address and query of an SDK's client."""
    url = urlsplit(str(getattr(client, "base_url", "")))
    sent = [
        *dict(getattr(client, "default_headers", {})).items(),
        *dict(getattr(getattr(client, "_client", None), "headers", {})).items(),
        *dict(getattr(client, "default_query", {})).items(),
        *parse_qsl(url.query.partition("/")[0]),  # The client adds a slash, after any query.
    ]
    values = [getattr(client, "api_key", None), *keys_in_url(url.geturl())]
    values += [value for name, value in sent if not _PUBLIC_HEADER.match(name)]
    # The last word of a header is the key in "Bearer KEY".
    return [text.split()[-1] for text in values if isinstance(text, str) and text.strip()]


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
    """An error with nothing in it that may be a key. Servers quote back the keys they are sent."""
    long_enough = (key for key in own if len(key) >= 6)
    possible = filter(looks_like_a_key, variables_named(POSSIBLE_KEY_VARIABLE))
    error = _any_of([*long_enough, *possible]).sub(BLANK, error)
    return re.sub(r'(?<=://)[^/\s@"]+@', "", reply_without_keys(error))


def reply_without_keys(reply: str, own: Iterable[str] = ()) -> str:
    return key_pattern(own).sub(BLANK, reply)


def key_pattern(own: Iterable[str]) -> re.Pattern[str]:
    """Matches these keys, and the environment's. A key that is an ordinary word is left alone."""
    return _any_of(filter(looks_like_a_key, (*own, *variables_named(_KEY_VARIABLE))))


def variables_named(pattern: str) -> list[str]:
    """The values of the environment's variables whose names match."""
    return [value for name, value in os.environ.items() if re.search(pattern, name)]


def looks_like_a_key(text: str) -> bool:
    is_word_and_number = re.fullmatch(r"[A-Za-z]+[-_]?\d{0,4}|[\d.-]+", text)
    is_mixed = len(text) >= 8 and bool(re.search(r"\d", text)) and not is_word_and_number
    return not re.search(r"\s", text) and (len(text) >= 20 or is_mixed)


def _any_of(keys: Iterable[str]) -> re.Pattern[str]:
    longest_first = sorted(set(keys), key=lambda key: (-len(key), key))
    return re.compile("|".join(map(_spellings, longest_first)) or r"\A(?!)")


def _spellings(key: str) -> str:
    """A pattern for a key as it is, or with any of its characters escaped for JSON or a URL."""

    def ways(letter: str) -> list[str]:
        """JSON within JSON doubles the backslashes."""
        plain, backslashes = re.escape(letter), r"\\\\{,3}"
        escapes = [f"{backslashes}(?i:u{ord(letter):04x})", f"%(?i:{ord(letter):02x})"]
        return [plain, *escapes] if letter.isalnum() else [plain, backslashes + plain, *escapes]

    # A search is several times quicker if each alternative starts with one plain character.
    rest = "".join(f"(?:{'|'.join(ways(letter))})" for letter in key[1:])
    return "|".join(first + rest for first in ways(key[0]))
