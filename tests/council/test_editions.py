"""Choosing an edition, changing a task, and the running time that a film opens with."""

import json
from hashlib import sha256

import pytest

import filmlog as fl
from filmlog.projections.running_time import running_time
from filmlog.shipped import DATA
from tests.council.support import Puppet, film, of_type, reaction, start, wakes
from tests.council.test_supervisor import crew_of, seconds

# The hash of all that a puppet's film was sent, as the release that made each edition sent it.
SENT = {1: "4c1bf373c76afc4d", 2: "872df9a8ff6d2323", 3: "0352141a276030df"}


@pytest.mark.parametrize("edition", SENT)
def test_a_released_edition_sends_what_it_always_sent(edition):
    log = film(edition=edition, checked=True).log
    sent = [wake.payload.plain()["bundle"] for wake in of_type(log, "dept.woke")]
    assert sha256(json.dumps(sent).encode()).hexdigest()[:16] == SENT[edition]


def test_a_new_film_records_its_edition_and_the_filmlog_that_opened_it():
    opening = start().log[0].payload
    assert (opening.prompts["edition"], opening.filmlog) == (4, fl.__version__)


@pytest.mark.parametrize("edition", [0, 5, "2", True, 2.5])
def test_an_edition_that_does_not_exist_is_refused(edition):
    with pytest.raises(fl.FilmlogError, match="Give one from 1 to 4"):
        fl.Council(fl.create(), edition=edition)


def test_an_open_film_cannot_be_moved_to_another_edition():
    with pytest.raises(fl.FilmlogError, match="is on edition 2, and keeps it"):
        fl.Council(fl.example("smollm3"), edition=3)


def test_a_replys_shape_is_read_from_the_film_and_not_from_the_code():
    opening = start().log[0].plain()
    opening["payload"]["prompts"]["replies"]["propose"]["mood"] = ["dry", "wet"]
    council = fl.Council(fl.loads(json.dumps(opening)).copy("mine"), Puppet())
    council.run()
    assert of_type(council.log, "activity.completed")[0].payload.reply["mood"] in ("dry", "wet")


def test_with_task_changes_that_task_and_no_other():
    crew = fl.crew().with_task("review", "Mind the hats in the $artifact, for $5.")
    woken = of_type(film(crew=crew).log, "dept.woke")
    minding = [it for it in woken if "Mind the hats" in it.payload.given("task")]
    assert minding == [it for it in woken if it.job == "review"]
    assert minding[0].payload.given("task").startswith("Mind the hats in the script, for $5.")


@pytest.mark.parametrize(
    ("task", "text", "said"),
    [
        ("review", "Mind the $artefact.", "no placeholder 'artefact'. Did you mean 'artifact'"),
        ("lock", "Lock each $part.", "no placeholder 'part'"),
        ("reveiw", "Mind the hats.", "Did you mean 'review'"),
    ],
)
def test_a_mistyped_task_or_placeholder_is_refused_by_name(task, text, said):
    with pytest.raises(fl.FilmlogError, match=said):
        fl.crew().with_task(task, text)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"look.description",', '"look.descripton",', "no field 'descripton'"),
        ('"look.description",', '"props.description",', "no artifact 'props'"),
        ('running_time = ["shot_list"', 'running_time = ["look"', "no field 'seconds'"),
        ('= "script" }\nreference', '= "scrip" }\nreference', "no artifact 'scrip'"),
        ("fields.action =", "fields.event =", "no field 'action'"),
        ("[checks]", '[tasks]\nwrite = "Write $cuont."\n[checks]', "no placeholder 'cuont'"),
    ],
)
def test_a_crew_file_with_a_check_that_would_never_run_is_refused(tmp_path, old, new, said):
    text = (DATA / "crew/crew.toml").read_text("utf-8")
    (path := tmp_path / "mine.toml").write_text(text.replace(old, new), "utf-8")
    with pytest.raises(fl.FilmlogError, match=said):
        fl.crew(path)


def guessing(**options):
    puppet = crew_of().say("director", "time", None, {"seconds": 10})
    return film(puppet, brief="a 48-hour strike", checked=True, **options)


def test_a_length_that_is_not_plainly_the_films_is_a_guess_that_you_can_change():
    council = guessing()
    guess = fl.unreviewed_guesses(council.log).row(0, named=True)
    assert (guess["guess"], running_time(fl.project(council.log))) == ("10 seconds.", 10)
    with pytest.raises(fl.FilmlogError, match="'longer' is no running time"):
        council.change_guess(guess["event"], "longer")
    council.change_guess(guess["event"], "20 seconds")
    reaction(council)
    assert seconds(council.log, "cut") == [4, 6, 10]
    assert fl.checks(council.log)["passed"].all()


def test_no_length_is_guessed_if_you_give_one_or_the_edition_is_older():
    for options in ({"seconds": 10}, {"edition": 2}):
        assert ("director", "time", None) not in wakes(guessing(**options).log)
