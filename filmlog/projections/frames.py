"""Making a dataframe from a list of things."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import polars as pl

T = TypeVar("T")
DataType = pl.DataType | type[pl.DataType]
Column = tuple[DataType, Callable[[T], Any]]  # A column's type, and how to get it from a thing.

TEXT, INT, FLOAT, BOOL = pl.String, pl.Int64, pl.Float64, pl.Boolean


def table(things: Iterable[T], /, **columns: Column[T]) -> pl.DataFrame:
    """A row for each thing. Types are declared, so an empty table has the same ones as a full."""
    rows = list(things)
    return pl.DataFrame(
        [pl.Series(name, list(map(read, rows)), type) for name, (type, read) in columns.items()]
    )
