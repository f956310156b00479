import math
import random
from functools import cache

import polars as pl
import pytest
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pytest import approx

import filmlog as fl
from filmlog.shipped import DATA
from filmlog.studies.scoring.contrast import paired_gaps
from tests.benchmarks import contrast as simulation
from tests.council.support import Puppet, film, unchecked

IDEATION = unchecked().model_copy(update={"gates": fl.crew().gates[:1]})


def study(**arms):
    """Each arm is a list of grades, or a dict of such lists by brief."""
    rows = []
    for arm, briefs in arms.items():
        for brief, grades in (briefs if isinstance(briefs, dict) else {"one": briefs}).items():
            rows += [{"arm": arm, "brief": brief, "grade": grade} for grade in grades]
    return pl.DataFrame(rows, infer_schema_length=None)


def second(rows, **options):
    return fl.contrast(rows, "grade", "arm", **options).row(1, named=True)


@cache
def short_film():
    return film(crew=IDEATION).log


def sweep(folder, vary, from_the_end=2, **settings):
    at = len(short_film()) - from_the_end
    return fl.sweep(
        short_film(), at, vary, folder=folder, model=Puppet(), progress=False, **settings
    )


def test_paired_intervals_over_six_briefs_cover_a_planted_difference():
    chance, covered, widths = random.Random(1), 0, []
    for _ in range(100):
        ease = [chance.gauss(0, 3) for _ in range(6)]
        rows = pl.DataFrame(
            {"brief": brief, "arm": arm, "grade": ease[brief] + gain + chance.gauss(0, 1)}
            for brief in range(6)
            for arm, gain in (("plain", 0), ("better", 0.7))
        )
        low, high = fl.contrast(rows, "grade", "arm", paired="brief").select("low", "high").row(1)
        covered += low <= 0.7 <= high
        widths.append(high - low)
    assert covered >= 90
    assert sum(widths) / 100 < 3.5  # Unpaired, the briefs' own spread would make it about 8.


def test_a_contrast_leaves_out_the_runs_that_did_not_finish_and_says_so():
    outcomes = ["wrapped"] * 5 + ["failed"]
    rows = pl.DataFrame({"arm": list("bbbaaa"), "grade": [1, 2, 3, 4, 6, 0], "outcome": outcomes})
    with pytest.warns(fl.FilmlogWarning, match="1 run didn't finish"):
        arms = fl.contrast(rows.to_pandas(), "grade", by="arm")
    assert arms.select("arm", "runs", "mean", "difference", "unfinished").rows() == [
        ("b", 3, 2, 0, 0),
        ("a", 2, 5, 3, 1),
    ]
    assert arms["low"][1] < 3 < arms["high"][1]


@pytest.mark.parametrize("design", ["shared briefs", "other briefs"])
def test_repeats_of_a_brief_do_not_pass_for_independent_runs(design):
    assert simulation.rate(design, effect=0, studies=60) <= 0.12
    assert simulation.rate(design, effect=4, studies=10) == 1


def test_it_says_whether_it_paired_by_brief_or_counted_each_brief_once():
    shared = second(study(a={"x": [1, 3], "y": [5]}, b={"y": [7], "x": [3]}))
    assert (shared["method"], shared["pairs"]) == ("paired by brief; Student's t", 2)
    apart = second(study(a={"w": [1, 1, 1], "x": [3]}, b={"y": [4], "z": [6, 6]}))
    assert (apart["method"], apart["difference"]) == (
        "unpaired, each brief as one unit; Welch's t",
        3,
    )
    assert (apart["low"], apart["high"]) == approx((3 - 4.3027 * 2**0.5, 3 + 4.3027 * 2**0.5), 1e-4)
    alone = second(study(a={"x": [1, 2, 3]}, b={"y": [7, 8, 9]}))
    assert (alone["low"], alone["note"]) == (None, "One brief gives no interval. Add more.")


def test_any_arm_can_be_the_baseline():
    rows = study(a=[1, 2], b=[3, 4], c=[7, 8])
    arms = fl.contrast(rows, "grade", "arm", baseline="b")
    assert arms.select("arm", "difference").rows() == [("b", 0), ("a", -2), ("c", 4)]
    with pytest.raises(fl.FilmlogError, match="no arm 'd'"):
        fl.contrast(rows, "grade", "arm", baseline="d")


def test_three_yeses_against_three_noes_get_newcombes_interval():
    row = second(study(no=[False] * 3, yes=[True] * 3))
    wilson = 1.96**2 / (3 + 1.96**2)  # How far Wilson's interval reaches from 3 of 3.
    assert (row["low"], row["high"]) == approx((1 - math.hypot(wilson, wilson), 1), abs=1e-3)
    assert "Newcombe" in row["method"]


@pytest.mark.parametrize(
    "rows",
    [
        study(a={b: [b] for b in range(4)}, b={b: [b] for b in range(4)}),
        study(a={b: [b / 10] for b in range(4)}, b={b: [b / 10 + 0.2] for b in range(4)}),
        study(a=[3, 3, 3], b=[5, 5, 5]),
        study(a=[True] * 3, b=[True] * 3),
    ],
)
def test_runs_that_all_came_out_alike_give_no_interval_and_say_why(rows):
    row = second(rows)
    assert (row["low"], row["high"], "alike" in row["note"]) == (None, None, True)


@pytest.mark.parametrize("lost", [[], [None], [math.inf], [math.nan]])
def test_the_means_and_their_difference_are_of_the_same_runs(lost):
    rows = study(a={"x": [4.0], "y": [5.0, 6.0], "z": [1.0]}, b={"x": [3.0], "y": [5.0], "z": lost})
    arms = fl.contrast(rows, "grade", "arm", paired="brief")
    assert arms.select("mean", "difference", "unmatched", "unscored").rows() == [
        (4.75, 0, 1, 0),
        (4, -0.75, 0, len(lost)),
    ]
    assert paired_gaps(rows, "grade", "arm").rows() == [("b", "x", -1), ("b", "y", -0.5)]


def test_an_arm_with_no_score_costs_the_others_nothing():
    rows = study(a={"x": [1], "y": [2]}, b={"x": [None], "y": [None]}, c={"x": [2], "y": [5]})
    assert fl.contrast(rows, "grade", "arm")["difference"].to_list() == [0, None, 2]
    assert fl.contrast(rows, "grade", "arm", baseline="b")["difference"].null_count() == 3
    assert fl.contrast(rows.clear(), "grade", "arm").is_empty()


def test_a_run_lost_from_a_grid_does_not_tilt_the_contrast():
    rows = study(a=[1, 2, 11, 12], b=[1, 2, None, 11]).with_columns(model=pl.Series([*"mmnn" * 2]))
    arms = fl.contrast(rows, "grade", "arm")
    assert arms.select("runs", "difference", "unmatched").rows() == [(3, 0, 1), (3, 0, 0)]


@pytest.mark.parametrize(
    ("column", "fixed"),
    [
        ("sampling", {"sampling": {"temperature": 1.5}}),
        (
            "skills",
            {"crew": IDEATION.with_skill("camera", "camera@v2", "Be bold.")},
        ),
    ],
)
def test_arms_that_are_unbalanced_in_a_fixed_setting_are_refused_by_its_name(
    tmp_path, column, fixed
):
    sweep(tmp_path, {"round_cap": [1, 2]})
    sweep(tmp_path, {"round_cap": [2]}, **fixed)
    assert fl.runs(tmp_path)[column].n_unique() == 2
    with pytest.raises(fl.FilmlogError, match=f"unbalanced in {column},"):
        fl.contrast(fl.runs(tmp_path), "events", "round_cap")
    sweep(tmp_path, {"round_cap": [1]}, **fixed)
    assert fl.contrast(fl.runs(tmp_path), "events", "round_cap")["runs"].to_list() == [2, 2]


def test_one_label_for_two_crews_is_found_out(tmp_path):
    crew = IDEATION
    sweep(tmp_path, {"crew": {"old": crew, "new": crew.with_skill("edit", "edit@v2", "Cut.")}})
    assert fl.contrast(fl.runs(tmp_path), "events", "crew")["runs"].to_list() == [1, 1]
    sweep(tmp_path, {"crew": {"new": crew.with_skill("edit", "edit@v2", "Cut more.")}})
    with pytest.raises(fl.FilmlogError, match="unbalanced in skills"):
        fl.contrast(fl.runs(tmp_path), "events", "crew")


def test_arms_forked_at_different_events_are_refused_and_their_parent_is_in_neither(tmp_path):
    sweep(tmp_path, {"round_cap": [1, 2]})
    short_film().save(tmp_path / "parent.jsonl")
    with pytest.warns(fl.FilmlogWarning, match="1 run that no sweep made"):
        assert fl.contrast(fl.runs(tmp_path), "events", "round_cap")["round_cap"].to_list() == [
            1,
            2,
        ]
    sweep(tmp_path, {"round_cap": [3]}, from_the_end=4)
    with pytest.raises(fl.FilmlogError, match="unbalanced in forked_at"):
        fl.contrast(fl.runs(tmp_path).drop_nulls("repeat"), "events", "round_cap")


def test_arms_that_you_derive_from_a_setting_are_not_refused_for_it():
    rows = pl.DataFrame({"round_cap": [1, 2, 3, 4], "grade": [1, 2, 3, 5]})
    assert second(rows.with_columns(arm=pl.col("round_cap") > 2))["difference"] == 2.5


def test_a_stored_sweep_that_was_resumed_at_another_port_still_has_its_contrast():
    rows = fl.runs(DATA / "round-cap")
    assert rows["base_url"].n_unique() == 2
    assert fl.contrast(rows, "calls", "round_cap")["runs"].to_list() == [3, 3, 3]


def test_a_model_objects_own_temperature_is_a_setting_too(server):
    def one_call(**settings):
        provider = OpenAIProvider(base_url=server.base_url, api_key="none")
        model = OpenAIChatModel("any", provider=provider, settings=settings)
        council = fl.Council(fl.fork(fl.example(), 9), model, progress=False)
        council.step()
        return council.log

    rows = fl.runs([one_call(temperature=0.1), one_call(temperature=1.5)])
    assert rows.columns[:3] == ["run", "model_settings", "repeat"]
    assert "1.5" in rows["model_settings"][1]


def test_arms_that_are_bundles_are_not_refused_for_what_they_set(tmp_path):
    arms = {"usual": {}, "short": {"round_cap": 1}, "hot": {"sampling": {"temperature": 1.5}}}
    for rows in (sweep(tmp_path, {"arm": arms}), fl.runs(tmp_path)):
        assert rows["round_cap"].to_list() == [3, 1, 3]
        compared = fl.contrast(rows, "events", "arm", baseline="short")
        assert compared["arm"].to_list() == ["short", "usual", "hot"]


@pytest.mark.parametrize("unit", ["task", "nothing"])
@pytest.mark.parametrize("outcome", ["wrapped", "failed"])
@pytest.mark.filterwarnings("ignore:6 runs didn't finish")
def test_runs_with_no_score_name_no_winner_unless_it_wins_whatever_they_scored(unit, outcome):
    def compared(steady, lossy):
        grades = [*steady, *lossy]
        rows = pl.DataFrame({"arm": ["a"] * len(steady) + ["b"] * len(lossy), "grade": grades})
        outcomes = pl.Series([outcome if grade is None else "wrapped" for grade in grades])
        return second(
            rows.with_columns(pl.Series(unit, [*range(len(steady))] * 2), outcome=outcomes)
        )

    steady, seen = [0, 0, 0, 0, 0, 1, *[1] * 6], [1] * 6
    assert compared(steady[:6], seen)["low"] > 0
    lossy = compared(steady, [*seen, *[None] * 6])
    assert (lossy["low"] < 0, "widened for 6 runs" in lossy["note"]) == (True, True)
    assert compared(steady * 5, [*[1] * 54, *[None] * 6])["low"] > 0
