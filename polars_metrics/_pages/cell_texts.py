"""The numbers of one row of a result, as the texts of its cells in a wide table."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from polars_metrics._pages.digits import Numbers, enough_decimals
from polars_metrics._results.notation import DASH, TABLE, has_ratio

Row = Mapping[str, Any]
"""The values of a row, and its `metric`."""


@dataclass(frozen=True)
class Style:
    """How the numbers of one metric are written."""

    decimals: int
    ratio_decimals: int
    p_decimals: int
    has_ratio: bool


def metric_styles(rows: Sequence[Row], digits: int | Literal["auto"]) -> dict[str, Style]:
    by_metric = defaultdict(list)
    for row in rows:
        by_metric[row["metric"]].append(row)

    def decimals(rows: Sequence[Row]) -> tuple[int, int, int]:
        if digits != "auto":
            return digits, digits, max(3, digits)
        own = (_numbers(row, _main_value(row)) for row in rows)
        differences = (_numbers(row, name) for row in rows for name in ("delta", "difference"))
        return (
            enough_decimals(own, differences),
            enough_decimals([], (_numbers(row, "ratio") for row in rows)),
            3,
        )

    return {label: Style(*decimals(own), has_ratio(label)) for label, own in by_metric.items()}


def _main_value(row: Row) -> str:
    """The column that goes under the model's own name. In a stack of results it can differ by row."""
    if "mean" in row and row.get("estimate") is None:
        return "mean"
    return "estimate" if "estimate" in row else "delta"


def _numbers(row: Row, name: str) -> Numbers:
    """A value with its limits. For a mean over folds, they lie one standard deviation away."""
    value = row.get(name)
    if name == "mean" and value is not None and row["sd"] is not None:
        return value, value - row["sd"], value + row["sd"]
    prefix = "" if name == "estimate" else f"{name}_"
    lower, upper = row.get(f"{prefix}lower"), row.get(f"{prefix}upper")
    return value, lower, math.inf if name == "ratio" and lower is not None and upper is None else upper


def cell_texts(row: Row, model: str | None, style: Style) -> Iterator[tuple[str | None, str]]:
    """A row's cells, each with the name of its column."""
    decimals, main = style.decimals, _main_value(row)

    def cell(name: str, decimals: int = decimals) -> str:
        return TABLE.estimate(*_numbers(row, name), decimals)

    if main == "mean":
        yield (
            None,
            TABLE.bracketed(TABLE.number(row["mean"], decimals), TABLE.number(row["sd"], decimals), "SD "),
        )
    else:
        yield None, cell(main)
    if paired := row.get("versus") not in (None, model):
        yield f"minus {row['versus']}", cell("delta")
    if paired or main == "delta":
        yield "p-value", TABLE.p_value(row["delta_p_value"], style.p_decimals)
    if "difference" in row:
        yield "difference", cell("difference")
    if "ratio" in row:
        yield "ratio", cell("ratio", style.ratio_decimals) if style.has_ratio else DASH
    if "difference_p_adjusted" in row:
        yield "adjusted p-value", TABLE.p_value(row["difference_p_adjusted"], style.p_decimals)
    elif "difference_p_value" in row:
        yield "unadjusted p-value", TABLE.p_value(row["difference_p_value"], style.p_decimals)
    if "between_sd" in row:
        yield (
            "prediction interval",
            TABLE.interval(row["prediction_lower"], row["prediction_upper"], decimals),
        )
        yield "between-group SD", TABLE.number(row["between_sd"], decimals)
