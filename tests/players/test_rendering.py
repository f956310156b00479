from io import BytesIO

import pytest
from PIL import Image

import filmlog as fl
from filmlog.calls.players.storyboard import storyboard
from tests.council.support import Puppet, film, finish, of_type, reaction, start, swatch
from tests.servers import KEY

SHOT = {"id": "shot-1", "size": "wide", "angle": "low", "movement": "pan", "seconds": 2, "take": 1}


def takes(log):
    return [log.assets.get(e.payload.sha256) for e in of_type(log, "asset.rendered")]


def test_the_default_renderer_draws_a_card_for_each_shot_whatever_the_budget():
    council = start(renderer=None, budget_usd=len([e for e in film().log if e.cost]) - 1)
    assert finish(council).state == "over_budget"
    cards = [Image.open(BytesIO(data)) for data in takes(council.log)]
    assert [(card.format, card.size) for card in cards] == [("PNG", (960, 540))] * 3


def test_a_card_shows_each_thing_that_it_is_told():
    changes = {"size": "close", "angle": "high", "movement": "tilt", "seconds": 3, "take": 2}
    changes |= {"lens": "85mm", "description": "Noor.", "note": "Again."}
    cards = [storyboard(SHOT), *(storyboard(SHOT | {k: v}) for k, v in changes.items())]
    assert len(set(cards)) == len(cards)


def test_a_card_can_be_drawn_from_any_fields():
    odd = {"id": "a\nb\0", "size": 7, "seconds": "1\n2", "description": "नूर🧵" * 999, "note": [1]}
    assert Image.open(BytesIO(storyboard(odd))).size == (960, 540)


def test_an_image_api_renders_the_takes_and_the_ledger_holds_its_bill(server):
    server.fail("rate_limit", "invalid")
    log = film(renderer=fl.ImageModel("gpt-image-1")).log
    assert [Image.open(BytesIO(data)).size for data in takes(log)] == [(96, 64)] * 3
    row = fl.ledger(log, by="role").filter(role="renderer").row(0, named=True)
    assert {name: row[name] for name in server.billed()} == server.billed()
    assert (row["calls"], row["unpriced"], len(server.requests)) == (4, 0, 5)
    description = fl.project(log).items["shot-3"].part["description"]
    assert any(description in request.body["prompt"] for request in server.requests)
    assert fl.replay(log) is None


def test_pictures_that_you_price_count_against_the_budget(server):
    renderer = fl.ImageModel("home-made", server.base_url, usd_per_image=100)
    assert finish(start(renderer=renderer, budget_usd=150)).state == "over_budget"
    assert [(r.key, r.body["response_format"]) for r in server.requests] == [
        ("none", "b64_json")
    ] * 2


def test_a_failed_render_can_be_skipped_or_retried_on_another_renderer(server):
    server.fail("bad_key", "bad_request")
    council = start(renderer=fl.ImageModel("gpt-image-1"), concurrency=1)
    council.skip(finish(council).event)
    council.retry(council.run().event, swatch)
    reaction(council)
    assert fl.render_sheet(council.log)["status"].to_list() == ["skipped", "accepted", "accepted"]
    assert [e.actor.model for e in of_type(council.log, "asset.rendered")] == [
        "gpt-image-1",
        "swatch",
    ]
    assert KEY not in fl.export(council.log)


@pytest.mark.parametrize(
    ("draw", "said"),
    [(lambda _: 1 / 0, "ZeroDivisionError"), (lambda _: "a cat", "PNG"), (lambda _: None, "PNG")],
)
def test_a_fault_in_your_renderer_is_a_failure_that_names_it(draw, said):
    council = start(renderer=draw)
    status = finish(council)
    assert (status.state, said in status.reason) == ("failed", True)
    council.skip_item("shot-1")
    assert fl.failures(council.log).height == fl.render_sheet(council.log).height - 1


def test_takes_travel_with_a_save_a_fork_and_an_export(tmp_path):
    log = film().log
    copies = [
        fl.load(log.save(tmp_path / "saved" / "film.jsonl")),
        fl.load(fl.fork(log, len(log), tmp_path / "forked" / "film.jsonl").path),
        fl.fork(log, len(log)),
        fl.loads(fl.export(log)),
    ]
    assert len(set(takes(log)) - {None}) == 3
    assert [takes(copy) for copy in copies] == [takes(log)] * 4


def test_an_imported_take_is_checked_against_its_hash():
    text = fl.export(film().log).replace('"iVBOR', '"iVBOS', 1)
    with pytest.raises(fl.FilmlogError, match="don't match its hash"):
        fl.loads(text)


def test_a_reused_take_brings_its_bytes_and_a_missing_one_is_rendered_again(tmp_path):
    parent = film(log=fl.create(tmp_path / "film.jsonl")).log
    whole, drawn = takes(parent), []
    (tmp_path / "assets" / of_type(parent, "asset.rendered")[1].payload.sha256).unlink()
    assert takes(parent) == [whole[0], None, whole[2]]

    def counting(shot):
        drawn.append(shot["id"])
        return swatch(shot)

    counting.__name__ = swatch.__name__
    assert takes(film(Puppet(), renderer=counting, reuse=parent).log) == whole
    assert drawn == ["shot-2"]


def test_an_image_model_waits_as_long_as_it_is_told():
    assert fl.ImageModel("flux", "http://127.0.0.1:1/v1", timeout=1200)._client.timeout == 1200


def test_a_gateways_name_for_an_openai_image_model_runs_and_is_priced(server):
    refusal = 400, {"error": {"message": "Unknown parameter: 'response_format'."}}
    server.refuse = lambda body: "response_format" in body and refusal
    log = film(renderer=fl.ImageModel("openai/gpt-image-1.5", server.base_url)).log
    cost = next(e.cost for e in log if e.cost and e.actor.role == "renderer")
    assert (len(takes(log)), cost.image_output_tokens) == (3, 100)
    assert cost.usd == pytest.approx((5 * cost.input_tokens + 32 * 100) / 1e6)
