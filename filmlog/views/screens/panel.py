"""The panel that opens beside a line: its causes, its call, and what can be done about it."""

from itertools import islice
from typing import Any

from filmlog.log import Event, events as ev
from filmlog.log.payloads import BundlePart
from filmlog.projections.causes import wake_of
from filmlog.projections.chains import chain
from filmlog.projections.index import latest
from filmlog.projections.versions import version_made_by
from filmlog.views.screens.html import render
from filmlog.views.screens.paging import Page
from filmlog.views.screens.scene import Scene


def panel(scene: Scene, crew: Any = None) -> str:
    """The markup for the selected event, if it has happened. With a `crew`, it has controls."""
    log, view_state = scene.log, scene.view_state
    if (position := log.find(view_state.selected)) is None:
        return ""
    event = log[position]
    wake = wake_of(log, event.id)
    ends = latest(log, ("caused_by", wake.id)).items if wake else ()
    outcome = event if isinstance(event, ev.CallEnded) else None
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
        outcome=outcome or next((it for it in ends if isinstance(it, ev.CallEnded)), None),
        new=new,
        old=old,
        dropped=dropped,
        crew=crew,
    )


def _links(scene: Scene, event: Event) -> Page:
    """The nearest steps. A chain may be as long as the log, so it isn't followed to its end."""
    size = 60 * scene.view_state.page_scale
    links = list(islice(chain(scene.log, event.id, scene.view_state.part), size + 1))
    return Page("chain", range(size), links[:size], len(links))


def _new_and_old(scene: Scene, wake: ev.DeptWoke) -> tuple[list[BundlePart], list[BundlePart]]:
    """An imported call resends its whole conversation, so split off what the last call had too."""
    parts = list(wake.payload.bundle)
    if not scene.imported:
        return parts, []
    earlier = latest(scene.log[: scene.number(wake) - 1], ("type", "dept.woke"), 50).items
    own = (it for it in reversed(earlier) if it.actor.department == wake.actor.department)
    before = next((it.payload.bundle for it in own), ())
    pairs = enumerate(zip(parts, before, strict=False))
    shared = next((i for i, (a, b) in pairs if a != b), min(len(parts), len(before)))
    return parts[shared:][::-1], parts[:shared][::-1]
