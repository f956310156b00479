"""The panel that opens beside a line: its causes, its call, and what can be done about it."""

from itertools import islice, zip_longest
from typing import Any

from filmlog.log import Event, events as ev
from filmlog.log.payloads import BundlePart
from filmlog.projections.causes import outcome_of, wakes_behind
from filmlog.projections.chains import chain
from filmlog.projections.index import latest
from filmlog.projections.versions import version_made_by
from filmlog.views.screens.html import render
from filmlog.views.screens.labelling import labels_of
from filmlog.views.screens.paging import Page
from filmlog.views.screens.scene import Scene


def panel(scene: Scene, **extras: Any) -> str:
    """The markup for the selected event, if it has happened.

    A console's `extras` are `acts`, which names the template of its controls, and what that reads.
    The report's is `stored`, which keeps a bundle's parts elsewhere and returns their numbers.
    """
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
        calls=[] if wake else [(each, outcome_of(log, each)) for each in wakes],
        labels=labels_of(log, event),
        new=new,
        old=old,
        dropped=dropped,
        **extras,
    )


def _links(scene: Scene, event: Event) -> Page:
    """The nearest steps. A conversation's chain is as long as its log, so less of it is shown."""
    size = 60 if scene.is_a_film else 10
    links = list(islice(chain(scene.log, event.id, scene.view_state.part), size + 1))
    return Page("chain", range(size), links[:size], len(links))


def _new_and_old(scene: Scene, wake: ev.DeptWoke) -> tuple[list[BundlePart], list[BundlePart]]:
    """An agent's call resends its whole conversation, so split off what the last call had too."""
    if scene.is_a_film:
        return scene.bundle(wake), []
    earlier = latest(scene.log[: scene.number(wake) - 1], ("type", "dept.woke"), 50).items
    own = (each for each in reversed(earlier) if each.actor.department == wake.actor.department)
    before = next(map(scene.bundle, own), [])
    new: list[BundlePart] = []
    old: list[BundlePart] = []
    for part, was in zip_longest(scene.bundle(wake), before):
        if part:
            (old if was and was.text == part.text else new).append(part)
    return new[::-1], old[::-1]
