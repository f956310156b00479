import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import filmlog as fl
from filmlog.log import USER
from filmlog.shipped import DATA


def pay(log, usd, **more):
    cost = {"input_tokens": 10, "output_tokens": 1, "usd": usd}
    return log.append(
        "activity.completed", actor=USER, payload={"kind": "model"}, cost=cost, **more
    )


@pytest.mark.parametrize("words", [False, True])
def test_a_scan_holds_the_rows_of_each_logs_events(tmp_path, sample, words):
    logs = {"sample": sample, "film": fl.example("the-delivery"), "empty": fl.create()}
    for name, log in logs.items():
        log.save(tmp_path / f"{name}.jsonl")
    rows = fl.scan(tmp_path, words=words).collect()
    for name, log in logs.items():
        expected = fl.events(log) if words else fl.events(log).drop("summary", "payload")
        assert_frame_equal(rows.filter(run=name).select(expected.columns), expected)


def test_a_parent_that_spends_100_and_its_fork_50_make_150(tmp_path):
    pay(parent := fl.create(tmp_path / "parent.jsonl"), 100)
    pay(fork := fl.fork(parent, 1, tmp_path / "fork.jsonl"), 50)
    runs = fl.scan(tmp_path)
    assert fl.ledger(runs)["usd"].to_list() == [150]
    assert dict(fl.ledger(runs, "run").select("run", "usd").rows()) == {"fork": 150, "parent": 100}
    assert fl.ledger(runs, "origin").select("origin", "usd").rows() == [("new", 150)]
    split = [("inherited", 100), ("new", 50)]
    assert fl.ledger(fork, "origin").select("origin", "usd").rows() == split
    assert fl.ledger(runs.filter(run="fork"), "origin").select("origin", "usd").rows() == split


def test_unsealed_ids_that_collide_are_not_one_event(tmp_path, sample):
    text = sample.save(tmp_path / "a.jsonl").read_text()
    (tmp_path / "copy.jsonl").write_text(text)
    (tmp_path / "later.jsonl").write_text(text.replace("2026-03-02", "2026-03-03"))
    assert fl.ledger(fl.scan(tmp_path))["calls"][0] == 2 * fl.ledger(sample)["calls"][0]


def test_reuse_shows_in_a_scan_as_in_the_log(tmp_path):
    film = fl.example("the-fitting")
    again = fl.fork(film, 9, tmp_path / "again.jsonl")
    fl.Council(again, reuse=[film], follow=film).run()
    assert fl.ledger(again)["reused_usd"][0] > 0
    assert_frame_equal(fl.ledger(fl.scan(tmp_path), "role"), fl.ledger(again, "role"))


def test_a_late_first_cost_and_a_long_numeric_id_survive(tmp_path, sample):
    line = sample.path.read_text().splitlines()[22].replace('"evt_000018"', "null")
    lines = [line.replace("evt_000023", str(10**18 + i)) for i in range(5000)]
    lines[-1] = lines[-1].replace('"cost": null', '"cost": {"input_tokens": 7, "output_tokens": 1}')
    (tmp_path / "late.jsonl").write_text("\n".join(lines))
    rows = fl.scan(tmp_path).collect()
    assert rows.to_pandas()["id"].iloc[-1] == "1000000000000004999"
    assert fl.ledger(rows).select("input_tokens", "usd", "unpriced").row(0) == (7, None, 1)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace("T10:", "T15:").replace('Z"', '+05:00"'),
        lambda text: fl.export(fl.loads(text)),
    ],
)
def test_a_file_as_people_save_it_scans_like_the_clean_one(tmp_path, sample, saved):
    (path := tmp_path / "every-event.jsonl").write_bytes(saved(sample.path.read_text()).encode())
    assert_frame_equal(*(fl.scan(it).drop("path").collect() for it in (path, sample.path)))


@pytest.mark.parametrize(
    "damage",
    [
        ('"usd": 0.012', '"usd": -1'),
        ('"round": 2', '"round" 2'),
        ("offer.made", "offer.mad"),
        ("2026-03", "2026-13"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, sample, damage):
    text = sample.save(tmp_path / "good.jsonl").read_text()
    (tmp_path / "bad.jsonl").write_text(text.replace(*damage))
    with pytest.raises(fl.FilmlogError, match=r"bad\.jsonl, line \d+"):
        fl.ledger(fl.scan(tmp_path))


def test_globs_lists_and_limits():
    assert fl.scan(str(DATA / "the-*.jsonl")).select(pl.col("run").n_unique()).collect().item() == 3
    assert fl.scan([DATA / "the-fitting.jsonl"]).head(3).collect()["n"].to_list() == [1, 2, 3]
    assert fl.scan(DATA).filter(n=5).head(2).collect()["n"].to_list() == [5, 5]
    with pytest.raises(fl.FilmlogError, match="no logs at"):
        fl.scan(DATA / "nothing-*.jsonl")


def test_a_files_name_is_never_a_pattern(tmp_path):
    for name, usd in {"take[1]": 5, "take1": 7}.items():
        pay(fl.create(tmp_path / f"{name}.jsonl"), usd)
    spent = fl.ledger(fl.scan(tmp_path), "run")
    assert dict(spent.select("run", "usd").rows()) == {"take[1]": 5, "take1": 7}


def test_duckdb_reads_the_parquet(tmp_path, sample):
    fl.scan(sample.path).sink_parquet(path := tmp_path / "events.parquet")
    query = "select count(*), round(sum(usd), 6) from read_parquet(?)"
    assert duckdb.execute(query, [str(path)]).fetchone() == (47, 0.084)


@pytest.mark.parametrize(
    ("value", "said"),
    [('"' + "x" * 2**25 + '"', "32 MiB at most"), ("[" * 300 + "]" * 300, "nested more")],
    ids=["long", "deep"],
)
def test_a_scan_refuses_what_load_does(tmp_path, value, said):
    line = fl.example().lines()[0].replace(b'"brief"', b'"x": %b, "brief"' % value.encode(), 1)
    (tmp_path / "big.jsonl").write_bytes(line + b"\n")
    with pytest.raises(Exception, match=said):
        fl.ledger(fl.scan(tmp_path))


def test_calls_finds_the_logs_behind_a_saved_scan_though_runs_share_a_name(tmp_path):
    for name in ("the-fitting", "smollm2"):
        fl.example(name).save(tmp_path / name / "film.jsonl")
        fl.scan(tmp_path / name).sink_parquet(tmp_path / f"{name}.parquet")
    for name in ("the-fitting", "smollm2"):
        calls = fl.calls(pl.scan_parquet(tmp_path / f"{name}.parquet"))
        assert_frame_equal(calls.drop("run"), fl.calls(fl.example(name)))
    with pytest.raises(fl.FilmlogError, match="a scan with all its columns"):
        fl.calls(fl.scan(tmp_path / "smollm2").drop("path"))


def test_a_file_that_is_shortened_during_a_scan_cannot_crash_it(tmp_path, sample, monkeypatch):
    """polars maps a file that it is given, and would die on reading past the new end."""
    path, read = sample.save(tmp_path / "run.jsonl"), pl.read_ndjson

    def shorten_then_read(source, **options):
        assert isinstance(source, bytes)
        path.write_bytes(b"")
        return read(source, **options)

    monkeypatch.setattr(pl, "read_ndjson", shorten_then_read)
    assert (fl.scan(path).collect().height, path.stat().st_size) == (47, 0)


def test_a_file_of_many_blocks_scans_whole(tmp_path, monkeypatch):
    fl.sweep(fl.example(), 8, {"answer": ["A", "C"]}, folder=tmp_path, progress=False)
    whole = fl.scan(tmp_path).collect()
    for module in ("skim", "scan"):
        monkeypatch.setattr(f"filmlog.studies.tables.{module}.BLOCK_BYTES", 5000)
    monkeypatch.setattr("filmlog.studies.tables.scan._load", None)
    assert_frame_equal(fl.scan(tmp_path).collect(), whole)


@pytest.mark.parametrize("key", ["sweep", "parent_head"])
def test_a_sweeps_columns_survive_a_payload_that_uses_one_of_its_keys(tmp_path, key):
    rows = fl.sweep(fl.example(), 195, {"round_cap": [1, 2]}, folder=tmp_path, progress=False)
    for path in rows["path"]:
        note = {"text": "A camera move.", "move": {key: "left"}}
        fl.load(path, append=True).append("note.recorded", actor=USER, payload=note)
    settings = fl.scan(tmp_path).select("round_cap", "repeat").unique().sort("round_cap")
    assert settings.collect().rows() == [(1, 1), (2, 1)]
