"""The tokens and dollars in a span's attributes, under each producer's names."""

import re

from filmlog.prices import Billed
from filmlog.traces.foreign_json import Fields, ForeignRecord, dotted, first_of, from_json_text
from filmlog.traces.usage import Claim, Dollars, Tokens

# The prefixes of token counts. `dialects` adds those of the last line.
USAGE = """
    gen_ai.usage. gen_ai.usage.details. llm.token_count. llm.usage. ai.usage.
    mlflow.chat.tokenUsage. gen_ai.response.
    span_event. response.usage. langfuse.
"""
_SIDE = "(input|prompt|output|completion)"
_TOKEN_COUNT = re.compile(
    rf"{_SIDE}.?token(s|.?count)$|(tokens?|token.?count|usage).({_SIDE}|in|out)$|total.?tokens$",
    re.I,
)


class Counts(ForeignRecord):
    """A span may give one figure under several names. One is chosen; they are never added."""

    input_tokens: Tokens | None = first_of(
        "input_tokens prompt_tokens prompt inputTokens promptTokens prompt_token_count "
        "/ai.usage.tokens /langfuse.input",
        under=USAGE,
    )
    output_tokens: Tokens | None = first_of(
        "output_tokens completion_tokens completion outputTokens completionTokens "
        "candidates_token_count /langfuse.output",
        under=USAGE,
    )
    total: Tokens | None = first_of("total_tokens total totalTokens total_token_count", under=USAGE)
    reasoning: Tokens | None = first_of(
        "reasoning.output_tokens reasoning_tokens reasoning_output_tokens reasoningTokens "
        "output_tokens.reasoning thoughts_tokens thoughts_token_count thinking_tokens "
        "completion_details.reasoning completion_tokens_details.reasoning_tokens "
        "output_tokens_details.reasoning_tokens outputTokenDetails.reasoningTokens "
        "experimental.reasoning_tokens /reasoning_tokens output_reasoning output_reasoning_tokens",
        under=USAGE,
    )
    cached_tokens: Tokens | None = first_of(
        "cache_read.input_tokens cache_read_input_tokens cache_read_tokens cached_tokens "
        "cached_input_tokens input_tokens.cached input_cached_tokens cachedInputTokens "
        "cached_content_tokens cached_content_token_count prompt_details.cache_read "
        "prompt_tokens_details.cached_tokens input_tokens_details.cached_tokens "
        "inputTokenDetails.cacheReadTokens /cache_read_tokens input_cache_read",
        under=USAGE,
    )
    cache_write_tokens: Tokens | None = first_of(
        "cache_write.input_tokens cache_creation.input_tokens cache_write_input_tokens "
        "cache_creation_input_tokens cache_write_tokens cache_creation_tokens "
        "input_tokens.cache_write prompt_details.cache_write inputTokenDetails.cacheWriteTokens "
        "/cache_creation_tokens input_cache_creation",
        under=USAGE,
    )
    hour_write_tokens: Tokens | None = first_of(
        "cache_creation.ephemeral_1h_input_tokens ephemeral_1h_input_tokens cache_write_1h_tokens",
        under=USAGE,
    )
    audio_input_tokens: Tokens | None = first_of(
        "audio.input_tokens input_audio_tokens input_audio audio_prompt_tokens "
        "prompt_details.audio prompt_tokens_details.audio_tokens",
        under=USAGE,
    )
    cached_audio_tokens: Tokens | None = first_of(
        "audio.cache_read.input_tokens cache_audio_read_tokens", under=USAGE
    )
    audio_output_tokens: Tokens | None = first_of(
        "audio.output_tokens output_audio_tokens output_audio completion_details.audio "
        "completion_tokens_details.audio_tokens",
        under=USAGE,
    )
    image_input_tokens: Tokens | None = first_of(
        "image.input_tokens image_prompt_tokens input_tokens_details.image_tokens", under=USAGE
    )
    image_output_tokens: Tokens | None = first_of(
        "image.output_tokens image_candidates_tokens output_tokens_details.image_tokens",
        under=USAGE,
    )
    searches: Tokens | None = first_of(
        "server_tool_use.web_search_requests web_search_requests", under=USAGE
    )
    usd: Dollars | None = first_of(
        "operation.cost llm.cost.total gen_ai.usage.cost gen_ai.usage.total_cost "
        "gen_ai.cost.total_cost mlflow.llm.cost.total_cost cost_usd response.usage.cost "
        "langfuse.cost.total"
    )
    input_usd: Dollars | None = first_of(
        "gen_ai.usage.input_cost llm.cost.prompt langfuse.cost.input"
    )
    output_usd: Dollars | None = first_of(
        "gen_ai.usage.output_cost llm.cost.completion langfuse.cost.output"
    )
    # Claude Code's names. Its input leaves the cache out.
    bare_input: Tokens | None = first_of("input_tokens")
    bare_output: Tokens | None = first_of("output_tokens")
    # Anthropic's raw response also leaves the cache out. Its key for the cache identifies it.
    response_input: Tokens | None = first_of("response.usage.input_tokens")
    anthropic_cache: Tokens | None = first_of("response.usage.cache_read_input_tokens")
    # The sums that pydantic-ai puts on an agent's span.
    summed_input: Tokens | None = first_of("gen_ai.aggregated_usage.input_tokens")
    summed_output: Tokens | None = first_of("gen_ai.aggregated_usage.output_tokens")

    def usage(self, *, embeds: bool) -> Claim:
        input, output, usd = self.input_tokens, self.output_tokens, self.usd
        cache_apart = self.anthropic_cache is not None and input == self.response_input
        if input is None and self.bare_input is not None:
            input, cache_apart = self.bare_input, True
        if output is None:
            output = 0 if embeds and (input or self.total) else self.bare_output
        if usd is None and self.input_usd is not None and self.output_usd is not None:
            usd = self.input_usd + self.output_usd
        said = self.model_dump(include=set(Billed._fields))
        usage = Claim.of(**said | {"input_tokens": input, "output_tokens": output, "usd": usd})
        return usage.reconciled(self.reasoning, self.total, cache_apart=cache_apart)


def from_langfuse(details: Fields) -> Fields:
    """Langfuse's `input` and `output` leave out whatever has a bucket of its own beside them."""
    counts = {key: n for key, n in details.items() if type(n) is int}
    if "input" not in counts or counts.get("total") == counts["input"] + counts.get("output", 0):
        return details
    sides = (side for side in ("input", "output") if side in counts)
    return details | {side: sum(n for key, n in counts.items() if side in key) for side in sides}


def unread_count(attributes: Fields) -> str | None:
    """Find an attribute that seems to count a model's tokens, whatever it is called."""
    holders = (key for key in attributes if re.search("usage|token|metrics", key, re.I))
    found = attributes | dotted({key: from_json_text(attributes[key]) for key in holders})
    names = (key for key in found if _TOKEN_COUNT.search(key.replace("_details", "")))
    keys = (key for key in names if not re.search("max|limit|budget", key, re.I))
    return next((key for key in keys if re.fullmatch(r"[1-9]\d*", str(found[key]))), None)
