import json
import random
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, strategies as st

import filmlog as fl
from filmlog.log import USER
from filmlog.projections.state import State

SAMPLES = Path(__file__).parents[1] / "samples"
EXPECTED = json.loads((SAMPLES / "every-event.expected.json").read_text())
TABLES = [
    *(fl.events, fl.artifacts, fl.versions, fl.locks, fl.open_flags, fl.open_asks),
    *(fl.pending_offers, fl.unreviewed_guesses, fl.last_seen, fl.gates, fl.unwritten),
    *(fl.render_sheet, fl.failures, fl.convergence, fl.dailies, fl.ledger),
    *(fl.cap_cost, fl.critics, fl.flag_cost),
]


@pytest.mark.parametrize("n", EXPECTED["after_n_events"])
def test_the_sample_gives_its_right_answers(sample, n):
    log = sample[: int(n)]
    sums = ("calls", "input_tokens", "output_tokens", "usd", "unpriced")
    ledger = fl.ledger(log, by="department").with_columns(pl.col("usd").round(9))
    assert EXPECTED["after_n_events"][n] == {
        "artifacts": dict(fl.artifacts(log).select("artifact", "version").rows()),
        "locks": dict(fl.locks(log).select("lock", "version").rows()),
        **{
            name: getattr(fl, name)(log)["event"].to_list()
            for name in ("open_flags", "open_asks", "pending_offers", "unreviewed_guesses")
        },
        "failures": fl.failures(log)["event"].to_list(),
        "last_seen": {f"{d}/{lock}": seen for d, lock, seen, *_ in fl.last_seen(log).rows()},
        "gates": {gate: [status, round] for gate, status, round, *_ in fl.gates(log).rows()},
        "unwritten": sorted(fl.unwritten(log)["need"]),
        "render_sheet": {i: [status, take] for i, status, _, take in fl.render_sheet(log).rows()},
        "ledger": {r["department"]: {k: r[k] for k in sums} for r in ledger.to_dicts()},
    }


def test_why_version_two_is_the_ruling_behind_it(sample):
    for id, chain in EXPECTED["why"].items():
        assert fl.why(sample, id)["id"].to_list() == chain
        assert fl.why(sample, id, limit=3)["id"].to_list() == chain[:3]


def test_blame_names_the_commit_that_last_changed_each_part(sample):
    blamed = dict(fl.blame(sample, "script").select("part", "event").rows())
    assert blamed == EXPECTED["blame"]["script"]
    with pytest.raises(fl.FilmlogError, match="Did you mean 'script'"):
        fl.blame(sample, "scrip")


def test_effects_are_the_events_whose_chains_pass_through(sample):
    through = [e.id for e in sample if "evt_000014" in fl.why(sample, e.id)["id"][1:]]
    assert fl.effects(sample, "evt_000014")["id"].to_list() == through != []


def test_a_bundle_is_that_of_the_actors_own_wake(sample):
    assert fl.bundle(sample, "evt_000031")["text"][1] == "revise the script"
    assert fl.bundle(sample, "evt_000019")["text"][0] == "You are sound/critic."
    for no_wake in ("evt_000007", "evt_000014", "evt_000024"):
        assert fl.bundle(sample, no_wake).is_empty()


def test_convergence_counts_each_flag_once(sample):
    assert fl.convergence(sample).with_columns(pl.col("usd").round(9)).rows() == [
        ("ideation", 1, 2, 2, 1, 1, 0.053, 1, 0),
        ("ideation", 2, 1, 1, 1, 1, 0.031, 0, 0),
        ("render", 1, 1, 0, 0, 1, None, 0, 0),
    ]


def test_a_changed_lock_leaves_its_readers_stale(sample):
    assert fl.last_seen(sample).filter("stale")["lock"].to_list() == ["vision", "vision"]


def test_a_changed_item_loses_its_takes(sample):
    log = fl.fork(sample, len(sample))
    parts = [{"id": "shot-1", "prompt": "closer"}, {"id": "shot-2", "prompt": "beat 2"}]
    payload = {"version": 2, "summary": "", "parts": parts}
    log.append("artifact.committed", actor=USER, target="render_sheet", payload=payload)
    assert fl.render_sheet(log).rows() == [
        ("shot-1", "pending", 0, None),
        ("shot-2", "skipped", 0, None),
    ]


@pytest.mark.parametrize("table", TABLES)
def test_a_table_has_the_same_types_when_empty_and_converts_to_pandas(sample, table):
    assert table(sample[:0]).schema == table(sample).schema
    assert len(table(sample[:26]).to_pandas()) == table(sample[:26]).height


@pytest.fixture(scope="module")
def long_log():
    """The sample's events in a seeded shuffle, long enough to hold several snapshots."""
    rng, log = random.Random(3), fl.load(SAMPLES / "every-event.jsonl")
    log, models = fl.fork(log, len(log)), list(log)
    while len(log) < 700:
        event = rng.choice(models).plain()
        del event["id"], event["at"]
        payload = event["payload"]
        if "version" in payload:
            payload["version"] = fl.project(log).artifacts[event["target"]].payload.version + 1
        for lock in payload["locks"] if event["type"] == "lock.changed" else ():
            lock["version"] = fl.project(log).locks[lock["name"]].lock.version + 1
        if "flag" in payload:
            payload["flag"] = rng.choice([e.id for e in log if e.type == "flag.raised"])
        log.append(**event | {"caused_by": rng.choice(log.since(-9)).id})
    return log


@given(st.lists(st.integers(0, 700), min_size=2, max_size=3))
def test_any_moment_in_any_order_equals_a_fresh_fold(long_log, moments):
    for n in moments:
        fresh = State()
        for event in long_log[:n]:
            fresh.apply(event)
        assert fl.project(long_log[:n]) == fresh
    alone = fl.loads(fl.export(long_log[:n]))
    for table in TABLES[:16]:
        assert table(long_log[:n]).equals(table(alone))


def test_changing_a_state_changes_no_other(long_log):
    before = fl.open_flags(long_log[:256])
    fl.project(long_log[:256]).flags.clear()
    assert fl.open_flags(long_log[:256]).equals(before)
    assert before.height


def test_a_table_that_grew_with_its_log_is_the_one_built_whole(sample):
    whole, log = fl.events(sample), fl.load(sample.path)
    assert fl.events(log[:12]).equals(whole[:12])
    assert fl.events(log).equals(whole)
