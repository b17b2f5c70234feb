"""The level and the design of each row of a report. An entry of `metrics=` may have its own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from polars_metrics._inputs.weights import weight_columns, weight_from
from polars_metrics._reports.estimates import OutputLine
from polars_metrics._reports.metric_choice import MethodCall
from polars_metrics._results.columns import DESIGN, LEVEL
from polars_metrics._results.design import design_of

PAIRED_LEVEL = 0.95
"""The level of a difference between models, if no `ci` is given."""


def stamps(
    lines: Iterable[OutputLine], level: float | None, schema: pl.Schema, given: Mapping[str, Any]
) -> dict[str, pl.Expr]:
    """The two columns, from the report's `level` and the arguments of `design_of` as the user gave them."""
    levels, designs = {}, {}
    for label, line in {line.cell.label: line for line in lines}.items():
        cell, own = line.cell, dict(given)
        levels[label] = cell.level or (level if cell.versus is None else PAIRED_LEVEL)
        if isinstance(cell.entry, MethodCall):
            options = cell.entry.options
            own["cluster"] = options.get("cluster", own["cluster"])
            if "weight" in options:
                counts = {role: c for role, c in weight_columns(own["weight"]).items() if role != "weight"}
                own["weight"] = weight_from(counts | weight_columns(options["weight"]))
        elif "lower" in line.numbers:
            # A user's function makes its interval itself, in a way that the report cannot see.
            levels[label], own["cluster"] = None, None
        designs[label] = design_of(schema, **own)
    return {
        name: pl.col("metric").replace_strict(found, return_dtype=dtype)
        for name, found, dtype in ((LEVEL, levels, pl.Float64), (DESIGN, designs, pl.String))
    }
