from datetime import UTC, datetime

import polars as pl
import pytest
from pytest import approx

import filmlog as fl
from filmlog.projections.costs import costs_of

MAKER = {"department": "story", "role": "maker"}
HAIKU = "anthropic:claude-haiku-4-5"


def one_call(tmp_path, at=..., reused=False, **cost):
    cost = {"input_tokens": 1_000_000, "output_tokens": 0} | cost
    payload = {"kind": "model", "reused": cost if reused else None}
    log = fl.create(tmp_path / "run.jsonl")
    log.append(
        "activity.completed", actor=MAKER, payload=payload, cost=None if reused else cost, at=at
    )
    return log


def priced(log, model):
    """The one figure that every way of asking gives."""
    column = "usd" if log[0].cost else "reused_usd"
    sources = log, fl.events(log).drop("payload"), fl.scan(log.path)
    figures = [fl.ledger(source, price_as=model)[column].item() for source in sources]
    figures += [spend.usd for spend in costs_of(log, model).values()]
    assert len(set(figures)) == 1
    return figures[0]


@pytest.mark.parametrize(("month", "usd"), [(5, 10), (7, 2)])
def test_tokens_are_priced_as_the_list_stood_at_the_time(tmp_path, month, usd):
    log = one_call(tmp_path, at=datetime(2025, month, 1, tzinfo=UTC))  # o3's price fell in June.
    assert priced(log, "openai:o3") == approx(usd)


@pytest.mark.parametrize("reused", [False, True])
def test_cache_writes_are_not_priced_as_plain_input(tmp_path, reused):
    log = one_call(tmp_path, reused=reused, cache_write_tokens=600_000, hour_write_tokens=200_000)
    assert priced(log, HAIKU) == approx(0.4 * 1 + 0.4 * 1.25 + 0.2 * 2)


@pytest.mark.parametrize("reused", [False, True])
def test_priced_as_its_own_model_a_call_costs_what_it_did(tmp_path, reused):
    log = one_call(tmp_path, reused=reused, usd=0.5, tier="batch", priced_as=HAIKU)
    assert (priced(log, HAIKU), priced(log, "free")) == (0.5, 0)


def test_price_as_changes_prices_and_no_columns_meaning(tmp_path):
    film = fl.example()
    forks = [fl.fork(film, n, tmp_path / f"{n}.jsonl") for n in (30, 150)]
    for fork in forks:
        fl.Council(fork, reuse=[film], follow=film).run()
    own_model = fl.events(film)["priced_as"].drop_nulls()[0]
    for source in (forks[0], fl.scan(tmp_path)):
        paid = fl.ledger(source)
        assert paid["reused_calls"].item() > 30
        assert fl.ledger(source, price_as=own_model).equals(paid)
        cheaper = fl.ledger(source, price_as="openai:gpt-4o-mini")
        assert cheaper.drop("usd", "reused_usd").equals(paid.drop("usd", "reused_usd"))
        assert 0 < cheaper["reused_usd"].item() < paid["reused_usd"].item()


def test_a_local_film_priced_as_free_has_no_unpriced_call():
    row = fl.ledger(fl.example("smollm3"), price_as="free").row(0, named=True)
    assert (row["usd"], row["unpriced"]) == (0, 0)


def test_reused_calls_are_counted_or_the_table_is_refused():
    film = fl.example()
    fl.Council(again := fl.fork(film, 9), reuse=[film], follow=film).run()
    events, whole = fl.events(again), fl.ledger(again)
    assert whole["reused_calls"].item() > 30
    for column in ("payload", "reused"):
        assert fl.ledger(events.drop(column)).equals(whole)
    assert fl.ledger(pl.from_pandas(events.drop("payload").to_pandas()))["reused_calls"].equals(
        whole["reused_calls"]
    )
    with pytest.raises(fl.FilmlogError, match="lack reused"):
        fl.ledger(events.drop("payload", "reused"))
