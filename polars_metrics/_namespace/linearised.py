"""The methods, as reports and the search for slices call them to get influences."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import polars as pl

from polars_metrics._inference.driver import Statistic
from polars_metrics._inference.linearisation import linearise
from polars_metrics._inputs.build import Reader
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._namespace import StackedMetrics
from polars_metrics._namespace.base import Asked


class Linearised(StackedMetrics):
    """Every method that has an interval gives a Struct of `linearisation.SCHEMA` in place of its result.

    With `unit`, an unsigned id for each row, the field `units` lists each kept row's influence as its
    `slope`.
    """

    def __init__(
        self, expr: pl.Expr, origin: pl.Expr | None = None, *, with_units: bool, unit: pl.Expr | None = None
    ) -> None:
        super().__init__(expr, origin)
        self._with_units, self._unit = with_units, unit

    def _infer(
        self,
        name: str,
        statistic: Statistic,
        asked: Asked,
        optional: Mapping[str, IntoColumn | None] | None = None,
        reader: Reader = Rows,
        /,
        **data: Outcome,
    ) -> pl.Expr:
        formula = partial(linearise, statistic=statistic, with_units=self._with_units)
        others = {**(optional or {}), "cluster": asked.cluster, "unit": self._unit}
        return self._build(name, formula, asked.weight, others, reader, **data)
