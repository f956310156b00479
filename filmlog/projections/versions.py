"""An artifact's versions, and the version in which each of its parts last changed."""

from typing import NamedTuple

from filmlog.errors import unknown
from filmlog.log import Event, Log
from filmlog.log.events import ArtifactCommitted
from filmlog.log.payloads import Part
from filmlog.projections.timeline import Timeline


class Version(NamedTuple):
    commit: ArtifactCommitted
    parts: dict[str, Part]  # By id, as are the next two.
    before: dict[str, Part]  # The parts of the version that this one replaced.
    changed_in: dict[str, ArtifactCommitted]  # The commit in which each part last changed.


class _AllVersions(Timeline):
    def apply(self, event: Event) -> None:
        if type(event) is ArtifactCommitted:
            last: Version = self.at(self.n, event.target, Version(event, {}, {}, {}))
            parts = {part.id: part for part in event.payload.parts}
            changed_in = {
                id: last.changed_in[id] if last.parts.get(id) == part else event
                for id, part in parts.items()
            }
            self.remember(event.target, Version(event, parts, last.parts, changed_in))


def versions_of(log: Log, artifact: str | None, limit: int | None = None) -> list[Version]:
    """An artifact's latest versions, oldest first. With no limit, all of them."""
    return _AllVersions.of(log).window(len(log), artifact, limit or len(log)).items


def latest_version(log: Log, artifact: str | None) -> Version | None:
    version: Version | None = _AllVersions.of(log).at(len(log), artifact)
    return version


def current(log: Log, artifact: str) -> Version:
    """The latest version of an artifact that must exist."""
    if not (version := latest_version(log, artifact)):
        raise unknown("artifact", artifact, _AllVersions.of(log).all_at(len(log)))
    return version


def version_made_by(log: Log, commit: ArtifactCommitted) -> Version:
    return current(log[: log.position(commit.id) + 1], commit.target)
