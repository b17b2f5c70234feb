"""Test models against each other over the folds of a cross-validation."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._core.totals import FLOAT_NOISE
from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import named
from polars_metrics._inputs.frames import ArrowStream, Frame, Names
from polars_metrics._kernels import student
from polars_metrics._results import design
from polars_metrics._results.checks import checked, other_keys, repeated_keys
from polars_metrics._results.columns import COMPARED, DESIGN, report_roles, sizes
from polars_metrics._results.group_labels import group_label
from polars_metrics._results.order import by_cell

_MODEL = pl.col("model").cast(pl.String)
_LISTED_FOLDS = 20


def compare_folds(
    report: Frame | ArrowStream, *, across: Names, versus: str, folds: int, ci: float = 0.95
) -> Frame:
    """Test each model against one of them, over the folds of a repeated cross-validation.

    Folds share their training rows, so a plain paired t-test finds differences that are not there. This one
    has Nadeau and Bengio's correction: over J folds, `se^2 = (1/J + 1/(folds - 1)) * var(differences)`, on
    J - 1 degrees of freedom.

    Gives the report's other keys, then `versus, ci_level, design, n_groups, delta, delta_se, delta_lower,
    delta_upper, delta_p_value`, where `delta` is the model minus `versus`, or null if any fold is undefined.
    `design` states the share of any rows that were left out.

    Parameters
    ----------
    report
        Any report with a row for each fold, eager or lazy. A column that you added acts like a `by` column.
    across
        The columns that name a fold, such as `["repeat", "fold"]`.
    versus
        The model that the others are compared with. It has no rows in the result.
    folds
        The k of k-fold, however often it was repeated.
    ci
        The confidence level.

    Examples
    --------
    >>> errors = {"old": [3.0, 4.0, 3.5, 4.5], "new": [2.0, 3.5, 2.5, 3.0]}
    >>> df = pl.DataFrame({"fold": [1, 2, 3, 4], "y": 0.0, **errors})
    >>> report = pm.regression_report(df, ["old", "new"], "y", by="fold", metrics="mae")
    >>> result = pm.compare_folds(report, across="fold", versus="old", folds=4)
    >>> result.select("model", "delta", "delta_lower", "delta_upper", "delta_p_value")
    shape: (1, 5)
    ┌───────┬───────┬─────────────┬─────────────┬───────────────┐
    │ model ┆ delta ┆ delta_lower ┆ delta_upper ┆ delta_p_value │
    │ ---   ┆ ---   ┆ ---         ┆ ---         ┆ ---           │
    │ str   ┆ f64   ┆ f64         ┆ f64         ┆ f64           │
    ╞═══════╪═══════╪═════════════╪═════════════╪═══════════════╡
    │ new   ┆ -1.0  ┆ -1.992302   ┆ -0.007698   ┆ 0.049063      │
    └───────┴───────┴─────────────┴─────────────┴───────────────┘
    """
    level = options.fraction("ci", ci)
    folds = options.integer("folds", folds, 2, note="It is the k of k-fold cross-validation.")
    if not isinstance(versus, str):
        raise TypeError(
            f"`versus` takes the name of one of the report's models, not {type(versus).__name__}."
        )
    report = frames.native(report)
    roles = report_roles(report.lazy())
    keys, values = roles.keys, roles.values
    kept = frames.private_names(other_keys(roles, across, ["model", "metric"]))
    split = [name for name in keys if name not in kept]
    fold = frames.private_names(split, "_fold")
    faults = repeated_keys(keys), _unknown_model(versus), _unpaired(report, versus, keys, split, values)
    estimate = pl.col("estimate").cast(pl.Float64).fill_nan(None)
    rows = by_cell(checked(report, *faults), roles, kept).select(
        *(named(name).alias(key) for name, key in (kept | fold).items()),
        estimate,
        design.designs(values),
        *sizes(values),
        baseline=_MODEL == versus,
    )

    other, difference = pl.col("other"), pl.col("difference")
    # If the differences vary only by rounding, their spread counts as 0. A test of it would be meaningless.
    varied = difference.max() - difference.min() > FLOAT_NOISE * (estimate.abs() + other.abs()).max()
    se = (difference.var() * (1 / pl.len() + 1 / (folds - 1))).sqrt() * varied
    defined = difference.is_finite().fill_null(False).all()
    pair = [key for name, key in (kept | fold).items() if name != "model"]
    cells = (
        rows.with_columns(other=pl.when("baseline").then(estimate).max().over(pair))
        .filter(~pl.col("baseline"))
        .with_columns(difference=estimate - other)
        .group_by(kept.values(), maintain_order=True)
        .agg(
            design.with_left_out(design.combined(pl.col(DESIGN)), 1 - pl.sum("n") / pl.sum("rows")),
            n_groups=pl.len().cast(pl.Int64),
            delta=pl.when(defined).then(difference.mean()),
            delta_se=pl.when(defined).then(se),
        )
    )
    delta, df = pl.col("delta"), pl.col("n_groups") - 1
    positive = pl.when(pl.col("delta_se") > 0).then("delta_se")
    margin = student.quantile(level, df) * positive
    result = cells.with_columns(
        versus=pl.lit(versus, pl.String),
        ci_level=level,
        delta_lower=delta - margin,
        delta_upper=delta + margin,
        delta_p_value=student.p_value(delta / positive, df),
    )
    return frames.like(report, frames.restore_names(result.select(*kept.values(), *COMPARED), kept))


def _unknown_model(versus: str) -> pl.Expr:
    models = pl.concat_str(pl.lit("'"), _MODEL.unique().sort(), pl.lit("'")).head(50).str.join(", ")
    message = pl.lit(f"`versus`: the report has no model {versus!r}. Choose from [") + models + pl.lit("].")
    return pl.when(pl.len() > 0, ~_MODEL.eq(versus).any()).then(message)


def _unpaired(
    report: pl.DataFrame | pl.LazyFrame,
    versus: str,
    keys: Sequence[str],
    split: Sequence[str],
    values: Sequence[str],
) -> pl.Expr:
    """An error message if a model's folds are not those of `versus`, and otherwise null.

    If `versus` lacks a metric in all folds, as for a time that it does not predict, that is no error.
    """
    schema = report.collect_schema()
    cell = [named(name) for name in keys if name not in ("model", *split)]
    pair = [*cell, *map(named, split)]
    baseline = _MODEL.eq(versus)
    alone = pl.len().over(pair) < _MODEL.n_unique().over(cell)
    compared = baseline.any().over(cell)
    label = group_label([(named(name), schema[name]) for name in split]).fill_null("null")

    def message(wrong: pl.Expr, fault: str) -> pl.Expr:
        found = label.filter(wrong & compared).unique().sort().head(_LISTED_FOLDS).str.join(", ")
        models = _MODEL.filter(compared).unique().sort().str.join(", ")
        cure = ". Score every model on the same splits, or keep only the folds that they share."
        text = pl.lit("The folds differ between the models ") + models + pl.lit(f": {fault} {list(split)} = ")
        return pl.when((wrong & compared).any()).then(text + found + pl.lit(cure))

    missing = message(alone, "not all of them have")
    if "n_missing" not in values:
        return missing
    size = pl.col("n") + pl.col("n_missing")
    return pl.coalesce(missing, message(size.n_unique().over(pair) > 1, "their numbers of rows differ in"))
