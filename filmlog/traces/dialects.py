"""What a span's attributes mean. Each producer has its own names, so most of this is tables."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from filmlog.log.record import as_text
from filmlog.traces.builder import Message
from filmlog.traces.counts import Counts, from_langfuse, unread_count
from filmlog.traces.foreign_json import (
    Fields,
    ForeignRecord,
    Text,
    dotted,
    first_of,
    from_json_text,
)
from filmlog.traces.messages import exchange
from filmlog.traces.usage import Claim
from filmlog.traces.wrappers import RawSpan, raw_spans

Kind = Literal["model", "tool", "agent", "step"]

# The attributes in which producers say what a span is, with the most trusted first.
LABELS = """
    langsmith.span.kind gen_ai.operation.name openinference.span.kind mlflow.spanType span_kind
    traceloop.span.kind llm.request.type span.type ai.operationId agentops.span.kind
    langfuse.observation.type
"""
EMBEDDINGS = "embeddings embedding doembed"
# The words that those attributes use for each kind of span.
WORDS: dict[Kind, str] = {
    "model": "chat chat_model text_completion generate_content completion llm llm_request call_llm "
    f"dogenerate dostream inference inference.framework generation completions {EMBEDDINGS}",
    "tool": "execute_tool tool toolcall agentic.tool.invocation",
    "agent": "invoke_agent agent agentic.invocation",
    "step": "create_agent invoke_workflow workflow chain task retrieval retriever reranker "
    "guardrail evaluator parser prompt workflow.step",
}
KINDS = {word: kind for kind, words in WORDS.items() for word in words.split()}
# The first word of a span's name, for spans that have no label.
NAMES: dict[str, Kind] = {"invoke_agent": "agent", "agent_run": "agent", "execute_tool": "tool"}
# Monocle lists the entities that a span involves. These are the attributes that they stand for.
ENTITIES = {"model.llm": "llm.model_name", "agent.": "agent.name", "tool.": "tool.name"}
LANGFUSE = "langfuse.observation"


class SpanFacts(ForeignRecord):
    """What a span says about itself, apart from its messages and its usage."""

    agent: Text | None = first_of(
        "gen_ai.agent.name agent.name agent_name ai.telemetry.functionId agent.role"
    )
    model: Text | None = first_of(
        "gen_ai.response.model response.model gen_ai.request.model llm.model_name "
        "embedding.model_name ai.response.model ai.model.id mlflow.llm.model request.model "
        "langfuse.observation.model.name"
    )
    requested_model: Text | None = first_of("gen_ai.request.model ai.model.id request.model")
    provider: Text | None = first_of(
        "gen_ai.provider.name gen_ai.system llm.provider llm.system ai.model.provider "
        "mlflow.llm.provider"
    )
    address: Text | None = first_of(
        "server gen_ai.openai.api_base openai.api_base llm.openai.api_base model_config.base_url"
    )
    speed: Text | None = first_of("gen_ai.usage.speed response.usage.speed speed request.speed")
    tier: Text | None = first_of(
        "openai.response.service_tier gen_ai.openai.response.service_tier response.service_tier "
        "gen_ai.response.service_tier gen_ai.usage.service_tier response.usage.service_tier "
        "service_tier openai.request.service_tier gen_ai.openai.request.service_tier "
        "gen_ai.request.service_tier request.service_tier"
    )
    response_id: Text | None = first_of("gen_ai.response.id ai.response.id response.id")
    message: Text | None = first_of("logfire.msg")
    entity: Text | None = first_of("traceloop.entity.name")
    tool: Text | None = first_of("gen_ai.tool.name tool.name ai.toolCall.name tool_name")
    tool_call_id: Text | None = first_of("gen_ai.tool.call.id tool.id ai.toolCall.id tool_call_id")
    given: Text | None = first_of(
        "gen_ai.tool.call.arguments gen_ai.tool.args tool_arguments ai.toolCall.args "
        "gcp.vertex.agent.tool_call_args ai.toolCall.input traceloop.entity.input input.value "
        "mlflow.spanInputs data.input.input langfuse.observation.input"
    )
    returned: Text | None = first_of(
        "gen_ai.tool.call.result tool_response gcp.vertex.agent.tool_response ai.toolCall.result "
        "ai.toolCall.output traceloop.entity.output output.value final_result gen_ai.output "
        "mlflow.spanOutputs data.output.response langfuse.observation.output"
    )


class Instrumentor(NamedTuple):
    """The signs of which library recorded a span."""

    scope: str | None
    label: str | None  # The attribute in which it says what the span is.
    name: str  # The span's name, without any numbering.


@dataclass(slots=True, kw_only=True)
class Span:
    """All that a log needs from one span."""

    id: str
    trace: str | None
    parent: str | None
    name: str
    start: datetime | None
    end: datetime | None
    kind: Kind
    agent: str | None
    service: str
    instrumentor: Instrumentor
    facts: SpanFacts
    usage: Claim
    summed: Claim  # Usage that the span declares as a total, so never a call's own.
    unread: str | None  # An attribute that looks like a token count, if none could be read.
    has_several_usages: bool  # Its events give different input counts, as separate calls would.
    may_be_a_copy: bool  # Its producer copies a call's usage onto the steps that pass its reply on.
    is_running_total: bool  # Its usage is all that its agent has used so far.
    was_clipped: bool  # It had more attributes than its exporter keeps.
    bundle: list[Message]
    reply: str | None
    error: str | None
    is_pending: bool  # Logfire sends an early copy of each span, as a child of the real one.

    def __str__(self) -> str:
        return f"{self.name} ({self.id})"


def read_spans(document: Any) -> list[Span]:
    """Read every span in a file. A message that many calls repeat is kept only once."""
    seen: dict[Any, Any] = {}
    spans = []
    for span in map(_read, raw_spans(document)):
        span.bundle = [seen.setdefault(message, message) for message in span.bundle]
        span.facts.given = seen.setdefault(span.facts.given, span.facts.given)
        span.facts.returned = seen.setdefault(span.facts.returned, span.facts.returned)
        spans.append(span)
    return spans


def _read(raw: RawSpan) -> Span:
    label, word = _label(raw.attributes)
    attributes = _gathered(raw, KINDS.get(word))
    place = f"span {raw.name} ({raw.id})"
    facts = SpanFacts.read(attributes, place)
    counts = Counts.read(attributes, place)
    kind = KINDS.get(word) or _unlabelled_kind(raw, facts)
    usage = counts.usage(embeds=word in EMBEDDINGS.split())
    bundle: list[Message] = []
    reply = None
    if kind in ("model", "agent") or usage or (kind == "tool" and raw.events):
        bundle, reply = exchange(attributes, raw.events)
    if kind == "model":  # Its raw request and response would only repeat the messages.
        facts.given, facts.returned = None, reply
    elif kind == "tool":  # Strands keeps a tool's arguments and result as messages.
        facts.given = facts.given or "\n".join(message.text for message in bundle) or None
        facts.returned = facts.returned or reply
    elif kind == "agent":
        has_messages = "gen_ai.output.messages" in attributes
        facts.returned = reply if has_messages else facts.returned or reply
        bundle = bundle if usage else []
    inputs = {
        str(value)
        for event in raw.events
        for key, value in event.attributes.items()
        if value and re.search(r"\b(input|prompt)_tokens$", key) and "cache" not in key
    }
    scope = raw.scope or attributes.get("otel.scope.name") or attributes.get("otel.library.name")
    service = as_text(raw.resource.get("service.name") or raw.service or "unknown_service")
    return Span(
        id=raw.id,
        trace=raw.trace,
        parent=raw.parent,
        name=_name(raw, facts, kind),
        start=raw.start,
        end=raw.end,
        kind=kind,
        agent=_agent_name(raw, facts) if kind == "agent" else facts.agent,
        service="agent" if service.startswith("unknown_service") else service,
        instrumentor=Instrumentor(scope, label, re.sub(r"\d+", "", raw.name)),
        facts=facts,
        usage=usage,
        summed=Claim.of(input_tokens=counts.summed_input, output_tokens=counts.summed_output),
        unread=None if usage else unread_count(raw.attributes),
        has_several_usages=len(inputs) > 1,
        may_be_a_copy=(label is None and "ai.operationId" in attributes)
        or (label == "langsmith.span.kind" and kind != "model"),
        is_running_total=(label, word, facts.provider) == ("agentops.span.kind", "llm", "crewai"),
        was_clipped=raw.dropped not in (None, "0"),
        bundle=bundle,
        reply=reply,
        error=_error(raw),
        is_pending=attributes.get("logfire.span_type") == "pending_span",
    )


def _label(attributes: Fields) -> tuple[str | None, str]:
    """Find the attribute that says what a span is, and the word in `KINDS` that it uses."""
    for key in LABELS.split():
        if isinstance(said := attributes.get(key), str):
            for word in (said.lower(), said.lower().rpartition(".")[2]):
                if word in KINDS:
                    return key, word
    return None, ""


def _gathered(raw: RawSpan, kind: Kind | None) -> Fields:
    """Return a span's attributes, along with what is kept in its events and inside JSON text."""
    attributes = raw.attributes
    found: Fields = {}
    for event in raw.events:
        for key, value in event.attributes.items():
            if key.startswith(("gen_ai.", "llm.")):
                found[key] = value
            elif event.name in ("data.input", "data.output"):  # Monocle's.
                found[f"{event.name}.{key}"] = value
            elif "token" in key.lower() and (kind == "model" or event.name == "metadata"):
                found[f"span_event.{key}"] = value
    for n in (3, 2, 1):
        for start, key in ENTITIES.items():
            if str(attributes.get(f"entity.{n}.type")).startswith(start):
                found[key] = attributes.get(f"entity.{n}.name")
    if host := attributes.get("server.address"):
        found["server"] = f"{host}:{attributes.get('server.port', 443)}"
    if isinstance(used := from_json_text(attributes.get(f"{LANGFUSE}.usage_details")), dict):
        found |= dotted({"langfuse": from_langfuse(used)})
    if paid := attributes.get(f"{LANGFUSE}.cost_details"):
        found |= dotted({"langfuse.cost": from_json_text(paid)})
    if kind == "model":
        plain = {
            "response.usage": attributes.get("usage"),
            "request.model": attributes.get("model"),
        }
        found |= dotted(plain)
        request = attributes.get("llm.invocation_parameters") or attributes.get("mlflow.spanInputs")
        bodies = {
            "request": from_json_text(request),
            "response": attributes.get("mlflow.spanOutputs"),
        }
        found |= dotted(bodies, 3)
        if isinstance(counts := found.get("response.llm_output.token_usage"), dict):  # LangChain's.
            found |= dotted({"response.usage": counts})
    return found | attributes


def _unlabelled_kind(raw: RawSpan, facts: SpanFacts) -> Kind:
    if by_name := NAMES.get(raw.name.partition(" ")[0]):
        return by_name
    if facts.model:
        return "model"
    if "agent_name" in raw.attributes and "model_name" in raw.attributes:  # Older pydantic-ai.
        return "agent"
    # Claude Code records the phases of a tool call as spans with a `span.type` of their own.
    return "tool" if facts.tool and "span.type" not in raw.attributes else "step"


def _name(raw: RawSpan, facts: SpanFacts, kind: Kind) -> str:
    if kind == "tool" and (tool := facts.tool or facts.entity):
        return tool
    # Logfire's names are templates, and its message is the name filled in.
    return facts.message if facts.message and "{" in raw.name else raw.name


def _agent_name(raw: RawSpan, facts: SpanFacts) -> str:
    first, _, rest = raw.name.partition(" ")
    return facts.agent or facts.entity or (first in NAMES and rest.strip("[]")) or raw.name


def _error(raw: RawSpan) -> str | None:
    """Say why a span failed, if it did. An exception that it recovered from isn't a failure."""
    attributes = raw.attributes
    status = raw.status or as_text(attributes.get("otel.status_code"))
    if not (
        status == "2"
        or status.upper().endswith("ERROR")
        or "error.type" in attributes
        or attributes.get("error") is True
        or attributes.get("success") is False
    ):
        return None
    raised = {key: value for event in raw.events for key, value in event.attributes.items()}
    reasons = (
        raw.status_message,
        attributes.get("otel.status_description"),
        raised.get("exception.message"),
        attributes.get("error"),
        raised.get("exception.type"),
        attributes.get("error.type"),
    )
    return next((r for r in reasons if r and isinstance(r, str)), "the trace gives no reason")
