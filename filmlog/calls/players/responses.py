"""From what pydantic-ai received to an outcome."""

from dataclasses import replace
from typing import TYPE_CHECKING

from filmlog.calls.players.failures import LARGER_CONTEXT
from filmlog.calls.players.keys import reply_without_keys, without_keys
from filmlog.calls.players.player import Outcome, is_chat
from filmlog.calls.players.read_reply import read_reply
from filmlog.log.events import DeptWoke
from filmlog.words import clip

if TYPE_CHECKING:
    from pydantic_ai import ModelResponse


def read_response(
    response: "ModelResponse", wake: DeptWoke, model: str, keys: list[str]
) -> Outcome:
    """The reply, or why there is none. The caller adds the cost."""
    details = response.provider_details or {}
    calls = response.tool_calls
    text = reply_without_keys(calls[0].args_as_json_str() if calls else response.text or "", keys)
    if response.finish_reason == "content_filter":
        reason = clip(without_keys(details.get("refusal") or text or "no reason", keys), 500)
        error = f"{model} refused: “{reason}” Retry on another model, or skip this call."
        return Outcome(error=error)
    if details.get("finish_reason") == "model_context_window_exceeded":
        size = f"{response.usage.total_tokens:,} tokens"
        error = f"The reply was cut short, since {model}'s context was full at {size}."
        return Outcome(without_keys(text, keys), error=f"{error} {LARGER_CONTEXT}")
    was_cut = response.finish_reason == "length"
    if is_chat(wake):
        fault = "The reply was cut short at the token limit." if was_cut else None
        return Outcome(text, error=fault)

    # Some servers file the whole reply as a thought. One with any words before it may be a draft.
    thought = reply_without_keys(response.thinking or "", keys).strip()
    is_bare = thought.startswith(("{", "```")) and thought.endswith(("}", "```"))
    is_misfiled = is_bare and not was_cut and not text.strip()
    outcome = read_reply(thought if is_misfiled else text, wake, None, cut=was_cut)
    if outcome.error:  # It may be a gateway's complaint, which quotes a key.
        reply = without_keys(outcome.reply, keys)
        return replace(outcome, reply=reply, error=without_keys(outcome.error, keys))
    if is_misfiled:
        note = "Took the JSON from the model's reasoning, since its reply was empty."
        return replace(outcome, text=thought, mended=(note, *outcome.mended))
    return outcome
