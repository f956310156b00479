"""Turns ATIF trajectories into events, in the order of their steps."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from pydantic import Field

from filmlog.prices import Route, special_tier
from filmlog.traces.builder import ABSENT, LogBuilder, Message, PendingEvent, actor, wake
from filmlog.traces.foreign_json import (
    Fields,
    ForeignRecord,
    Id,
    Text,
    Time,
    TraceError,
    first_of,
    numbered,
    parse_all,
    parse_outer,
)
from filmlog.traces.messages import text_of
from filmlog.traces.usage import NO_CALLS, CallToPrice, Claim, Dollars, Tokens, cost_of

_PARTIAL = "ATIF records only what was said since the call before"


class Metrics(ForeignRecord):
    """A step's metrics, or a trajectory's final ones."""

    input_tokens: Tokens | None = first_of("prompt_tokens total_prompt_tokens")
    output_tokens: Tokens | None = first_of("completion_tokens total_completion_tokens")
    usd: Dollars | None = first_of("cost_usd total_cost_usd")
    cached_tokens: Tokens | None = first_of("cached_tokens total_cached_tokens")
    cache_write_tokens: Tokens | None = first_of("extra/cache_creation_input_tokens")
    hour_write_tokens: Tokens | None = first_of("extra/cache_creation/ephemeral_1h_input_tokens")
    reasoning: Tokens | None = first_of(
        "reasoning_tokens reasoning_output_tokens thoughts_tokens", under="extra/"
    )
    searches: Tokens | None = first_of("extra/server_tool_use/web_search_requests")
    audio_input_tokens: Tokens | None = first_of("extra/prompt_tokens_details/audio_tokens")
    audio_output_tokens: Tokens | None = first_of("extra/completion_tokens_details/audio_tokens")
    tier: Text | None = first_of("extra/service_tier")
    speed: Text | None = first_of("extra/speed")
    total_steps: int | None = None

    def usage(self) -> Claim:
        return Claim.of(**self.model_dump(exclude={"reasoning", "tier", "speed", "total_steps"}))


class Reference(ForeignRecord):
    trajectory_id: Id | None = None
    trajectory_path: str | None = None
    session_id: Id | None = None


class ToolResult(ForeignRecord):
    source_call_id: Id | None = None
    content: Any = ""
    subagent_trajectory_ref: list[Reference] = Field(default_factory=list)


class Observation(ForeignRecord):
    results: list[ToolResult] = Field(default_factory=list)


class ToolCall(ForeignRecord):
    tool_call_id: Id | None = None
    function_name: str
    arguments: Text = "{}"


class TrajectoryStep(ForeignRecord):
    step_id: Id
    source: Literal["system", "user", "agent"]
    timestamp: Time | None = None
    model_name: str | None = None
    message: Any = ""
    reasoning_content: Text | None = None
    tool_calls: list[ToolCall] = Field(default_factory=list)
    observation: Observation = Field(default_factory=Observation)
    metrics: Metrics = Field(default_factory=Metrics)
    llm_call_count: Tokens | None = None
    is_copied_context: bool = False

    def usage(self) -> Claim:
        if self.is_copied_context:
            return Claim()
        return self.metrics.usage().reconciled(self.metrics.reasoning)

    def is_call(self) -> bool:
        inferred = self.source == "agent" and self.llm_call_count != 0
        return not self.is_copied_context and (inferred or bool(self.usage()))

    def said(self) -> list[Message]:
        """What this step adds to the conversation."""
        calls = (f"{call.function_name}({call.arguments})" for call in self.tool_calls)
        message = "\n".join(filter(None, (text_of(self.message), *calls)))
        results = (("result", text_of(result.content)) for result in self.observation.results)
        parts = ((self.source, message), *results)
        return [Message(f"{name}, step {self.step_id}", text) for name, text in parts if text]


class Agent(ForeignRecord):
    name: Text = "agent"
    model_name: str | None = None
    tool_definitions: Text | None = None


class Trajectory(ForeignRecord):
    session_id: Id | None = None
    trajectory_id: Id | None = None
    agent: Agent
    steps: list[TrajectoryStep]
    final_metrics: Metrics = Field(default_factory=Metrics)
    continued_trajectory_ref: str | None = None
    subagent_trajectories: list["Trajectory"] = Field(default_factory=list)

    def family(self) -> Iterator["Trajectory"]:
        """Yield this trajectory and all that are embedded in it."""
        stack = [self]
        while stack:
            member = stack.pop()
            yield member
            stack += reversed(member.subagent_trajectories)


def _is_trajectory(value: Any) -> bool:
    return isinstance(value, dict) and (
        str(parse_all(value.get("schema_version"))).startswith("ATIF")
        or {"schema_version", "agent", "steps"} <= value.keys()
    )


def read_trajectories(document: Any) -> list[Trajectory]:
    """Read every trajectory in a file, embedded ones too. A file of another kind has none."""
    values = list(numbered(document, "trajectory"))
    if not any(_is_trajectory(parse_outer(value)) for value, _ in values):
        return []
    return [member for value, place in values for member in _read(value, place).family()]


def _read(value: Any, place: str) -> Trajectory:
    value = parse_all(value)
    if isinstance(value, dict):
        value = {key: parse_all(held) for key, held in value.items()}
        version = str(value.get("schema_version") or 1)
        if not re.match(r"(ATIF-)?v?1\b", version):
            raise TraceError(
                place,
                f"its version is {version!a}, and filmlog reads ATIF-v1.x only. Export the run "
                "in that version, or as OpenTelemetry spans in JSON.",
            )
    return Trajectory.read(value, place)


class Start(NamedTuple):
    """A trajectory to write, and the event that started it if it is a subagent's."""

    trajectory: Trajectory
    cause: PendingEvent | None = None


def from_trajectories(trajectories: list[Trajectory]) -> LogBuilder:
    builder = LogBuilder(
        "atif",
        "Imported from an ATIF trajectory. ATIF has no parent links, so a link here means “came "
        "after”, not “was caused by”; a tool call or a subagent “ran inside” the step that it "
        "links to. ATIF doesn't record prompts, so a bundle holds only what was said since the "
        "call before.",
    )
    embedded = {id(inner) for outer in trajectories for inner in outer.subagent_trajectories}
    by_id = {t.trajectory_id: t for t in trajectories if t.trajectory_id}
    written: set[int] = set()
    answers: list[PendingEvent] = []
    # Writing a trajectory pauses at each subagent that it starts. A stack is used, because
    # subagents can nest more deeply than Python's calls. A subagent that nothing starts comes last.
    stack: list[Iterator[Start]] = [map(Start, trajectories)]
    while stack:
        if (start := next(stack[-1], None)) is None:
            stack.pop()
        elif id(start.trajectory) not in written:
            written.add(id(start.trajectory))
            is_main = start.cause is None and id(start.trajectory) not in embedded
            said = answers if is_main else []
            stack.append(_write(start.trajectory, start.cause, by_id, said, builder))
    if answers:
        answers[-1].payload["final"] = True
    if not any(step.is_call() for trajectory in trajectories for step in trajectory.steps):
        for trajectory in trajectories:
            builder.add_doubt(f"{NO_CALLS}. Trajectories read", trajectory.agent.name)
    return builder


def _write(
    trajectory: Trajectory,
    cause: PendingEvent | None,
    by_id: dict[str, Trajectory],
    answers: list[PendingEvent],
    builder: LogBuilder,
) -> Iterator[Start]:
    """Add a trajectory's events to the builder, and yield each subagent where it starts.

    Each of its replies that has some text is added to `answers`.
    """
    agent = trajectory.agent
    embedded = {t.trajectory_id: t for t in trajectory.subagent_trajectories}
    heard = [Message("tools", agent.tool_definitions)] if agent.tool_definitions else []
    for step in trajectory.steps:
        ids = {
            "session_id": trajectory.session_id,
            "trajectory_id": trajectory.trajectory_id,
            "step_id": step.step_id,
        }
        _check_step(step, f"step {step.step_id} of {agent.name}", builder)
        if step.is_call():
            cause = _call(step, agent, heard, cause, ids, builder)
            heard = []
            if cause.payload["reply"]:
                answers.append(cause)
        else:
            cause = _note(step, agent, cause, ids, builder)
        heard += step.said()
        if step.is_copied_context:
            continue
        for result in step.observation.results:
            for ref in result.subagent_trajectory_ref:
                key = ref.trajectory_id or ""
                if subagent := embedded.get(key) or by_id.get(key):
                    yield Start(subagent, cause)
                else:
                    name = ref.trajectory_path or key or ref.session_id or "with no name"
                    builder.add_doubt(ABSENT, f"the subagent {name}")
        builder.events += _results(step, cause, ids)
    if trajectory.continued_trajectory_ref:
        builder.add_doubt(ABSENT, f"the continuation {trajectory.continued_trajectory_ref}")
    _check_totals(trajectory, builder)


def _call(
    step: TrajectoryStep,
    agent: Agent,
    heard: list[Message],
    cause: PendingEvent | None,
    ids: Fields,
    builder: LogBuilder,
) -> PendingEvent:
    model = step.model_name or agent.model_name
    who = actor(agent.name, model=model)
    at = step.timestamp
    woke = PendingEvent("dept.woke", who, at, cause, wake(model, heard, _PARTIAL) | ids)
    reply = {"kind": "model", "reply": text_of(step.message), "reasoning": step.reasoning_content}
    payload = reply | ids | {"name": model, "llm_call_count": step.llm_call_count}
    place = f"step {step.step_id} of {agent.name}"
    tier = special_tier(step.metrics.speed, step.metrics.tier)
    cost = cost_of(CallToPrice(place, step.usage(), at, Route(answered=model), tier), builder)
    done = PendingEvent("activity.completed", who, at, woke, payload, cost)
    builder.events += [woke, done]
    return done


def _note(
    step: TrajectoryStep, agent: Agent, cause: PendingEvent | None, ids: Fields, builder: LogBuilder
) -> PendingEvent:
    # The role is never "agent", or `fl.bundle` would give this step the previous call's bundle.
    kind = "message"
    role = "dispatcher" if step.source == "agent" else str(step.source)
    if step.is_copied_context:
        kind = role = "context"
    payload = {"kind": kind, "text": text_of(step.message) or "(an empty message)", **ids}
    who = actor(agent.name if step.source == "agent" else step.source, role)
    note = PendingEvent("note.recorded", who, step.timestamp, cause, payload)
    builder.events.append(note)
    return note


def _results(step: TrajectoryStep, cause: PendingEvent, ids: Fields) -> Iterator[PendingEvent]:
    """Yield an activity for each tool call, and a note for each result that names none of them."""
    who = cause.actor | {"model": None}
    replies: dict[str | None, list[str]] = {call.tool_call_id: [] for call in step.tool_calls}
    loose: list[str] = []
    for result in step.observation.results:
        owner = replies.get(result.source_call_id, loose) if result.source_call_id else loose
        owner.append(text_of(result.content))
    for call in step.tool_calls:
        payload = {
            "kind": "tool",
            "name": call.function_name,
            "tool_call_id": call.tool_call_id,
            "arguments": call.arguments,
            "reply": "\n".join(replies[call.tool_call_id]) or None,
        }
        yield PendingEvent("activity.completed", who, step.timestamp, cause, payload | ids)
    for text in filter(None, loose):
        note = {"kind": "tool_result", "text": text, **ids}
        yield PendingEvent("note.recorded", who, step.timestamp, cause, note)


def _check_step(step: TrajectoryStep, place: str, builder: LogBuilder) -> None:
    if step.timestamp is None:
        builder.add_finding("Steps whose time is missing", place)
    if step.is_copied_context:
        builder.add_finding(
            "Steps copied from an earlier trajectory, which count as no work here", place
        )
    if step.is_call() and (step.llm_call_count or 0) > 1:
        builder.add_doubt("Steps that sum several model calls, each counted as one call", place)
    for content in (step.message, *(result.content for result in step.observation.results)):
        for part in content if isinstance(content, list) else ():
            match part:
                case {"source": {"path": str(path)}} if not path.startswith("data:"):
                    builder.add_finding(ABSENT, f"the {part.get('type', 'file')} {path}")


def _check_totals(trajectory: Trajectory, builder: LogBuilder) -> None:
    """Check the final metrics. They may include the embedded subagents, or leave them out."""
    final, steps, name = trajectory.final_metrics, trajectory.steps, trajectory.agent.name
    own = sum((step.usage() for step in steps), Claim())
    gaps = final.usage().gaps(own)
    if gaps and trajectory.subagent_trajectories:
        family = (step.usage() for member in trajectory.family() for step in member.steps)
        gaps = final.usage().gaps(sum(family, Claim()))
    if final.total_steps not in (None, len(steps)):
        gaps.append(f"{final.total_steps:,} steps against {len(steps):,}")
    if gaps:
        builder.add_doubt(
            "Final metrics that disagree with the steps, where only the steps count",
            f"{name} declares {', '.join(gaps)}",
        )
    if len({step.step_id for step in steps}) < len(steps):
        builder.add_finding("Trajectories in which steps share an id, all of them counted", name)
