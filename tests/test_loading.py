"""`load`, `loads` and `example` open what a user has, or name what is wrong with it."""

import gzip
import json
import warnings
import zipfile
from codecs import BOM_UTF8
from functools import partial

import pytest

import filmlog as fl
from tests.log.support import V1_EXPORT, V1_LOG, line, note, v1_lines

AS_SAVED = {
    "clean": lambda data: data,
    "bom": lambda data: BOM_UTF8 + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n \n" + data.replace(b"\n", b"\n\n") + b"\t\n ",
    "no last newline": bytes.rstrip,
    "indented": lambda data: b"  " + data.replace(b"\n", b" \n  "),
    "all at once": lambda data: BOM_UTF8 + b"\r\n" + data.replace(b"\n", b"\r\n\r\n").rstrip(),
}


def document():
    return json.loads(V1_EXPORT.read_bytes())


def assert_is_the_film(log):
    film = fl.load(V1_LOG)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*lacks 2 takes")  # Only the log was copied.
        assert (list(log), fl.verify(log)) == (list(film), fl.verify(film))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("source", [V1_LOG, V1_EXPORT], ids=["log", "export"])
@pytest.mark.parametrize("way", AS_SAVED)
def test_a_file_as_editors_and_windows_save_it_reads_like_the_clean_one(tmp_path, source, way):
    data, path = AS_SAVED[way](source.read_bytes()), tmp_path / "any name.txt"
    path.write_bytes(data)
    for log in (fl.load(path), fl.loads(data), fl.loads(data.decode())):
        assert_is_the_film(log)


@pytest.mark.parametrize("way", AS_SAVED)
@pytest.mark.parametrize("events", [0, 3])
def test_a_log_as_editors_and_windows_save_it_can_be_appended_to(tmp_path, way, events):
    path = tmp_path / "film.jsonl"
    path.write_bytes(AS_SAVED[way](b"".join(v1_lines()[:events])))
    reader = fl.load(path)
    note(fl.load(path, append=True))
    assert (reader.refresh(), fl.verify(fl.load(path)).sealed) == (1, events + 1)


@pytest.mark.parametrize(
    "write",
    [
        json.dumps,
        lambda export: json.dumps(export, indent="\t", sort_keys=True),
        lambda export: json.dumps(export["events"], indent=2),
        lambda export: "\n".join(json.dumps(event, indent=2) for event in export["events"]),
        lambda export: "\n".join(json.dumps(event, sort_keys=True) for event in export["events"]),
    ],
    ids=["one line", "sorted", "bare array", "jq .", "jq -cS ."],
)
def test_a_reindented_film_reads_like_the_clean_one(write):
    assert_is_the_film(fl.loads(write(document())))


@pytest.mark.parametrize("source", [V1_LOG, V1_EXPORT], ids=["log", "export"])
@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused_with_the_place_and_the_right_one(source, encoding):
    text = source.read_text(encoding="utf-8").replace("couture", "café")
    with pytest.raises(fl.FilmlogError, match=r"UTF-8.*position \d|column \d.*UTF-8"):
        fl.loads(text.encode(encoding, errors="replace"))


def test_bare_carriage_returns_are_refused():
    with pytest.raises(fl.FilmlogError, match="one event on each line"):
        fl.loads(V1_LOG.read_bytes().replace(b"\n", b"\r"))


def test_a_mistyped_path_is_an_error_that_suggests_the_file_and_makes_none(tmp_path):
    path = fl.create(tmp_path / "film.jsonl").path
    with pytest.raises(fl.FilmlogError, match=r"Did you mean '.*film\.jsonl'"):
        fl.load(tmp_path / "flim.jsonl", append=True)
    with pytest.raises(fl.FilmlogError, match="Check the path"):
        fl.load(tmp_path / "no" / "film.jsonl", append=True)
    with pytest.raises(fl.FilmlogError, match="isn't a file"):
        fl.load(tmp_path)
    assert list(tmp_path.iterdir()) == [path]


def test_a_path_given_as_text_to_read_points_to_load():
    with pytest.raises(fl.FilmlogError, match="use load"):
        fl.loads(V1_LOG)


def test_an_export_cannot_be_opened_for_appending():
    with pytest.raises(fl.FilmlogError, match=r"\.save\("):
        fl.load(V1_EXPORT, append=True)


def test_an_export_that_was_cut_short_is_never_read_in_part():
    data = V1_EXPORT.read_bytes().rstrip()
    for cut in range(3, len(data), 211):
        with pytest.raises(fl.FilmlogError, match=r"cut short|UTF-8"):
            fl.loads(data[:cut])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda d: d.update(version=2), "Upgrade filmlog"),
        (lambda d: d.update(events={}), "must be an array"),
        (lambda d: d["events"].pop(0), "event 1: field `caused_by`"),
        (lambda d: d["events"][2]["cost"].update(usd=float("nan")), r"event 3: field `cost\.usd`"),
        (lambda d: d["events"][4].update(x=[float("inf")]), "event 5: field `x`: NaN"),
        (lambda d: d["assets"].update(dict.fromkeys(d["assets"], "AAAA")), "match its hash"),
        (lambda d: d["assets"].update({"../x": None}), "match its hash"),
    ],
)
def test_a_fault_in_an_export_is_named(change, said):
    change(export := document())
    with pytest.raises(fl.FilmlogError, match=said):
        fl.loads(json.dumps(export))


def test_a_lone_surrogate_is_imported_as_a_question_mark_and_named_in_a_log():
    text = line(payload={"text": "cut \ud83c"})
    assert fl.loads(f"[{text}]")[0].payload.text == "cut ?"
    with pytest.raises(fl.FilmlogError, match=r"line 2: .*hex escape at column"):
        fl.loads(line("first") + text)


def test_a_first_event_longer_than_what_is_sniffed_still_opens_as_a_log(tmp_path):
    path = tmp_path / "film.jsonl"
    path.write_text(line(payload={"text": "x" * 200_000}))
    assert len(fl.load(path, append=True)) == 1


@pytest.mark.parametrize("text", ["hello", "a,b\n1,2", "42", "null", '{"a": 1}', "[1]"])
def test_text_in_no_known_format_is_refused(text):
    with pytest.raises(fl.FilmlogError, match="The text"):
        fl.loads(text)


def test_an_inspect_log_or_any_other_zip_is_told_what_filmlog_reads(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "task.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", "{}")
    with pytest.raises(fl.FilmlogError, match=r"filmlog reads.*OpenTelemetry.*ATIF 1"):
        fl.load(path)


@pytest.mark.parametrize(
    "use",
    [
        fl.load,
        fl.create,
        fl.crew,
        partial(fl.hand_over, fl.example()),
        fl.example().save,
        partial(fl.export, fl.create()),
    ],
)
@pytest.mark.parametrize("path", [123, b"film.jsonl", ["film.jsonl"], "a\0b"])
def test_what_is_no_path_is_refused(use, path):
    with pytest.raises(fl.FilmlogError, match="named by its path"):
        use(path)


CODEX = {"timestamp": "2026-01-02T03:04:05Z", "type": "session_meta", "payload": {"id": "a"}}


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (json.dumps(CODEX), "a format that can't be loaded"),
        (f"{json.dumps(CODEX)}\n" * 3, "a format that can't be loaded"),
        ('{"id": 1, "type": "push", "payload": {}}\n' * 2, "a format that can't be loaded"),
        ('[{"traceId": "ab", "id": "cd", "tags": {}}]', "a format that can't be loaded"),
        (gzip.compress(b"{}", mtime=0), "isn't whole JSON"),
        (b"\n\xc8\x01\n\x1c", "isn't whole JSON"),
    ],
    ids=["codex", "codex lines", "other events", "zipkin", "gzip", "protobuf"],
)
def test_another_tools_file_is_not_taken_for_a_damaged_log(data, said):
    with pytest.raises(fl.FilmlogError, match=f"{said}.*filmlog reads its own logs"):
        fl.loads(data)


def test_events_that_carry_a_span_id_are_still_events():
    assert fl.loads(f"[{line(span_id='ab', payload={'text': 'Hi'})}]")[0].payload.text == "Hi"


def test_an_example_is_a_copy_that_never_touches_the_shipped_film(tmp_path, monkeypatch):
    monkeypatch.setattr("filmlog.shipped.DATA", tmp_path)
    shipped = fl.load(V1_LOG).save(tmp_path / "the-film.jsonl")
    example = fl.example("the-film")
    assert fl.export(example) == fl.export(fl.load(V1_LOG))
    note(example)
    digest = example.assets.add(b"a new take")
    assert shipped.read_bytes() == V1_LOG.read_bytes()
    assert not (tmp_path / "assets" / digest).exists()
    with pytest.raises(fl.FilmlogError, match="Did you mean 'the-film'"):
        fl.example("the film")
