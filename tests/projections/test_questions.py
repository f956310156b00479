import json
from pathlib import Path

import polars as pl
import pytest
from pytest import approx

import filmlog as fl
from filmlog.log import USER
from filmlog.projections.chains import chain
from filmlog.projections.totals import whole_cost, whole_cost_by_role

EXPECTED = json.loads((Path(__file__).parents[1] / "samples/every-event.expected.json").read_text())


def test_follow_up_costs_are_the_samples(sample):
    critics = {row["department"]: row for row in fl.critics(sample).to_dicts()}
    assert {k: row["follow_up_usd"] for k, row in critics.items()} == approx(
        EXPECTED["follow_up_usd"]
    )
    camera, sound = critics["camera"], critics["sound"]
    assert [camera[k] for k in ("flags", "upheld", "overruled", "fixed")] == [2, 1, 0, 1]
    assert (camera["review_usd"], camera["usd_per_fix"]) == approx((0.019, 0.037))
    assert [sound[k] for k in ("overruled", "usd_per_fix", "unpriced")] == [1, None, 1]


def test_one_revision_is_split_among_its_flags():
    film = fl.example()
    rulings = [e for e in film if e.type == "ruling.issued" and e.target == "shot_list"]
    revision = film[film[fl.blame(film, "shot_list")["event"][0]].caused_by].cost.usd
    assert len(rulings) == 2
    for ruling in rulings:
        own = film[ruling.caused_by].cost.usd
        assert fl.flag_cost(film, ruling.payload.flag)["follow_up_usd"][0] == approx(
            own + revision / 2
        )
    with pytest.raises(fl.FilmlogError, match="Take a flag's id"):
        fl.flag_cost(film, film[0].id)


def test_a_lower_cap_saves_and_misses_the_later_rounds(sample):
    assert fl.cap_cost(sample).row(0)[:8] == ("ideation", 2, 2, True, 0.084, 1, 0.021, 1)
    assert fl.cap_cost(sample, 2).select("usd_past_cap", "closed_past_cap").row(0) == (0, 0)


def test_a_model_with_no_price_is_never_free(sample):
    unpriced = fl.ledger(sample, "id").filter(id="evt_000018")
    assert unpriced.select("usd", "unpriced").row(0) == (None, 1)
    assert "1 call unpriced" in repr(sample)


def test_price_as_prices_every_call_and_keeps_cached_tokens_inside_input():
    log = fl.create()
    cost = {"input_tokens": 130_213, "cached_tokens": 128_955, "output_tokens": 1000}
    log.append("activity.completed", actor=USER, payload={"kind": "model"}, cost=cost)
    priced = fl.ledger(log, price_as="openai:gpt-4o-mini").row(0, named=True)
    assert (priced["input_tokens"], priced["unpriced"]) == (130_213, 0)
    assert priced["usd"] == approx((1258 * 0.15 + 128_955 * 0.075 + 1000 * 0.6) / 1e6)
    with pytest.raises(fl.FilmlogError, match="price list has no model"):
        fl.ledger(log, price_as="nonesuch")


def test_studies_count_a_reused_reply_at_its_first_cost():
    film = fl.example()
    again = fl.fork(film, 30)
    fl.Council(again, reuse=[film], follow=film).run()
    whole, paid = fl.ledger(film)["usd"][0], fl.ledger(again).row(0, named=True)
    assert paid["usd"] + paid["reused_usd"] == approx(whole)
    assert paid["usd"] < whole / 2
    for question in (
        fl.cap_cost,
        fl.critics,
        lambda log: fl.ledger(log, price_as="gpt-4o").select(pl.col("usd") + pl.col("reused_usd")),
    ):
        assert question(again).rows() == [approx(row) for row in question(film).rows()]


def test_the_ledger_groups_by_any_column_of_events(sample):
    for column in fl.events(sample).columns:
        assert fl.ledger(sample, column)["calls"].sum() == 11
    with pytest.raises(fl.FilmlogError, match="Did you mean 'department'"):
        fl.ledger(sample, "departmnet")


def test_the_running_totals_equal_the_ledger_at_every_moment(sample):
    names = ("calls", "input_tokens", "output_tokens", "usd", "seconds", "unpriced")
    for n in range(len(sample) + 1):
        running = {who: sums for who, (_, sums) in whole_cost_by_role(sample[:n]).items()}
        for row in fl.ledger(sample[:n], ["department", "role"]).to_dicts():
            sums = running.pop((row["department"], row["role"]))
            assert [getattr(sums, k) for k in names] == approx([row[k] for k in names])
        assert not running
        assert whole_cost(sample[:n]).usd == approx(fl.ledger(sample[:n])["usd"][0])


def test_a_story_folds_calls_into_steps_and_keeps_their_cost(sample):
    steps = list(chain(sample, "evt_000019"))
    assert [step.n for step in steps] == [19, 12, 9, 7, 6, 5, 1]
    assert (steps[0].paid.calls, steps[0].failures) == (2, 1)
    assert sum(s.paid.priced_usd for s in steps) == approx(
        fl.why(sample, "evt_000019")["usd"].sum()
    )


@pytest.mark.parametrize(("part", "critic"), [("shot-1", "design"), ("shot-4", "edit")])
def test_a_parts_story_follows_the_flag_on_that_part(part, critic):
    film = fl.example()
    steps = chain(film, fl.blame(film, "shot_list").filter(part=part)["event"][0], part)
    flag = next(step.event for step in steps if step.event.type == "flag.raised")
    assert (flag.payload.part, flag.actor.department) == (part, critic)


def test_a_chain_keeps_its_part_from_any_step_and_across_artifacts():
    film = fl.example()
    revision = fl.blame(film, "shot_list").filter(part="shot-4")["event"].item()
    links = list(chain(film, revision, "shot-4"))
    for i in (1, 2, 3):
        again = chain(film, links[i].event.id, links[i].part)
        assert [link.n for link in again] == [link.n for link in links[i:]]
    recut = fl.versions(film).filter(artifact="cut", version=2)["event"].item()
    flags = fl.why(film, recut, part="clip-4").filter(type="flag.raised")
    assert flags["summary"][0].startswith("Flagged shot list shot-4")


def test_a_part_that_no_flag_names_is_explained_by_all_of_them():
    film = fl.example()
    request = list(chain(film, film[117].id, "shot-2"))[1]
    assert [flag.payload.part for flag in request.flags] == ["shot-1", "shot-4"]


def test_a_treatment_leads_to_its_proposal_and_its_bundle():
    film = fl.example()
    treatment = fl.artifacts(film)["event"][0]
    (paid,) = (link for link in chain(film, treatment) if link.paid.calls)
    assert (paid.event.actor.department, paid.event.payload.option) == ("story", "B")
    assert "Propose 3" in fl.bundle(film, treatment).filter(name="task")["text"].item()


def test_a_cap_is_not_charged_the_dailies_and_a_flag_is_left_open_once():
    rows = fl.cap_cost(fl.example())
    assert rows["usd_past_cap"].round(4).to_list() == [0.0165, 0.0331, 0]
    assert rows["left_open"].to_list() == [0, 1, 0]


@pytest.mark.parametrize("by", [None, "origin", "department"])
def test_the_ledger_of_a_forks_events_is_that_of_the_fork(by):
    fl.Council(fork := fl.fork(fl.example(), 100), reuse=fl.example()).run()
    assert fl.ledger(fork)["reused_calls"].item()
    assert fl.ledger(fl.events(fork), by).equals(fl.ledger(fork, by))


def test_each_role_can_be_priced_as_another_model():
    film = fl.example()
    mixed = dict(fl.ledger(film, "role", {"critic": "openai:gpt-4o-mini"})["role", "usd"].rows())
    assert (
        mixed["critic"]
        == fl.ledger(film, "role", "openai:gpt-4o-mini").filter(role="critic")["usd"].item()
    )
    assert mixed["maker"] == fl.ledger(film, "role").filter(role="maker")["usd"].item()
    with pytest.raises(fl.FilmlogError, match="Did you mean 'critic'"):
        fl.ledger(film, price_as={"critics": "openai:gpt-4o-mini"})
