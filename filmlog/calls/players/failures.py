"""A server's error as an outcome: its cause, what the server said, and what to do about it."""

import re
from collections.abc import Collection
from typing import Any

from filmlog.calls.players.keys import without_keys
from filmlog.calls.players.player import Outcome
from filmlog.words import clip

LARGER_CONTEXT = "Give the server a larger context, or retry on a model that has one."
GATEWAY_TIMEOUTS = (504, 524)  # The model behind the gateway may have gone on, and been paid.
# Errors by name, since each SDK and HTTP library has classes of its own.
_NEVER_SENT = {
    *("ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError", "UnsupportedProtocol"),
    *("LocalProtocolError", "UserError"),
}
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")
_RETRY_AFTER = re.compile(r"retry[-_]after(?:_seconds)?\W+(\d+(?:\.\d+)?)\W", re.IGNORECASE)


def failure(error: Exception, model: str, address: str, keys: Collection[str]) -> Outcome:
    """The outcome for an error from `model` at `address`. Any `keys` in its text are blanked."""
    if isinstance(error, ExceptionGroup):  # Every model of a fallback failed. One may yet recover.
        outcomes = [failure(each, model, address, keys) for each in error.exceptions]
        return next((outcome for outcome in outcomes if outcome.retryable), outcomes[0])
    cause, remedy, retryable = _diagnosis(error, model, address)
    said = clip(without_keys(message_in(error), keys), 500)
    text = " ".join(filter(None, (cause, said and f"It said: “{said}”", remedy)))
    if not retryable:
        return Outcome(error=text)
    return Outcome(error=text, retryable=True, retry_after=_wait(error))


def may_have_been_billed(error: BaseException) -> bool:
    """Whether the request may have reached the server, which then neither replied nor refused."""
    kinds = []
    cause: BaseException | None = error
    while cause:
        if (status := getattr(cause, "status_code", None)) or getattr(cause, "body", None):
            return status in GATEWAY_TIMEOUTS
        kinds.append(type(cause).__name__)
        cause = cause.__cause__
    return not _NEVER_SENT.intersection(kinds)


def _diagnosis(error: Exception, model: str, address: str) -> tuple[str, str, bool]:
    """The cause, the remedy, and whether the same request may succeed later."""
    import openai
    from pydantic_ai import exceptions as ai

    status, body = getattr(error, "status_code", None), getattr(error, "body", None)
    if isinstance(error, TimeoutError | ai.ModelTimeoutError | openai.APITimeoutError):
        return f"{model} didn't reply in time.", "For a slow model, raise `timeout`.", True
    if isinstance(error, ai.ModelConnectionError | openai.APIConnectionError):
        remedy = "Start the server, or check `base_url` and the network."
        return f"There is no connection to {address}.", remedy, True
    is_used_up = isinstance(error, ai.ModelQuotaExceededError) or "insufficient_quota" in str(body)
    if is_used_up and not _RETRY_DELAY.search(str(body)):  # Gemini calls its rate limit a quota.
        remedy = "Add credit and retry, or retry on another model."
        return "The account's credit or quota is used up.", remedy, False
    if isinstance(error, ai.UserError):
        return f"The request can't be sent to {model}.", "Check `sampling`.", False
    if isinstance(error, ai.ModelContextWindowExceededError):
        return f"The request doesn't fit the context of {model}.", LARGER_CONTEXT, False
    if isinstance(error, ai.ModelRateLimitError) or _code_in(body) == "429":
        status = 429
    elif _came_in_a_200(error):
        return "The server sent an error in place of a reply.", "", False
    match status:
        case None:
            return f"The call to {model} went wrong ({type(error).__name__}).", "", True
        case 401:
            remedy = "Make the council again with a good `api_key`, then retry."
            return "The key was refused (401).", remedy, False
        case 403:
            remedy = "Retry on another model, or make the council again with a key that may."
            return f"The key may not use {model} (403).", remedy, False
        case 404:
            remedy = "Check the model's name and `base_url`. Ollama needs `ollama pull NAME` first."
            return f"{address} has no model {model} (404).", remedy, False
        case 429:
            return "The server's rate limit was reached (429).", "", True
    if status in (408, 409) or status >= 500:
        return f"The server is busy or at fault ({status}).", "", True
    return f"The server refused the request ({status}).", "", False


def _came_in_a_200(error: Exception) -> bool:
    """Whether the server answered 200 OK, but with an error in the body."""
    body = getattr(error, "body", None)
    if not hasattr(error, "status_code") and isinstance(body, dict) and body.get("error"):
        return True
    # pydantic-ai gives some of these the status that their code names, with no HTTP error as cause.
    return bool(getattr(error, "provider_error_code", None)) and error.__cause__ is None


def _error_in(body: Any) -> Any:
    """The error object in a body. Gemini's OpenAI-compatible API puts the body in a list."""
    match body:
        case [{"error": error}] | {"error": error} if error:
            return error
    return body


def _code_in(body: Any) -> str | None:
    error = _error_in(body)
    return str(error.get("code")) if isinstance(error, dict) else None


def message_in(error: Exception) -> str:
    """The server's own words, which providers keep under `error`, `message`, or both."""
    said = _error_in(getattr(error, "body", None))
    if isinstance(said, dict) and said.get("message"):
        said = said["message"]
    if isinstance(said, dict) and not hasattr(error, "status_code") and "choices" in said:
        return str(error)
    return str(said or error)


def _wait(error: Exception) -> float | None:
    """The seconds that the server asked for, if it did."""
    from pydantic_ai import ModelHTTPError

    body = str(getattr(error, "body", None))
    if in_body := _RETRY_DELAY.search(body) or _RETRY_AFTER.search(body):
        return float(in_body[1])
    if (response := getattr(error, "response", None)) is not None:  # An error of OpenAI's own SDK.
        error = ModelHTTPError(response.status_code, "", headers=dict(response.headers))
    return getattr(error, "retry_after", None)
