"""An artifact through its versions."""

import re
from bisect import bisect_left
from difflib import SequenceMatcher
from typing import Literal, cast

from filmlog.errors import unknown
from filmlog.log import Log
from filmlog.log.events import ArtifactCommitted
from filmlog.log.payloads import Part

Change = tuple[Literal["same", "removed", "added"], str]


def version_count(log: Log, artifact: str) -> int:
    return bisect_left(log.history.commits.get(artifact, ()), len(log))


def commit(log: Log, artifact: str, version: int) -> ArtifactCommitted:
    return cast(ArtifactCommitted, log[log.history.commits[artifact][version - 1]])


def parts_before(log: Log, of: ArtifactCommitted) -> dict[str, Part]:
    """The parts of the version that a commit replaced, by id."""
    version = of.payload.version - 1
    return {p.id: p for p in commit(log, of.target, version).payload.parts} if version else {}


def authors(log: Log, artifact: str) -> dict[str, ArtifactCommitted]:
    """For each part of the current version, the commit in which it last appeared or differed."""
    newest = version_count(log, artifact)
    if not newest:
        written = (name for name in log.history.commits if version_count(log, name))
        raise unknown("artifact", artifact, written)
    with log.history.lock:
        known: list[dict[str, ArtifactCommitted]] = log.memo((authors, artifact), list)
        while (have := len(known)) < newest:
            new = commit(log, artifact, have + 1)
            old = parts_before(log, new)
            known.append(
                {p.id: known[-1][p.id] if old.get(p.id) == p else new for p in new.payload.parts}
            )
        return known[newest - 1]


def word_diff(before: str, after: str) -> list[Change]:
    """Word by word; but two texts with little in common read better as one struck and one added."""
    old, new = (re.findall(r"\S+\s*", text + " ") for text in (before, after))
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > 500)
    steps = (
        matcher.get_opcodes() if matcher.ratio() > 0.4 else [("replace", 0, len(old), 0, len(new))]
    )
    changes: list[Change] = []
    for tag, i, j, k, m in steps:
        if tag == "equal":
            changes.append(("same", "".join(old[i:j])))
        else:
            changes += [("removed", "".join(old[i:j])), ("added", "".join(new[k:m]))]
    return [change for change in changes if change[1]]
