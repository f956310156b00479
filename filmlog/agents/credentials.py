"""Where a program's request holds its keys, and which server each of them may be sent to."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from filmlog.calls.players.keys import BLANK, keys_in_url, looks_like_a_key, public_url

# Wherever it stands, such a name is a key's. A `key` or a `page_token` may be anything.
_KEY_NAME = re.compile(
    r"(api[-_]?key|(access|secret|subscription|private)[-_]key|secret|password|authorization|"
    r"(access|api|auth|authorization|bearer|session|security)[-_]?token|connection_string)$",
    re.IGNORECASE,
)
_KEY_IN_QUERY = re.compile(r"key|token|code|sig|signature", re.IGNORECASE)
_KEY_HEADER = re.compile(
    r"(?!idempotency|sec-websocket).*(key|token|secret|password|auth(orization)?|cookie)",
    re.IGNORECASE,
)
# A request's fields that the model reads. No name in them says that a value is a key.
_CONTENT = {
    *("system", "instructions", "messages", "input", "prompt", "properties"),
    *("response_format", "text", "output_config"),
}
# For each SDK: the variables that hold its key, the one that names its server, and its usual one.
_HOMES = (
    (("OPENAI_API_KEY",), "OPENAI_BASE_URL", "api.openai.com"),
    (("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "ANTHROPIC_BASE_URL", "api.anthropic.com"),
)


def keys_in_headers(headers: Iterable[tuple[str, str]]) -> set[str]:
    """The last word of a header is the key in "Bearer KEY"."""
    return {
        value.split()[-1]
        for name, value in headers
        if value.strip() and (_KEY_HEADER.fullmatch(name) or value.startswith("Bearer "))
    }


def without_query_keys(query: str) -> tuple[str, set[str]]:
    """A query less its keys, and those keys."""
    pairs = parse_qsl(query, keep_blank_values=True)
    secret = {name for name, _ in pairs if _KEY_NAME.search(name) or _KEY_IN_QUERY.fullmatch(name)}
    kept = sorted((pair for pair in pairs if pair[0] not in secret), key=lambda pair: pair[0])
    return urlencode(kept), {value for name, value in pairs if name in secret}


def without_credentials(body: Any, known: re.Pattern[str] | None = None) -> tuple[Any, set[str]]:
    """A request with `BLANK` wherever a key stands, as in a tool's `authorization`; and the keys.

    What `known` matches is blanked too.
    """
    found: set[str] = set()

    def blank(value: Any, name: str = "", parent: str = "") -> Any:
        if isinstance(value, Mapping) and name not in _CONTENT:
            return {key: blank(item, key, name) for key, item in value.items()}
        if isinstance(value, list) and name not in _CONTENT:
            return [blank(item, name, parent) for item in value]
        if not isinstance(value, str) or not value.strip():
            return value
        if _stands_as_a_key(value, name, parent):
            found.add(value.split()[-1])
            return BLANK
        if name.endswith("url") and re.match(r"https?://[^/?#\[\]]+([/?]|$)", value):
            query, in_query = without_query_keys(urlsplit(value).query)
            if in_url := in_query.union(filter(looks_like_a_key, keys_in_url(value))):
                found.update(in_url)
                return "?".join(filter(None, (public_url(value), query)))
        return known.sub(BLANK, value) if known else value

    return blank(body), found


def _stands_as_a_key(value: str, name: str, parent: str) -> bool:
    if parent.endswith("headers"):
        is_unknown_kind = looks_like_a_key(value) and name.lower() not in ("accept", "content-type")
        return is_unknown_kind or bool(keys_in_headers([(name, value)]))
    return bool(_KEY_NAME.search(name)) or (parent, name) == ("authentication", "key")


def keys_for_other_servers(addresses: Iterable[str]) -> dict[str, str]:
    """The environment's keys that belong to none of these addresses, each with the reason.

    A key belongs to the server that its SDK's variable names. If none is named, it may be any
    gateway's, but it is never the other provider's.
    """
    hosts = {_host(address) for address in addresses}
    providers = {usual for _, _, usual in _HOMES}
    foreign, own = {}, set()
    for names, variable, usual in _HOMES:
        home = os.environ.get(variable)
        is_foreign = _host(home) not in hosts if home else bool(hosts & providers - {usual})
        for name in filter(os.environ.get, names):
            if is_foreign:
                foreign[os.environ[name]] = f"{name} is for {variable if home else usual}"
            else:
                own.add(os.environ[name])
    return {key: reason for key, reason in foreign.items() if key not in own}


def _host(address: str) -> str:
    host = urlsplit(address).netloc.rpartition("@")[2].lower()
    return host.removesuffix(":443").replace("localhost", "127.0.0.1")
