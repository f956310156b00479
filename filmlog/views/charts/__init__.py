"""Altair charts. They show in JupyterLab with no network, and as pictures in a saved notebook."""

from filmlog.studies.views.charts import attribution, contrast, quality, sweep
from filmlog.views.charts.causes import causal_chain, causal_tree, convergence, timeline
from filmlog.views.charts.costs import (
    cap_cost,
    critics,
    cumulative_spend,
    flag_cost,
    ledger,
    price_as,
)
from filmlog.views.charts.forks import compare, fork_tree

__all__ = [
    "attribution",
    "cap_cost",
    "causal_chain",
    "causal_tree",
    "compare",
    "contrast",
    "convergence",
    "critics",
    "cumulative_spend",
    "flag_cost",
    "fork_tree",
    "ledger",
    "price_as",
    "quality",
    "sweep",
    "timeline",
]
