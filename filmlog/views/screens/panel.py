"""The panel that opens beside a line: its causes, its call, and what can be done about it."""

from itertools import islice
from typing import Any

from filmlog.log import YOU, Event, Log, events as ev
from filmlog.log.payloads import BundlePart
from filmlog.projections.bundles import whole_bundle
from filmlog.projections.causes import outcome_of, wake_of, wakes_behind
from filmlog.projections.chains import chain
from filmlog.projections.index import latest
from filmlog.projections.versions import latest_version, version_made_by
from filmlog.views.screens.html import render
from filmlog.views.screens.labelling import labels_of
from filmlog.views.screens.paging import Page
from filmlog.views.screens.scene import Scene


def panel(scene: Scene, crew: Any = None) -> str:
    """The markup for the selected event, if it has happened. With a `crew`, it has controls."""
    log, view_state = scene.log, scene.view_state
    if (position := log.find(view_state.selected)) is None:
        return ""
    event = log[position]
    wakes = wakes_behind(log, event.id, view_state.part)
    wake = wakes[0] if len(wakes) == 1 else None
    outcome = event if isinstance(event, ev.CallEnded) else wake and outcome_of(log, wake)
    dropped = []
    if isinstance(event, ev.ArtifactCommitted):
        version = version_made_by(log, event)
        dropped = [part for id, part in version.before.items() if id not in version.parts]
    new, old = _new_and_old(scene, wake) if wake else ([], [])
    return render(
        "why",
        s=scene,
        e=event,
        links=_links(scene, event),
        wake=wake,
        outcome=outcome,
        calls=[] if wake else [(it, outcome_of(log, it)) for it in wakes],
        writer=_writer(log, event, view_state.part) if crew and not wakes else None,
        labels=labels_of(log, event),
        new=new,
        old=old,
        dropped=dropped,
        crew=crew,
    )


def _writer(log: Log, commit: Event, part: str | None) -> ev.DeptWoke | None:
    """For a version that arithmetic made, the last call that wrote the part or the artifact."""
    while isinstance(commit, ev.ArtifactCommitted) and commit.actor.department != YOU:
        if wake := wake_of(log, commit.id):
            return wake
        if not (before := latest_version(log[: log.position(commit.id)], commit.target)):
            break
        commit = before.changed_in.get(part or "", before.commit)
    return None


def _links(scene: Scene, event: Event) -> Page:
    """The nearest steps. A chain may be as long as the log, so it isn't followed to its end."""
    size = 60 * scene.view_state.page_scale
    links = list(islice(chain(scene.log, event.id, scene.view_state.part), size + 1))
    return Page("chain", range(size), links[:size], len(links))


def _new_and_old(scene: Scene, wake: ev.DeptWoke) -> tuple[list[BundlePart], list[BundlePart]]:
    """An agent's call resends its whole conversation, so split off what the last call had too."""
    parts = whole_bundle(scene.log, wake)
    if scene.is_a_film:
        return parts, []
    earlier = latest(scene.log[: scene.number(wake) - 1], ("type", "dept.woke"), 50).items
    own = (it for it in reversed(earlier) if it.actor.department == wake.actor.department)
    before = next((whole_bundle(scene.log, it) for it in own), [])
    pairs = enumerate(zip(parts, before, strict=False))
    shared = next((i for i, (a, b) in pairs if a != b), min(len(parts), len(before)))
    return parts[shared:][::-1], parts[:shared][::-1]
