"""The columns `design` and `ci_level`, which say how a result was made: writing them, and reading them.

A design is a few phrases, such as `weighted by w; clustered by site; Holm; min_n = 30`. A result that was
stored without the two columns reads as one in which they are null.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

import polars as pl

from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.tallied import COUNT
from polars_metrics._inputs.weights import Weight, weight_columns
from polars_metrics._results.columns import DESIGN, LEVEL

Given = IntoColumn | Sequence[IntoColumn] | None

ADJUSTMENTS = {"holm": "Holm", "bh": "Benjamini-Hochberg"}
_JOINT = "; "
_CHECKED = r"(\w+) checked by its (?:interval|value)"
_LEFT_OUT = r"([\d.]+)% of the rows left out"


def design_of(
    columns: Container[str],
    *,
    weight: Weight | None = None,
    cluster: Given = None,
    strata: Given = None,
    adjust_for: Given = None,
    test: str | None = None,
    min_n: int = 0,
) -> str | None:
    """The design of a call, from its arguments as the user gave them and the `columns` of its frame."""
    weights = weight_columns(weight)
    uses = {
        "weighted by": weights.get("weight"),
        "counted by": weights.get("frequency", COUNT if COUNT in columns else None),
        "clustered by": cluster,
        "stratified by": strata,
        "adjusted for": adjust_for,
    }
    phrases = [f"{use} {names}" for use, given in uses.items() if (names := _names(given))]
    phrases += [ADJUSTMENTS[test]] if test else []
    phrases += [f"min_n = {min_n}"] * (min_n > 1)
    return _JOINT.join(phrases) or None


def _names(given: Given) -> str:
    listed = [] if given is None else [given] if isinstance(given, str | pl.Expr) else given
    return ", ".join(map(name_of, listed))


def name_of(expr: IntoColumn) -> str:
    """A column's name or an alias. `1 / p` must not be called `p`, as Polars would call it."""
    if isinstance(expr, str):
        return expr
    name = expr.meta.output_name(raise_if_undetermined=False)
    if name is not None and (expr.meta.is_column() or not expr.meta.undo_aliases().meta.eq(expr)):
        return name
    roots = " and ".join(dict.fromkeys(expr.meta.root_names()))
    return f"an expression of {roots}" if roots else "an expression"


def designs(columns: Container[str]) -> pl.Expr:
    """The design of each row of a result with these columns."""
    return (pl.col(DESIGN) if DESIGN in columns else pl.repeat(None, pl.len())).cast(pl.String).alias(DESIGN)


def levels(columns: Container[str]) -> pl.Expr:
    """The confidence level of each row of a result with these columns."""
    return (pl.col(LEVEL) if LEVEL in columns else pl.repeat(None, pl.len())).cast(pl.Float64).alias(LEVEL)


def combined(design: pl.Expr) -> pl.Expr:
    """The design of rows that are aggregated into one. It loses what was said of their tests and verdicts."""
    phrases = _without(design, "|".join([*ADJUSTMENTS.values(), _CHECKED, _LEFT_OUT]))
    return phrases.drop_nulls().unique().sort().str.join(" or ").replace("", None)


def with_left_out(design: pl.Expr, share: pl.Expr) -> pl.Expr:
    """The design of a result that has no `n_missing`. The share is rounded up, so a gate is never eased."""
    shown = (1000 * share).round(6).ceil().cast(pl.Int64, strict=False)
    phrase = pl.when(shown > 0).then(pl.format("{}.{}% of the rows left out", shown // 10, shown % 10))
    return pl.concat_str(design, phrase, separator=_JOINT, ignore_nulls=True).replace("", None).alias(DESIGN)


def with_check(design: pl.Expr, of: str, interval: bool) -> pl.Expr:
    """The design after `pm.check`, which says what the limits and verdicts are about."""
    phrase = pl.lit(f"{of} checked by its {'interval' if interval else 'value'}")
    return pl.concat_str(_without(design, _CHECKED), phrase, separator=_JOINT, ignore_nulls=True)


def _without(design: pl.Expr, pattern: str) -> pl.Expr:
    kept = pl.element().filter(~pl.element().str.contains(f"^(?:{pattern})$"))
    return design.str.split(_JOINT).list.eval(kept).list.join(_JOINT).replace("", None)


def checked_of(design: pl.Expr) -> pl.Expr:
    """The column that `pm.check` judged, such as "delta", or null."""
    return design.str.extract(f"(?:^|; ){_CHECKED}$")


def min_n_of(design: pl.Expr) -> pl.Expr:
    """The `min_n` that a design states, or null."""
    return design.str.extract(r"(?:^|; )min_n = (\d+)(?:;|$)").cast(pl.Int64, strict=False)


def left_out_of(design: pl.Expr) -> pl.Expr:
    """The share of the rows that a design says were left out, or null."""
    return design.str.extract(f"(?:^|; ){_LEFT_OUT}(?:;|$)").cast(pl.Float64, strict=False) / 100


def percent(level: float) -> str:
    """`95%`, also for a level that was stored as a Float32."""
    return f"{100 * level:.6g}%"
