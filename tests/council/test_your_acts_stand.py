"""Your latest act on a thing stands until you change it, or a ruling on a later flag does."""

import json
import random
from contextlib import suppress

import pytest

import filmlog as fl
from filmlog.council import acts
from tests.council.support import (
    Puppet,
    film,
    flag,
    new_beat,
    of_type,
    parts,
    reaction,
    request,
    ruling,
    start,
    swatch,
    wakes,
)
from tests.council.test_any_replies import Silly, go_on

EDITIONS = pytest.mark.parametrize("edition", [1, 3, 4])


def meanwhile(act, reply):
    """A reply that comes only after you have acted."""
    return lambda wake: (act(), reply)[1]


def unused(events):
    notes = of_type(events, "note.recorded")
    return [e for e in notes if e.payload.get("unused") or "wasn't used" in e.payload.text]


def beat(council, id="beat-1"):
    return parts(council.log, "script")[id]["action"]


def upholding(puppet, edition):
    said = {"decision": "uphold"} if edition < 3 else {"rulings": [ruling()]}
    return puppet.say("director", "rule", "script", said, always=True)


@EDITIONS
def test_a_rejection_and_a_skip_outlast_a_change_to_the_look(edition):
    council = film(edition=edition)
    council.reject_take("shot-1", "Too dark.")
    council.reject_take("shot-2", "No.")
    council.skip_item("shot-2")
    council.edit("look", {"look-1": {"description": "Red."}})
    renders = [e.payload for e in of_type(reaction(council), "dept.woke") if e.job == "render"]
    notes = {wake.item: json.loads(wake.given("shot")).get("note") for wake in renders}
    assert notes == {"shot-1": "Too dark.", "shot-3": None}
    council.edit("render_sheet", {"shot-2": {"description": "After all."}})
    reaction(council)
    assert set(fl.render_sheet(council.log)["status"]) == {"accepted"}


@EDITIONS
def test_a_revision_for_a_flag_that_you_withdraw_while_it_is_out_is_unused(edition):
    council = film(puppet := upholding(Puppet(), edition), edition=edition)
    before, mine = beat(council), council.raise_flag("script", "Slow.", part="beat-1")
    late = meanwhile(lambda: council.withdraw_flag(mine.id), new_beat("Theirs."))
    puppet.say("story", "revise", "script", late)
    after = reaction(council)
    assert (beat(council), len(unused(after))) == (before, 1)
    assert [task for _, task, _ in wakes(after)][-2:] == ["revise", "record"]


def test_a_critics_flag_that_you_withdrew_is_not_raised_again():
    council = film(Puppet().say("camera", "review", "script", flag("beat-1", "note"), always=True))
    council.withdraw_flag(fl.open_flags(council.log)["event"].item())
    council.edit("script", {"beat-2": {"action": "Mine."}})
    after = reaction(council)
    assert (("camera", "review", "script") in wakes(after), of_type(after, "flag.raised")) == (
        True,
        [],
    )


def test_the_other_flag_of_an_overtaken_revision_is_still_answered():
    council = film(puppet := Puppet())
    first = council.raise_flag("script", "Slow.", part="beat-1")
    council.raise_flag("script", "Dull.", part="beat-2")
    late = meanwhile(lambda: council.withdraw_flag(first.id), new_beat("Theirs."))
    puppet.say("story", "revise", "script", late)
    puppet.say("story", "revise", "script", lambda w: new_beat(w.payload.given("notes"), "beat-2"))
    reaction(council)
    assert (beat(council) != "Theirs.", beat(council, "beat-2")) == (True, "On beat-2: Dull. ")


@EDITIONS
def test_your_words_settle_your_objection_and_outlast_a_change_of_lock(edition):
    puppet = upholding(Puppet(), edition)
    council = film(
        puppet.say("story", "revise", "script", new_beat("Theirs."), always=True), edition=edition
    )
    council.raise_flag("script", "Slow.", part="beat-1")
    council.edit("script", {"beat-1": {"action": "Mine."}})
    assert ("story", "revise", "script") not in wakes(reaction(council))
    council.change_lock("vision", "Joy.")
    assert (len(unused(reaction(council))), beat(council)) == (1, "Mine.")
    council.raise_flag("script", "Slower.", part="beat-1")
    reaction(council)
    assert beat(council) == "Theirs."


def test_a_lock_that_you_change_while_the_director_is_out_is_not_changed_back():
    puppet = Puppet().say("camera", "review", "script", flag("beat-1"))
    council = start(puppet)
    reply = {"rulings": [ruling()]} | request("change_lock", "vision", "Theirs.")
    late = meanwhile(lambda: council.change_lock("vision", "Mine."), reply)
    puppet.say("director", "rule", "script", late)
    (denial,) = of_type(reaction(council), "tool.denied")
    assert fl.locks(council.log)["value"][0] == "Mine."
    assert "You set that lock" in denial.payload.reason


def test_a_new_budget_or_cap_outlasts_a_restart(tmp_path):
    council = start(log=fl.create(tmp_path / "film.jsonl"), budget_usd=1)
    council.budget_usd, council.round_cap = 5, 2
    again = fl.Council(fl.load(tmp_path / "film.jsonl"))
    assert (again.budget_usd, again.round_cap) == (5, 2)


def test_with_the_shot_list_waived_no_cut_is_paid_for():
    puppet = Puppet()
    council = start(puppet, checked=True)
    puppet.say("design", "write", "look", meanwhile(lambda: council.waive("shot_list"), {}))
    after = reaction(council)
    assert not [wake for wake in wakes(after) if wake[2] in ("shot_list", "cut")]
    assert ("cut",) in [e.payload.parts for e in of_type(after, "parts.waived")]


class Interrupted(Silly):
    """You act while its calls are out."""

    def play(self, wake, log):
        if self.calls < 45 and self.chance.random() < 0.5:
            with suppress(fl.FilmlogError, IndexError):
                self.act()
        return super().play(wake, log)

    def act(self):
        council, one, state = self.council, self.chance.choice, fl.project(self.council.log)
        mine = f"Mine, at event {len(council.log)}."
        name, field = one([("script", "action"), ("look", "description"), ("cut", "out")])
        part = one(state.artifacts[name].payload.parts).id if name in state.artifacts else None
        one(
            [
                lambda: part and council.edit(name, {part: {field: mine}}),
                lambda: part and council.edit(name, {part: {field: mine}}),
                lambda: council.raise_flag(name, mine, part=part),
                lambda: council.withdraw_flag(one(list(state.flags))),
                lambda: council.change_lock("vision", mine),
                lambda: council.reject_take(one(list(state.items)), mine),
                lambda: council.skip_item(one(list(state.items))),
            ]
        )()


def interrupted_film(seed):
    chance = random.Random(seed)
    player = Interrupted(chance, failing=0)
    player.council = council = start(player, round_cap=2, edition=3 + seed % 2, renderer=swatch)
    for _ in range(3):
        while (status := council.run()).state != "wrapped":
            go_on(council, status, chance)
        player.calls = 35
        for _ in range(4):
            with suppress(fl.FilmlogError, IndexError):
                player.act()
    while (status := council.run()).state != "wrapped":
        go_on(council, status, chance)
    return council.log


def undone(log):
    """Each of your acts that was undone, with no later ruling or request of yours behind that."""
    words, asked, withdrawn, skipped, reasons = {}, {}, set(), set(), {}
    has_your_lock = False
    for n, event in enumerate(log):
        said, is_yours = event.payload, event.actor.department == "you"
        match event.type:
            case "ruling.issued" if said.decision == "uphold":
                asked[event.target] = max(log.position(said.flag), asked.get(event.target, 0))
            case "ask.answered":
                asked[event.target] = n
            case "flag.resolved" if is_yours:
                withdrawn.add(said.flag)
            case "lock.changed" if any(lock.name == "vision" for lock in said.locks):
                yield from ["lock"] * (has_your_lock and not is_yours)
                has_your_lock |= is_yours
            case "asset.skipped":
                skipped.add(said.item)
            case "asset.rejected":
                reasons[log[said.asset].payload.item] = said.reason
            case "asset.rendered" if said.item in skipped:
                yield "skip"
            case "dept.woke" if said.item in reasons:
                yield from ["reason"] * (reasons[said.item] not in said.given("shot"))
            case "artifact.committed" if event.target == "render_sheet":
                items = {part.id for part in said.parts}
                skipped, reasons = skipped & items, {k: reasons[k] for k in reasons.keys() & items}
            case "artifact.committed":
                text = json.dumps(said.plain()["parts"])
                for mine, at in list(words.get(event.target, {}).items()):
                    if mine not in text:
                        del words[event.target][mine]
                        yield from ["words"] * (not is_yours and asked.get(event.target, 0) < at)
                if is_yours:
                    words.setdefault(event.target, {})[f"Mine, at event {n}."] = n
                elif event.actor.role == "maker" and (
                    cause := fl.why(log, event.id, 4).row(3, named=True)
                ):
                    flags = log[cause["id"]].payload.get("flags") or ()
                    yield from ["withdrawal"] * bool(withdrawn & set(flags))


@pytest.mark.parametrize("seed", range(6))
def test_no_act_is_undone_whenever_it_falls_among_the_calls(seed):
    log = interrupted_film(seed)
    assert (list(undone(log)), fl.replay(log)) == ([], None)
    assert sum(bool(event.payload.get("stands")) for event in log) > 5


def test_the_same_acts_are_undone_without_their_mark_as_in_an_older_log(monkeypatch):
    monkeypatch.setattr(acts, "_STANDING", ())
    found = {kind for seed in range(4) for kind in undone(interrupted_film(seed))}
    assert found >= {"words", "reason"}
