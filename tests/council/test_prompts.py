"""What a model is shown."""

import json
from os.path import commonprefix

import pytest

import filmlog as fl
from filmlog.calls.players.player import prompt
from tests.council.support import BRIEF, film, of_type, start, unchecked


def model_wakes(log):
    return [e for e in of_type(log, "dept.woke") if e.actor.role != "renderer"]


def values_in(schema):
    yield schema
    for inner in (*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])):
        yield from values_in(inner)


@pytest.mark.parametrize("edition", [3, 4])
def test_a_model_is_shown_every_key_and_choice_and_is_bounded_by_tokens_alone(edition):
    for wake in model_wakes(film(edition=edition).log):
        shown = "".join(prompt(wake))
        for value in values_in(json.loads(wake.payload.given("reply_schema"))):
            assert all(f'"{key}"' in shown for key in value.get("properties", ()))
            is_a_requests_part = value.get("enum", [""])[0] == "none"
            choices = value.get("enum", ())
            if edition == 4 and "guess" in choices:  # The task lists only the role's own tools.
                choices = ["one of your tools", "`offer`"]
            elif edition == 4 and 6.5 in choices:
                choices = ["up to 30, to half a second"]
            assert is_a_requests_part or all(str(choice) in shown for choice in choices)
            assert "maxLength" not in value
            assert "" not in value.get("enum", ())
        assert "words" in wake.payload.given("reply shape")
        assert 100 < wake.payload["max_tokens"] < 4000


def shared_openings(log):
    """The share of a film's input that repeats the opening of an earlier prompt."""
    prompts = ["".join(prompt(wake)) for wake in model_wakes(log)]
    shared = [
        max((len(commonprefix([text, it])) for it in prompts[:i]), default=0)  # noqa: RUF071
        for i, text in enumerate(prompts)
    ]
    return sum(shared) / sum(map(len, prompts))


def test_new_prompts_share_more_of_their_openings_than_the_first_ones_did():
    shares = []
    for reuse in ([fl.example("the-fitting")[:1]], []):
        council = start("rehearsal", reuse=reuse)
        council.answer(council.run().event, "B")
        council.run()
        shares.append(shared_openings(council.log))
    assert shares[1] > 1.5 * shares[0]


def test_a_critic_is_shown_what_its_department_reads():
    crew = unchecked()
    design = crew.departments["design"].model_copy(update={"reads": ("look", "shot_list", "cut")})
    crew = crew.model_copy(update={"departments": crew.departments | {"design": design}})
    stored = [fl.example("the-fitting")[:1]]
    for reuse, expected in (([], ["script", "look", "cut", "shot_list"]), (stored, ["shot_list"])):
        log = film(crew=crew, reuse=reuse, edition=None if reuse else 3).log
        review = next(
            e for e in model_wakes(log) if e.actor.skill == "design@v1" and e.actor.role == "critic"
        )
        assert [
            part.name for part in review.payload.bundle if part.name in crew.artifacts
        ] == expected


def test_a_crews_own_wording_replaces_the_prompts():
    crew = fl.crew().model_copy(update={"tasks": {"propose": "Pitch $count ideas."}})
    council = start(crew=crew)
    council.run()
    assert model_wakes(council.log)[0].payload.given("task").startswith("Pitch 3 ideas.\n")


@pytest.mark.parametrize(
    ("brief", "seconds", "least", "most"),
    [
        (BRIEF, None, 3, 6),
        ("A western.", None, 3, 6),
        ("A three-minute western.", None, 18, 45),
        (BRIEF, 60, 6, 15),
        ("A 120-minute western.", None, 200, 200),
    ],
)
def test_the_running_time_sets_how_many_shots_there_may_be(brief, seconds, least, most):
    council = start(brief=brief, seconds=seconds)
    council.answer(council.run().event, "A")
    while (wake := model_wakes(council.log)[-1]).target != "shot_list":
        council.step()
    shots = json.loads(wake.payload.given("reply_schema"))["properties"]["parts"]
    assert (shots["minItems"], shots["maxItems"]) == (least, most)
