"""Append and load hold the same rules, name the field that breaks one, and change nothing."""

import re

import pytest

import filmlog as fl
from tests.log.support import STORY, V1_LOG, commit, line, note

NAN, INFINITY = float("nan"), float("inf")
TOKENS = {"input_tokens": 1, "output_tokens": 1}
FIRST = fl.load(V1_LOG)[0].id


def of(type, target=None, **payload):
    return {"type": type, "target": target, "payload": payload}


def version(n, **more):
    return of("artifact.committed", "script", version=n, summary="", parts=[], **more)


BREACHES = [
    ("type", {"type": "note.recordde"}, "Did you mean 'note.recorded'"),
    ("actor.role", {"actor": {"department": "story"}}, "missing"),
    ("round", {"round": -1}, "greater than or equal to 0"),
    ("round", {"round": "1"}, "integer"),
    ("at", {"at": "yesterday"}, "yesterday"),
    ("at", {"at": 1772448003}, "datetime"),
    ("caused_by", {"caused_by": "evt_none"}, "no earlier event"),
    ("target", {"target": "camera"}, "is a department"),
    ("target", {"target": "new", "actor": {"department": "new", "role": ""}}, "is a department"),
    ("against", {"against": "spine@v2"}, "no lock version"),
    ("against", {"against": "spine"}, "no lock version"),
    ("payload.text", {"payload": {}}, "missing"),
    ("payload.x", of("note.recorded", text="", x=[{"y": NAN}]), "NaN"),
    ("payload.reply", of("activity.completed", kind="model", reply=INFINITY), "infinity"),
    ("payload.severity", of("flag.raised", severity="dire", reason=""), "'block'"),
    ("payload.flag", of("flag.resolved", flag=FIRST, how="revised"), "no earlier flag.raised"),
    ("payload.flag", of("ruling.issued", flag="x", decision="uphold", reason=""), "flag.raised"),
    ("payload.flags", of("revision.requested", flags=[FIRST], instruction=""), "flag.raised"),
    ("payload.ask", of("ask.answered", ask=FIRST, answer=""), "ask.opened"),
    ("payload.guess", of("guess.reviewed", guess=FIRST, verdict="keep"), "guess.taken"),
    ("payload.offer", of("offer.tried", offer=FIRST), "offer.made"),
    ("payload.offer", of("offer.dismissed", offer=FIRST), "offer.made"),
    ("payload.asset", of("asset.rejected", asset=FIRST, reason=""), "asset.rendered"),
    ("payload.resolves", version(3, resolves=[FIRST]), "flag.raised"),
    ("payload.version", version(2), "is 3, not 2"),
    ("payload.version", version(4), "is 3, not 4"),
    ("cost.usd", {"cost": TOKENS | {"usd": -0.01}}, "greater than or equal to 0"),
    ("cost.usd", {"cost": TOKENS | {"usd": NAN}}, "finite"),
    ("cost.seconds", {"cost": TOKENS | {"seconds": INFINITY}}, "finite"),
    ("cost.input_tokens", {"cost": TOKENS | {"input_tokens": 2**64}}, "less than"),
]


@pytest.mark.parametrize(("field", "fields", "fault"), BREACHES, ids=[b[0] for b in BREACHES])
def test_append_and_load_refuse_a_breach_by_file_line_and_field(film, path, field, fields, fault):
    log, before = fl.load(film.save(path), append=True), path.read_bytes()
    said = rf"film\.jsonl.* 49: field `{re.escape(field)}`: .*{re.escape(fault)}"
    with pytest.raises(fl.FilmlogError, match=said):
        log.append(**{"type": "note.recorded", "actor": STORY, "payload": {"text": ""}, **fields})
    assert (list(log), path.read_bytes()) == (list(film), before)

    path.write_bytes(before + line(**fields).encode())
    with pytest.raises(fl.FilmlogError, match=said):
        fl.load(path)


def test_an_id_may_be_used_only_once():
    with pytest.raises(fl.FilmlogError, match="line 3: field `id`: 'a' is taken"):
        fl.loads(line("a") + line("b") + line("a"))


@pytest.mark.parametrize("cause", ["a", "b"])
def test_a_cause_must_come_earlier(cause):
    with pytest.raises(fl.FilmlogError, match="line 1: field `caused_by`"):
        fl.loads(line("a", caused_by=cause) + line("b"))


@pytest.mark.parametrize("fields", [{"v": 2}, {"v": 2, "type": "scene.cut"}])
def test_a_later_format_version_asks_for_an_upgrade(fields):
    with pytest.raises(fl.FilmlogError, match=r"field `v`.*Upgrade"):
        fl.loads(line(**fields))


def test_a_refused_event_leaves_no_department_lock_or_version_behind():
    log = fl.create()
    locks = [{"name": name, "version": n, "value": ""} for name, n in (("a", 1), ("b", 2))]
    with pytest.raises(fl.FilmlogError, match=r"payload\.locks\.1\.version"):
        log.append("lock.changed", actor={"department": "x", "role": ""}, payload={"locks": locks})
    with pytest.raises(fl.FilmlogError, match="no lock version"):
        note(log, against="a@v1")
    assert commit(log, 1, target="x") == log[0]


def test_a_fork_knows_only_the_locks_and_versions_before_it(film):
    fork = fl.fork(film, 8)
    with pytest.raises(fl.FilmlogError, match="no lock version"):
        note(fork, against="spine@v1")
    with pytest.raises(fl.FilmlogError, match="no earlier event"):
        note(fork, caused_by=film[8].id)
    assert commit(fork, 1).payload.version == 1


def test_a_value_that_json_cannot_hold_is_refused(log):
    loop = []
    loop.append(loop)
    for value in (object(), loop):
        with pytest.raises(fl.FilmlogError, match="can't be written as JSON"):
            note(log, payload={"text": "", "x": value})
    assert len(log) == 2
