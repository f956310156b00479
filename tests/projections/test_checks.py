import pytest

import filmlog as fl
from filmlog.log import USER
from filmlog.projections.checks import Rules
from filmlog.projections.running_time import seconds_given, seconds_in, stated_seconds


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
    assert set(failed(fl.example("smollm2"))) > {
        ("running_time", "shot_list", None),
        ("running_time", "cut", None),
        ("coverage", "shot_list", "beat-3"),
        ("coverage", "cut", "beat-3"),
        ("text", "script", "beat-2"),
        ("text", "script", "beat-3"),
    }
    assert set(failed(fl.example("smollm3"))) > {
        ("length", "cut", "clip-3"),
        ("order", "cut", None),
        ("text", "shot_list", "shot-4"),
    }
    assert failed(fl.example("the-runway")) == [("present", "sound_plan", None)]


def test_what_is_not_due_yet_is_not_missed():
    log = fl.example("the-fitting")
    assert not any(check == "present" for n in range(0, 120, 7) for check, *_ in failed(log[:n]))


def cut_of(*clips):
    """A film of three beats, each with a shot of two seconds, and these shots and seconds."""
    return holding(
        script=[{"id": f"beat-{n}"} for n in (1, 2, 3)],
        shot_list=[{"id": f"shot-{n}", "beat": f"beat-{n}", "seconds": 2} for n in (1, 2, 3)],
        cut=[
            {"id": f"clip-{n}", "shot": f"shot-{shot}", "seconds": seconds}
            for n, (shot, seconds) in enumerate(clips, 1)
        ],
    )


@pytest.mark.parametrize(
    ("clips", "failures"),
    [
        ([(1, 2), (2, 1), (2, 1), (3, 2.5)], []),
        ([(2, 2), (1, 2), (3, 2)], [("order", "cut", None)]),
        ([(1, 2), (3, 2)], [("coverage", "cut", "beat-2")]),
        ([(1, 2)], [("coverage", "cut", "beat-2"), ("coverage", "cut", "beat-3")]),
        ([(1, 19), (2, 2), (3, 2)], [("length", "cut", "clip-1")]),
    ],
)
def test_a_cut_must_show_every_beat_in_order_from_the_footage_that_there_is(clips, failures):
    assert failed(cut_of(*clips)) == failures


@pytest.mark.parametrize(
    ("text", "beats", "passes"),
    [
        ("Silence.", (1, 1), True),
        ("Rain on the tin roof.", (1, 2), True),
        ("Rain on the tin roof.", (1, 1), False),
    ],
)
def test_a_sound_may_recur_but_a_whole_cue_may_not_be_copied(text, beats, passes):
    cues = [{"id": f"cue-{n}", "beat": it, "description": text} for n, it in enumerate(beats)]
    assert (failed(holding(sound_plan=cues)) == []) == passes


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
        ("TBD", "Its action is a placeholder."),
        ("N/A", "Its action is a placeholder."),
        ("Add short tracking shot of her.", "Its action is an instruction to the crew."),
        ("Consider shortening this beat.", "Its action is an instruction to the crew."),
        ("Add salt, she tells him.", "Readable, and no repeat."),
        ("Insert shot of her hands.", "Readable, and no repeat."),
        ("Change of scene: the lane.", "Readable, and no repeat."),
        ("Fixed shot of the lane.", "Readable, and no repeat."),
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
def test_a_film_that_recorded_no_running_time_keeps_the_one_that_it_was_read_to_have(
    brief, seconds
):
    assert seconds_in(brief) == seconds


@pytest.mark.parametrize(
    ("brief", "seconds"),
    [
        ("a 10-second clip of high fashion", 10),
        ("A Three\u2011Minute film", 180),
        ("Make a 30 second TV ad: she waits ten minutes.", 30),
        ("a 48-hour strike", None),
        ("a 10-minute film festival", None),
        ("five shots, 4 seconds each", None),
        ("70s London", None),
        ("Levi's 501s", None),
        ("her twenty-second birthday", None),
        ("a twenty-second birthday video", None),
        ("a film about a 3-minute video", None),
        ("2:30 minutes", None),
        ("1m 30s", None),
        ("un film de 30 secondes", None),
    ],
)
def test_a_new_film_takes_only_a_length_that_is_plainly_its_own(brief, seconds):
    assert stated_seconds(brief) == seconds


def test_a_length_that_you_give_is_read_whole_or_refused():
    for answer in ("90", "90s", "1:30", "1m 30s", "1.5 minutes", "Ninety seconds."):
        assert seconds_given(answer) == 90
    for answer in ("0", "1.2.3", "2:30 minutes", "not 30 seconds"):
        with pytest.raises(fl.FilmlogError, match="is no running time"):
            seconds_given(answer)
