import json
import math
import re
from itertools import combinations

import polars as pl
import pytest
import vl_convert

import filmlog as fl
from filmlog.log import USER
from filmlog.shipped import DATA
from tests.hostile import hostile

charts = fl.charts
OF_A_LOG = {
    **{name: getattr(charts, name) for name in ("ledger", "cumulative_spend", "timeline")},
    **{name: getattr(charts, name) for name in ("convergence", "cap_cost", "critics", "flag_cost")},
    "price_as": lambda log: charts.price_as(log, "gpt-4o"),
    "compare": lambda log: charts.compare(log, log[:10]),
}
OF_AN_EVENT = {
    "causal_chain": lambda log: charts.causal_chain(log, log[-1].id),
    "causal_tree": lambda log: charts.causal_tree(log, log[0].id),
}
ALL = OF_A_LOG | OF_AN_EVENT


def drawn(chart):
    return vl_convert.vegalite_to_svg(chart.to_dict())


@pytest.fixture(scope="module")
def long_log():
    log, cost, cause = fl.create(), {"input_tokens": 9, "output_tokens": 1, "usd": 0.01}, None
    for i in range(6000):
        flag = {"severity": "note", "reason": f"flag {i}"}
        where = {"gate": "long", "round": i // 2, "caused_by": cause}
        cause = log.append("flag.raised", actor=USER, payload=flag, cost=cost, **where).id
    return log


@pytest.mark.parametrize("name", ALL)
def test_a_chart_has_a_title_and_tooltips_and_keeps_markup_as_text(name):
    chart = ALL[name](hostile())
    assert chart.to_dict()["title"]["text"] in drawn(chart)
    assert "tooltip" in chart.to_json()
    assert "</script" not in chart.to_json()


IF_EMPTY = dict.fromkeys(("ledger", "cumulative_spend", "price_as"), "No call has recorded a cost.")
IF_EMPTY |= dict.fromkeys(("convergence", "cap_cost"), "No gate has opened.")
IF_EMPTY |= {
    "timeline": "No events yet.",
    "critics": "No critic has reviewed anything.",
    "flag_cost": "No flag has been raised.",
    "compare": "No run has a call with a cost.",
}


@pytest.mark.parametrize("name", OF_A_LOG)
def test_a_chart_of_an_empty_log_says_so(name):
    assert f">{IF_EMPTY[name]}<" in drawn(OF_A_LOG[name](fl.create()))


@pytest.mark.parametrize("name", ALL)
def test_a_chart_of_a_long_log_stays_small(name, long_log):
    assert max(map(len, ALL[name](long_log).to_dict()["datasets"].values())) <= 2000


@pytest.mark.parametrize(
    "name", ["ledger", "cumulative_spend", "cap_cost", "critics", "price_as", "compare"]
)
def test_a_chart_of_money_owns_up(name, sample):
    assert "unpriced" in drawn(ALL[name](sample))
    assert "Scripted" in json.dumps(ALL[name](fl.example()).to_dict()["title"])


def test_the_ledger_chart_draws_the_ledger(sample):
    [rows] = charts.ledger(sample, "department").to_dict()["datasets"].values()
    assert {r["label"]: r["usd"] for r in rows} == dict(
        fl.ledger(sample, "department").select("department", "usd").rows()
    )


def test_a_chart_shows_with_no_network(sample):
    bundle = charts.ledger(sample)._repr_mimebundle_()
    assert bundle.keys() == {"application/vnd.vegalite.v5+json", "image/png", "text/plain"}


def test_a_sweep_and_its_forks_are_drawn():
    rows = fl.runs(DATA / "round-cap")
    assert "95% interval" in drawn(charts.sweep(rows.to_pandas(), y="calls"))
    assert "9 runs left out" in drawn(charts.sweep(rows))  # None of them has a price.
    assert drawn(charts.fork_tree(DATA)).count(">wrapped, ") == len(list(DATA.glob("*.jsonl")))


def test_a_share_of_yeses_has_an_interval_between_none_and_all():
    rows = pl.DataFrame({"crew": ["a"] * 10 + ["b"] * 10, "mended": [1] * 9 + [0] * 11})
    tables = charts.sweep(rows, x="crew", y="mended").to_dict()["datasets"].values()
    found = [row[end] for it in tables for row in it if "low" in row for end in ("low", "high")]
    assert found == pytest.approx([0.596, 0.982, 0, 0.278], abs=0.001)


@pytest.mark.parametrize("name", ["cap_cost", "critics", "flag_cost", "compare"])
def test_an_unpriced_film_is_drawn_in_tokens_or_as_another_model(name):
    logs = [fl.example("smollm2")] * (2 if name == "compare" else 1)
    assert "Tokens (no call has a price)" in drawn(getattr(charts, name)(*logs))
    assert ">$0.00" in drawn(getattr(charts, name)(*logs, price_as="openai:gpt-4o-mini"))


def test_a_sweeps_arms_keep_their_order_in_a_frame_of_ones_own():
    rows = pl.DataFrame({"crew": ["none", "none", "all", "all"], "usd": [1.0, 2.0, 3.0, 5.0]})
    svg = drawn(charts.sweep(rows, x="crew"))
    assert svg.index(">none<") < svg.index(">all<")


@pytest.mark.parametrize("n", [20, 90])
def test_no_dot_of_a_sweep_hides_another(n):
    values = [1.0] * (n - 4) + [1.001, 1.002, 1.003, 9.0]
    svg = drawn(charts.sweep(pl.DataFrame({"crew": "all", "usd": values}), x="crew"))
    places = re.findall(r'aria-label="Row [^>]*translate\(([\d.]+),([\d.]+)\)', svg)
    dots = [(float(x), float(y)) for x, y in places]
    assert len(dots) == n
    assert min(math.dist(*pair) for pair in combinations(dots, 2)) > 8


def test_a_costs_interval_ends_at_nothing_and_a_scores_may_go_below():
    rows = pl.DataFrame({"crew": "all", "usd": [0.01, 0.5], "gain": [0.01, 0.5]})
    tables = (charts.sweep(rows, "crew", y).to_dict()["datasets"].values() for y in ("usd", "gain"))
    cost, gain = (row["low"] for own in tables for table in own for row in table if "low" in row)
    assert cost == 0 > gain


def test_the_critics_chart_tells_overtaken_flags_from_overruled_ones(monkeypatch):
    film = fl.example()
    assert "overtaken</text>" not in drawn(charts.critics(film))
    rows = fl.critics(film).head(1).with_columns(overruled=1, overtaken=2)
    monkeypatch.setattr("filmlog.views.charts.costs.critics_table", lambda *_: rows)
    assert "1 overruled, 2 overtaken</text>" in drawn(charts.critics(film))


def test_every_event_in_a_causal_tree_has_a_line_to_it():
    film = fl.example()
    tables = charts.causal_tree(film, film[89].id).to_dict()["datasets"].values()
    reached = {row["n"] for rows in tables for row in rows if "from_n" in row}
    assert reached == set(fl.effects(film, film[89].id)["n"]) >= {118}
