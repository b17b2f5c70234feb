"""Judge a result against the user's limits."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import polars as pl

from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import named
from polars_metrics._results import design
from polars_metrics._results.columns import COMPARISONS, DESIGN, VERDICT, is_reference, result_roles
from polars_metrics._results.group_labels import OVERALL

Limits = tuple[float | None, float | None]

_VERDICTS = pl.Enum(["pass", "inconclusive", "fail"])
_ROUNDING = 1e-12
_METRIC = pl.col("metric").cast(pl.String)
_SOURCES = {
    "estimate": "Check the report itself, or the result of pm.pool. After pm.compare_folds, check 'delta'.",
    "delta": "Give the report `versus=`, the model to compare with.",
    **dict.fromkeys(("difference", "ratio"), "Give the report `subgroups=` and `reference=`."),
}


def check(
    report: frames.AnyFrame,
    of: Literal["estimate", "delta", "difference", "ratio"],
    limits: Limits | Mapping[str, Limits],
    *,
    interval: bool = True,
    max_missing: float = 0.1,
) -> pl.DataFrame:
    """Judge a result against limits, as a release gate or a tolerance for gaps between subgroups.

    Gives the rows judged, with the last columns `limit_lower`, `limit_upper` and `verdict`. The verdict is
    `"pass"` if the whole interval is within the limits, `"fail"` if all of it is outside, and otherwise
    `"inconclusive"`. It is never null: a null value or interval is inconclusive, so a broken model cannot
    pass. A value on a limit, up to rounding, is within. `design` gains what was checked.

    To require that all rows pass needs no adjustment for multiplicity. A single "fail" is not adjusted.

    Parameters
    ----------
    report
        A report, or the result of `fairness_table`, `compare_folds`, `pool`, `bootstrap` or `find_slices`.
    of
        The column to judge. `"delta"` leaves out the rows of the model that `versus` names, and
        `"difference"` and `"ratio"` the overall and the reference rows. A delta of exactly 0 with a standard
        error of 0, as after recalibration, is judged by its value.
    limits
        `(low, high)`, with None for no limit. Or a mapping from labels in the column `metric` to such pairs,
        and then only those metrics are judged.
    interval
        If False, the value itself decides, and the result needs no intervals.
    max_missing
        The largest share of a row's data that may be in `n_missing`, or that `pool` or `compare_folds` may
        have left out. Above it, the row is inconclusive, and so are those that are compared with it.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 1] * 100, "old": [0.4, 0.6, 0.3, 0.5] * 50, "new": [0.2, 0.7] * 100})
    >>> report = pm.classification_report(df, ["new", "old"], "y", metrics="brier", versus="old")
    >>> pm.check(report, "delta", {"brier": (None, 0.002)}).select("model", "limit_upper", "verdict").rows()
    [('new', 0.002, 'pass')]
    """
    options.choice("of", of, "estimate", *COMPARISONS)
    interval, max_missing = (
        options.flag("interval", interval),
        options.number("max_missing", max_missing, 0, 1),
    )
    table = frames.collect(frames.lazy(report)).drop(VERDICT, strict=False)
    keys = result_roles(table.schema).keys
    ends = ["lower", "upper"] if of == "estimate" else [f"{of}_lower", f"{of}_upper"]
    if of not in table:
        raise ValueError(f"`of`: the result has no column {of!r}. {_SOURCES[of]}")
    if interval and not set(ends) <= set(table.columns):
        raise ValueError(
            f"The result has no interval for {of!r}. Make it with ci=0.95, or give interval=False to judge "
            "the value itself."
        )

    def number(name: str) -> pl.Expr:
        return (pl.col(name) if name in table else pl.lit(None)).cast(pl.Float64).fill_nan(None)

    missing, is_judged = number("n_missing").fill_null(0), _is_comparison(table.schema, of)
    share = pl.when(missing > 0).then(missing / (missing + number("n").fill_null(0)))
    left_out = design.left_out_of(design.designs(table.columns))
    too_many = pl.coalesce(share, left_out, 0) > max_missing + _ROUNDING
    # A comparison rests on the rows of its baseline or reference too.
    alike = [named(key) for key in keys if key != ("model" if of == "delta" else "group")]
    too_many |= (too_many & ~is_judged).any().over(alike)
    # Until the verdict is known, its column says whether too many rows are missing.
    marked = table.with_columns(verdict=too_many).filter(is_judged)
    rows = _with_limits(marked, table, of, limits).select(*map(named, table.columns), *VERDICT)

    value = number(of)
    lower, upper = map(number, ends) if interval else (value, value)
    if of == "ratio":
        upper = pl.when(lower.is_not_null()).then(upper.fill_null(math.inf))
    if of == "delta":
        is_exact = (value == 0) & (number("delta_se") == 0)
        lower, upper = (pl.when(is_exact).then(value).otherwise(end) for end in (lower, upper))

    def widened(name: str, side: int) -> pl.Expr:
        # A difference has the rounding error of the estimates that it was taken from.
        sizes = [pl.col(name), *[number("estimate")] * (of != "ratio")]
        size = pl.max_horizontal(pl.when(each.is_finite()).then(each.abs()) for each in sizes).fill_null(0)
        return (pl.col(name) + side * _ROUNDING * size).fill_null(side * math.inf)

    low, high = widened("limit_lower", -1), widened("limit_upper", 1)
    verdict = (
        pl.when(pl.col("verdict") | pl.any_horizontal(each.is_null() for each in (value, lower, upper)))
        .then(pl.lit("inconclusive"))
        .when(lower >= low, upper <= high)
        .then(pl.lit("pass"))
        .when((upper < low) | (lower > high))
        .then(pl.lit("fail"))
        .otherwise(pl.lit("inconclusive"))
    )
    stated = (
        {DESIGN: design.with_check(design.designs(table.columns), of, interval)} if DESIGN in table else {}
    )
    return rows.with_columns(**stated, verdict=verdict.cast(_VERDICTS))


def _is_comparison(schema: pl.Schema, of: str) -> pl.Expr:
    """Whether a row is judged. One that merely lacks its comparison is, and so cannot slip through."""
    if of == "delta" and "versus" in schema and "model" in schema:
        model, versus = (pl.col(name).cast(pl.String) for name in ("model", "versus"))
        is_baseline = versus.is_null() & model.is_in(versus.drop_nulls().implode())
        return ~is_baseline.fill_null(False) & versus.is_not_null().any()
    if of in ("difference", "ratio") and "attribute" in schema:
        return pl.col("attribute").cast(pl.String).ne_missing(OVERALL) & ~is_reference(schema)
    return pl.repeat(True, pl.len())


def _with_limits(
    rows: pl.DataFrame, table: pl.DataFrame, of: str, limits: Limits | Mapping[str, Limits]
) -> pl.DataFrame:
    """The rows of the metrics that have limits, with those limits."""
    present = rows.select(_METRIC.unique(maintain_order=True)).to_series().to_list()
    if not isinstance(limits, Mapping):
        pairs = dict.fromkeys(present, _pair("limits", limits))
    else:
        pairs = {label: _pair(f"limits[{label!r}]", pair) for label, pair in limits.items()}
    if rows.is_empty():
        cure = _SOURCES[of] if table.height else "Look at the filters that made it empty."
        raise ValueError(f"The result has no row to judge for {of!r}. {cure}")
    if unknown := [label for label in pairs if label not in present]:
        raise ValueError(
            f"`limits`: there is no {of} of {unknown[0]!r} to judge. Choose from {present[:50]}."
        )
    if not pairs:
        raise ValueError(f"`limits` names no metric. Choose from {present[:50]}.")
    lows, highs = zip(*pairs.values(), strict=True)
    rows = rows.filter(_METRIC.is_in(list(pairs), nulls_equal=True))
    return rows.with_columns(
        _METRIC.replace_strict(list(pairs), pl.Series(ends, dtype=pl.Float64)).alias(name)
        for name, ends in zip(VERDICT, (lows, highs), strict=False)
    )


def _pair(name: str, pair: object) -> Limits:
    if isinstance(pair, str) or not isinstance(pair, Sequence) or len(pair) != 2:
        raise TypeError(f"`{name}` must be (low, high), with None for no limit, not {pair!r}.")
    low, high = (None if end is None else float(options.number(name, end)) for end in pair)
    if low is None and high is None:
        raise ValueError(f"`{name}` sets no limit. Give a number for low, for high or for both.")
    if low is not None and high is not None and low > high:
        raise ValueError(f"`{name}` is reversed. Give the low limit first, as in ({high:g}, {low:g}).")
    return low, high
