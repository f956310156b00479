"""The price is of what was billed."""

import random

import pytest
from genai_prices.data import providers

from filmlog.calls.players.billing import Pricing, doubt_about
from filmlog.prices import Billed, price

pytestmark = pytest.mark.filterwarnings("error::filmlog.FilmlogWarning")

USED = {"prompt_tokens": 1000, "completion_tokens": 100}
APART = {"input_tokens": 1000, "output_tokens": 100}
MINI, FULL = 0.00021, 0.0035
GATEWAY = "https://gateway.example/v1"
SEARCH, OPEN = ({"type": "web_search_call", "action": {"type": it}} for it in ("search", "open"))


def usd(model, body, *where):
    return Pricing.of(model, *where).cost_of_body(body)["usd"]


@pytest.mark.parametrize(
    ("model", "body", "right"),
    [
        ("gpt-4o-mini", {"model": "gpt-4o-mini-2024-07-18", "usage": USED}, MINI),
        ("gpt-4o-mini", {"model": "gpt-4o", "usage": USED}, FULL),
        ("gpt-4o", {"model": "gpt-4o-mini", "usage": USED}, MINI),
        ("my-deployment", {"model": "gpt-4o", "usage": USED}, FULL),
        ("gpt-4o", {"model": "home-made", "usage": USED}, None),
        ("gpt-35-turbo", {"usage": USED}, 0.00065),
        ("deepseek-r1:8b", {"usage": USED}, None),
        ("openai/gpt-oss-20b", {"usage": USED}, None),
        ("openai/gpt-4o", {"usage": USED}, FULL),
        ("gpt-4o", {"usage": USED | {"cost": 0.5}}, 0.5),
        ("home-made", {"usage": {"cost": {"total_cost": 0.5}}}, 0.5),
        ("gpt-4o", {"usage": USED | {"total_tokens": 1200}}, FULL + 0.001),
        ("gpt-4o", {"usage": APART, "output": [SEARCH, OPEN, SEARCH]}, FULL + 0.02),
        ("gpt-4o", {"usage": USED | {"prompt_tokens_details": {"cached_tokens": 800}}}, 0.0025),
        ("gpt-audio", {"usage": USED | {"prompt_tokens_details": {"audio_tokens": 800}}}, 0.0271),
        ("claude-haiku-4-5", {"usage": APART | {"cache_read_input_tokens": 9000}}, 0.0024),
        (
            "claude-haiku-4-5",
            {"usage": APART | {"server_tool_use": {"web_search_requests": 2}}},
            0.0215,
        ),
        ("gpt-4o", {"usage": None}, None),
        ("gpt-4o", {"model": 3, "usage": {"prompt_tokens": "many", "cost": -1}, "output": 1}, None),
        ("gpt-4o", "Bad gateway", None),
    ],
)
def test_a_reply_is_priced_by_what_it_says(model, body, right):
    assert usd(model, body, GATEWAY) == pytest.approx(right)


def test_the_address_says_who_bills():
    body = {"usage": {"prompt_tokens": 10**6, "completion_tokens": 10**5}}
    groqs = price("groq:openai/gpt-oss-120b", 10**6, 10**5).usd
    assert usd("openai/gpt-oss-120b", body, "https://api.groq.com/openai/v1") == groqs > 0
    assert usd("gpt-oss-120b", body, "http://127.0.0.1:11434/v1") is None


def test_price_as_replaces_the_list_but_not_a_bill():
    assert usd("gpt-4o", {"model": "gpt-4o", "usage": USED}, GATEWAY, "gpt-4o-mini") == MINI
    assert usd("home-made", {}, GATEWAY, "free") == 0
    assert usd("home-made", {"usage": USED | {"cost": 0.5}}, GATEWAY, "free") == 0.5


def test_a_stated_zero_for_a_hosted_model_warns_unless_price_as_replaces_it():
    body = {"usage": USED | {"cost": 0}}
    local, hosted = (Pricing.of(it, GATEWAY).cost_of_body(body) for it in ("home-made", "gpt-4o"))
    assert (local["usd"], hosted["usd"], doubt_about(local)) == (0, 0, None)
    assert "cost nothing" in doubt_about(hosted)
    assert usd("gpt-4o", body, GATEWAY, "gpt-4o") == FULL


def test_a_cost_holds_all_that_its_price_depended_on():
    writes = {"cache_creation_input_tokens": 900, "speed": "fast"}
    hour = {"cache_creation": {"ephemeral_1h_input_tokens": 400}}
    cost = Pricing.of("anthropic:claude-opus-4-8").cost_of_body({"usage": APART | writes | hour})
    billed = {key: cost[key] for key in Billed._fields if key in cost}
    assert (billed["hour_write_tokens"], billed["tier"]) == (400, "fast")
    assert price(cost["priced_as"], **billed).usd == cost["usd"]


def test_counts_that_overlap_or_do_not_fit_never_stop_a_call_being_priced():
    chance = random.Random(0)
    makers = (it for it in providers if it.id in ("openai", "anthropic", "google"))
    for name in (f"{maker.id}:{model.id}" for maker in makers for model in maker.models):
        for _ in range(3):
            counts = chance.choices((0, 10, 60, 100), k=len(Billed._fields) - 1)
            assert (price(name, *counts).usd or 0) >= 0
