"""A critic quotes the wrong words and gives the right ones, and the council finds their part."""

from functools import partial

import pytest

from tests.council import support
from tests.council.support import correction, of_type
from tests.council.test_supervisor import crew_of

film = partial(support.film, edition=3)
BEATS = [
    {"action": "Mina's red kite snags in an oak."},
    {"action": "Mina climbs the tall oak."},
    {"action": "Mina runs, and the green kite rises."},
]


def reviewed(said, critic="camera", artifact="script"):
    return film(crew_of(BEATS).say(critic, "review", artifact, said)).log


def flags(log):
    return [(e.payload.part, e.payload.should_read) for e in of_type(log, "flag.raised")]


@pytest.mark.parametrize(
    ("wrong", "right", "named", "part", "action"),
    [
        ("green", "red", "beat-3", "beat-3", "Mina runs, and the red kite rises."),
        ("Green kite", "red kite", "beat-1", "beat-3", "Mina runs, and the red kite rises."),
        ("“green”", "“red”", "beat-1", "beat-3", "Mina runs, and the red kite rises."),
        (
            "Mina's green one",
            "Mina's red one",
            "beat-1",
            "beat-3",
            "Mina runs, and the red kite rises.",
        ),
        ("oak", "elm", "beat-2", "beat-2", "Mina climbs the tall elm."),
        ("tall", "", "beat-2", "beat-2", "Mina climbs the oak."),
        ("tall", r"\1 $oak", "beat-2", "beat-2", r"Mina climbs the \1 $oak oak."),
    ],
)
def test_the_words_are_replaced_in_the_part_that_holds_them(wrong, right, named, part, action):
    assert flags(reviewed(correction(wrong, right, named))) == [(part, {"action": action})]


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("a farmer", "Mina"),  # Not in the script.
        ("ree", "rai"),  # Only inside a word.
        ("oak", "elm"),  # In two beats, and it names neither.
        ("green kite", "green kite."),
        ("", "red"),
    ],
)
def test_words_that_change_no_one_part_raise_no_flag_and_cost_no_ruling(wrong, right):
    log = reviewed(correction(wrong, right, "beat-3"))
    assert flags(log) == []
    assert not [e for e in of_type(log, "dept.woke") if e.job == "rule"]
    notes = (e.payload.text for e in of_type(log, "note.recorded"))
    assert f"Raised no flag, as no part changes if “{wrong}” becomes “{right}”." in notes


@pytest.mark.parametrize(
    ("wrong", "right", "changes"),
    [
        ("static", "pan", {"movement": "pan"}),
        ("24mm · 3s", "85mm · 2.5s", {"lens": "85mm", "seconds": 2.5}),
        ("static", "dreamy", None),
        ("wide · low", "wide", None),
    ],
)
def test_a_field_with_choices_takes_only_one_of_them(wrong, right, changes):
    log = reviewed(correction(wrong, right, "shot-2"), "design", "shot_list")
    assert flags(log) == ([("shot-2", changes)] if changes else [])


def test_a_critics_task_quotes_its_lock_and_what_the_work_was_made_from():
    log = film(crew_of(BEATS)).log
    wake = next(e for e in of_type(log, "dept.woke") if (e.job, e.target) == ("review", "look"))
    vision = wake.payload.given("locks").removeprefix("vision: ")
    script = " ".join(beat["action"] for beat in BEATS)
    opening = f"The lock `vision` says: “{vision}” The script says: “{script}” Read every look."
    assert wake.payload.given("task").startswith(opening)
