"""The level and the design of each row of a report. An entry of `metrics=` may have its own."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import polars as pl

from polars_metrics._inputs.weights import weight_columns, weight_from
from polars_metrics._reports.estimates import OutputLine
from polars_metrics._reports.metric_choice import MethodCall
from polars_metrics._results.design import design_of

PAIRED_LEVEL = 0.95
"""The level of a difference between models, if no `ci` is given."""


def made(
    line: OutputLine, level: float | None, schema: pl.Schema, given: Mapping[str, Any]
) -> tuple[float | None, str | None]:
    """The two values, from the report's `level` and the arguments of `design_of` as the user gave them."""
    cell, own = line.cell, dict(given)
    level = cell.level or (level if cell.versus is None else PAIRED_LEVEL)
    if isinstance(cell.entry, MethodCall):
        options = cell.entry.options
        own["cluster"] = options.get("cluster", own["cluster"])
        if "weight" in options:
            counts = {role: c for role, c in weight_columns(own["weight"]).items() if role != "weight"}
            own["weight"] = weight_from(counts | weight_columns(options["weight"]))
    elif "lower" in line.numbers:
        # A user's function makes its interval itself, in a way that the report cannot see.
        level, own["cluster"] = None, None
    return level, design_of(schema, **own)
