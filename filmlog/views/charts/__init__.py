"""Altair charts. They show in JupyterLab with no network, and as pictures in a saved notebook."""

from typing import TYPE_CHECKING

from filmlog.views.charts.causes import causal_chain, causal_tree, convergence, timeline
from filmlog.views.charts.comparison import compare
from filmlog.views.charts.costs import (
    cap_cost,
    critics,
    cumulative_spend,
    flag_cost,
    ledger,
    price_as,
)

if TYPE_CHECKING:
    from filmlog.studies.views.charts import attribution, contrast, fork_tree, quality, sweep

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


def __getattr__(name: str) -> object:
    """The charts of a study, which are imported only when one is asked for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from filmlog.studies.views import charts

    return getattr(charts, name)


def __dir__() -> list[str]:
    return __all__
