"""The logs in data/ are frozen: in every release they replay, and fork with reuse at no cost."""

import json
from hashlib import sha256
from pathlib import Path

import pytest

import filmlog as fl
from filmlog.calls.players.player import Player
from filmlog.council import opening as opening_module
from filmlog.council.config.edition import FIRST, LATEST
from filmlog.shipped import DATA
from tests.council.support import BRIEF, film, of_type, start, story

SUMS = Path(__file__).parents[1] / "fixtures" / "frozen.sha256"
FROZEN = {name: digest for digest, name in map(str.split, SUMS.read_text().splitlines())}
NO_WHOLE_FILMS = ("traces/", "agent/", "flaws/", "planted/")
FILMS = [name for name in FROZEN if not name.startswith(NO_WHOLE_FILMS)]


class Absent(Player):
    """Stands in for the model that a film was recorded from."""

    def __init__(self, name):
        self.name = name

    def play(self, wake, log):
        pytest.fail(f"The fork paid again for {wake!r}")


def test_every_log_in_data_is_frozen_and_none_has_changed():
    logs = {path.relative_to(DATA).as_posix(): path for path in DATA.rglob("*.jsonl")}
    assert {name: sha256(path.read_bytes()).hexdigest() for name, path in logs.items()} == FROZEN


@pytest.mark.parametrize("name", FILMS)
def test_a_stored_film_replays_and_has_its_takes(name):
    log = fl.load(DATA / name)
    assert fl.replay(log) is None
    assert fl.Council(log).status.state == "wrapped"
    assert all(log.assets.get(e.payload.sha256) for e in of_type(log, "asset.rendered"))


@pytest.mark.parametrize("name", FILMS)
def test_a_stored_film_forks_with_reuse_at_no_cost(name):
    log = fl.load(DATA / name)
    settings = log[0].payload["settings"]
    players = {name: Absent(name) for name in (settings["model"], *settings["models"].values())}
    options = {"model": players[settings["model"]], "reuse": log, "follow": log, "progress": False}
    options["models"] = {who: players[name] for who, name in settings["models"].items()}
    for at in (0, 1, len(log) // 2):
        council = fl.Council(fl.fork(log, at), **options)
        status = council.run()
        assert (status.state, status.spent.calls) == ("wrapped", 0)
        assert story(council.log)[1:] == story(log)[1:]


def test_the_shipped_crew_still_fits_the_films_that_it_made():
    assert fl.replay(fl.example("the-fitting"), crew=fl.crew()) is None


def test_a_new_film_offered_a_stored_ones_replies_takes_its_prompts():
    log = fl.example("the-fitting")
    council = fl.Council(fl.create(), Absent("rehearsal"), reuse=log, progress=False)
    council.open(BRIEF)
    assert council.run().spent.reused_calls == 1
    assert council.log[0].payload["prompts"]["edition"] == FIRST.prompts.edition


def test_a_film_keeps_the_prompts_that_it_was_opened_with(monkeypatch):
    lines = LATEST.prompts.lines | {"lock_version": "Set $name v$version"}
    other = LATEST.model_copy(
        update={"prompts": LATEST.prompts.model_copy(update={"lines": lines})}
    )
    with monkeypatch.context() as patch:
        patch.setattr(opening_module, "LATEST", other)
        log = film().log
    assert any(text.startswith("Set vision v1") for text in fl.dailies(log)["text"])
    assert fl.replay(fl.loads(fl.export(log))) is None


def test_a_schedule_from_a_later_release_is_refused_and_not_guessed_at():
    opening = start().log[0].plain()
    opening["payload"]["schedule"]["telepathy"] = True
    with pytest.raises(fl.FilmlogError, match=r"schedule\.telepathy.*Upgrade filmlog"):
        fl.Council(fl.loads(json.dumps(opening)))


def test_a_status_tells_what_reuse_saved():
    log = fl.example()
    spent = fl.Council(fl.fork(log, 1), reuse=log, follow=log).run().spent
    assert (spent.calls, spent.usd, spent.scripted) == (0, None, True)
    whole = fl.ledger(log).row(0, named=True)
    assert spent.reused_calls == whole["calls"] - 1  # The failed attempt has no reply to reuse.
    assert 0.9 * whole["usd"] < spent.reused_usd < whole["usd"]


def test_a_council_on_a_slice_sees_that_moment_whatever_was_read_before():
    log = fl.example()
    assert fl.Council(log).status.state == "wrapped"
    assert fl.Council(log[:8]).status.state == "waiting"
    assert fl.Council(log).status.state == "wrapped"
