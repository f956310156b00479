import pytest

import filmlog as fl
from filmlog.log import USER
from filmlog.projections.checks import Rules
from filmlog.projections.running_time import seconds_in


def failed(log, **options):
    rows = fl.checks(log, **options).filter(passed=False)
    return rows.select("check", "artifact", "part").rows()


def holding(**artifacts):
    log = fl.create()
    for name, parts in artifacts.items():
        payload = {"version": 1, "summary": "", "parts": parts}
        log.append("artifact.committed", actor=USER, target=name, payload=payload)
    return log


def test_the_default_rules_apply_to_stored_films():
    assert failed(fl.example("the-fitting")) == []
    assert failed(fl.example("smollm2")) == [
        ("running_time", "shot_list", None),
        ("running_time", "cut", None),
        ("coverage", "shot_list", "beat-3"),
        ("text", "script", "beat-2"),
        ("text", "script", "beat-3"),
    ]


def test_the_shipped_crew_spells_out_the_default_rules():
    assert fl.crew().checks == Rules()


@pytest.mark.parametrize(
    ("seconds", "passes"), [(9.09, False), (9.1, True), (11.11, True), (12, False)]
)
def test_a_cut_may_be_a_tenth_off_the_running_time_that_you_give(seconds, passes):
    assert (failed(fl.example("the-fitting"), seconds=seconds) == []) == passes


@pytest.mark.parametrize(
    ("text", "detail"),
    [
        ("नूर सिलाई करती है।", "Readable, and no repeat."),
        ("她笑了。", "Readable, and no repeat."),
        (" \n", "Its action is empty."),
        ("...", "Its action isn't readable text."),
        ("<what we see>", "Its action isn't readable text."),
        ("she  SEWS", "Its action repeats that of beat-1."),
    ],
)
def test_a_text_in_any_script_passes_unless_it_is_empty_junk_or_a_repeat(text, detail):
    log = holding(
        script=[{"id": "beat-1", "action": "She sews."}, {"id": "beat-2", "action": text}]
    )
    assert fl.checks(log)["detail"][1] == detail


def test_a_reference_must_exist_and_odd_values_fail_without_a_crash():
    cut = [{"id": "clip-1", "shot": "shot-1", "seconds": "soon"}, {"id": "clip-2", "shot": [9]}]
    assert failed(holding(shot_list=[{"id": "shot-1"}], cut=cut), seconds=5) == [
        ("running_time", "cut", None),
        ("reference", "cut", "clip-2"),
    ]


@pytest.mark.parametrize(
    ("brief", "seconds"),
    [
        ("a 10-second clip", 10),
        ("A Three\u2011Minute film", 180),
        ("a film of forty-five seconds", 45),
        ("1.5 minutes on bees", 90),
        ("2 min 30 sec of rain", 150),
        ("a 30s spot for soap", 30),
        ("a two-and-a-half-minute short", 150),
        ("half a minute of snow", 30),
        ("a minute-long ad", 60),
        ("a 1:30 trailer", 90),
        ("Her ten-minute walk to work, as a 30-second TV ad", 30),
        ("a 1980s ad for a woman in her 30s", None),
        ("a second chance for someone's seconds", None),
        ("the 3:10 to Yuma", None),
        ("0 seconds", None),
        ("An 80s-style music video, 30 seconds long", 30),
        ("An 80s-style music video", None),
        ("A 90s commercial parody, 20 seconds", 20),
        ("a 60s film noir, 15 seconds long", 15),
        ("A 30s ad about her ten-minute walk", 30),
        ("A 30s ad: she waits for ten minutes.", 30),
        ("Her ten-minute walk to work (45 seconds)", 45),
        ("a one hundred and twenty second film", 120),
        ("a hundred-second film", 100),
        ("two hundred seconds of rain", 200),
    ],
)
def test_the_running_time_is_read_from_the_brief(brief, seconds):
    assert seconds_in(brief) == seconds
