"""Input within the stated limits works; past them it is refused, in little memory."""

import json
import os
import pickle
import sys

import pytest

import filmlog as fl
from filmlog.log import export, limits
from tests.log.support import ROOT, line, note, output, start


def nested(levels):
    """A payload that makes its event this deep."""
    value = 0
    for _ in range(levels - 2):
        value = [value]
    return {"text": "", "x": value}


def test_the_docs_state_the_limits_that_hold():
    page = (ROOT / "docs" / "performance.md").read_text(encoding="utf-8")
    for limit in (limits.size(limits.LINE_BYTES), limits.size(limits.IMPORT_BYTES), limits.NESTING):
        assert f"| {limit}" in page


def test_the_longest_line_is_written_and_read_and_a_longer_one_is_neither(path):
    note(log := fl.create(), "", at=None)
    room = limits.LINE_BYTES - len(log.lines()[0])
    log = fl.create(path)
    with pytest.raises(fl.FilmlogError, match="32 MiB at most"):
        note(log, "x" * (room + 1), at=None)
    note(log, "x" * room, at=None)
    assert len(fl.load(path)[0].payload.text) == room


def test_the_deepest_event_works_everywhere(log, path):
    event = note(log, payload=nested(limits.NESTING))
    assert fl.loads(fl.export(fl.load(path)))[-1] == event
    assert json.loads(fl.events(log)["payload"][-1]) == event.plain()["payload"]
    assert fl.verify(pickle.loads(pickle.dumps(log))).sealed == 3


@pytest.mark.parametrize("levels", [limits.NESTING + 1, 300, 990, 100_000])
def test_a_deeper_event_is_refused_by_append_load_and_import(log, levels):
    value = "[" * (levels - 2) + "0" + "]" * (levels - 2)
    text = line(payload={"text": "", "x": "X"}).replace('"X"', value)
    for attempt in (
        lambda: note(log, payload=nested(levels)),
        lambda: fl.loads(line("first") + text),
        lambda: fl.loads(f"[{text}]"),
    ):
        with pytest.raises(fl.FilmlogError, match="nested more than 200 levels"):
            attempt()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory cap")
def test_huge_input_is_refused_under_a_memory_cap(tmp_path):
    starts = {
        "line.jsonl": line() + '{"id":"',
        "export.json": '{"format":"filmlog","version":1,"events":[',
        "deep.json": "[" * 10_000_000,
    }
    for name, text in starts.items():
        (tmp_path / name).write_text(text)
    for name in ("line.jsonl", "export.json"):
        os.truncate(tmp_path / name, 8 * 2**30)  # A hole: it takes no room on disk.
    paths = [*(tmp_path / name for name in starts), "/dev/zero"]
    long, large, deep, endless = output(start("load_in_little_memory", *paths))
    assert "line 2: an event may take up 32 MiB at most" in long
    assert "is 8,192 MiB, and filmlog imports 1,024 MiB at most" in large
    assert "nested more than 200 levels" in deep
    assert "isn't a file" in endless


def test_no_export_is_written_that_could_not_be_imported(film, path, monkeypatch):
    monkeypatch.setattr(export, "IMPORT_BYTES", 1000)
    with pytest.raises(fl.FilmlogError, match=r"log\.save"):
        fl.export(film, path)
    assert not path.exists()


def test_a_chain_100_000_deep_breaks_nothing(path):
    n, text = 100_000, line("ID", caused_by="CAUSE")
    rest = (text.replace("ID", f"e{i}").replace("CAUSE", f"e{i - 1}") for i in range(1, n))
    path.write_text(line("e0") + "".join(rest))
    log = fl.load(path, append=True)
    last = note(log, caused_by=log[-1].id, cost={"input_tokens": 1, "output_tokens": 1, "usd": 2})
    assert fl.why(log, last.id)["n"].to_list() == list(range(n + 1, 0, -1))
    assert fl.effects(log, "e0").height == n
    assert fl.bundle(log, last.id).is_empty()
    assert fl.critics(log).is_empty()
    assert fl.ledger(log)["usd"].item() == 2
    assert fl.verify(fl.fork(log, n + 1)).sealed == 2
    with pytest.raises(fl.FilmlogError, match="Did you mean"):
        log[last.id + "x"]
