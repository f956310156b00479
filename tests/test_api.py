import inspect

import pytest

import filmlog as fl
from filmlog.log import USER
from filmlog.log.payloads import SECTIONS
from filmlog.prices import price
from filmlog.views.screens.scene import SCREENS

PUBLIC = [getattr(home, name) for home in (fl, fl.charts) for name in home.__all__]
TAKE_A_LOG = [
    it
    for it in PUBLIC
    if inspect.isfunction(it)
    and next(iter(inspect.signature(it).parameters)) in ("log", "a")
    and it not in (fl.inspector, fl.compare, fl.report)  # These take more than logs.
]


@pytest.mark.parametrize("function", TAKE_A_LOG, ids=lambda f: f"{f.__module__}.{f.__name__}")
def test_a_path_in_place_of_a_log_says_how_to_open_it(function):
    needed = [
        p
        for p in inspect.signature(function).parameters.values()
        if p.default is p.empty and p.kind != p.VAR_KEYWORD
    ]
    with pytest.raises(fl.FilmlogError, match=r"fl\.load\(path\)|two logs"):
        function(*["film.jsonl"] * len(needed))


def test_odd_but_valid_events_break_no_view(tmp_path):
    log, nothing = fl.create(tmp_path / "odd.jsonl"), {name: [] for name in SECTIONS}
    for type, payload in (
        ("note.recorded", {"kind": "import", "text": "", "findings": {"a": 1}, "sweep": "lr-3"}),
        ("gate.opened", {"needs": [], "round_cap": 1, "crew": {"skills": [1]}, "brief": ""}),
        ("flag.raised", {"severity": "block", "reason": ""}),
        ("guess.taken", {"question": "", "guess": "", "part": {"x": 1}}),
        ("gate.closed", {"reason": "you"}),
        ("dailies.recorded", nothing),
    ):
        log.append(type, actor=USER, payload=payload, round=2)
    assert "None" not in "".join(fl.events(log)["summary"])
    assert fl.report(log, tmp_path / "odd.html").exists()
    assert all(fl.inspector(log, screen=screen).position == 6 for screen in SCREENS)
    assert fl.runs(log.path)["outcome"].to_list() == [None]
    assert fl.cap_cost(log)["rounds"].to_list() == [1]
    assert fl.compare(log, log[:1]).settings["setting"].to_list() == ["round_cap"]


def test_a_local_model_is_not_priced_as_a_hosted_one():
    assert price("ollama:gpt-oss-20b", 1000, 1000).usd is None
    assert price("openai-chat:gpt-4o-mini", 10**6, 0) == (0.15, "openai:gpt-4o-mini")


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda log: log[: log[8].id], r"log\[:log.position\(id\)\]"),
        (lambda log: log[:2.5], "a count of events"),
        (lambda log: log[None], "counted from 0"),
        (lambda log: fl.why(log, log[8].id, limit="3"), "whole number from 0 up"),
        (lambda log: fl.why(log, log[8].id, limit=2.5), "whole number from 0 up"),
        (lambda log: fl.verify(log, head=5), "doesn't hold 5"),
        (lambda log: fl.ledger(fl.events(log).select("department", "usd")), "all their columns"),
    ],
)
def test_an_argument_of_the_wrong_kind_gets_a_remedy(mistake, remedy):
    with pytest.raises(fl.FilmlogError, match=remedy):
        mistake(fl.example())


def test_only_a_number_of_seconds_is_given_a_unit():
    parts = [{"id": str(it), "seconds": it, "text": "Rain"} for it in (4, "4s", None)]
    commit = {"version": 1, "summary": "", "parts": parts}
    (log := fl.create()).append("artifact.committed", actor=USER, payload=commit, target="cut")
    assert fl.blame(log, "cut")["text"].to_list() == ["4s · Rain", "4s · Rain", "Rain"]
