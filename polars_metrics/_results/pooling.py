"""Combine a report's independent groups: centres by random effects, and imputations by Rubin's rules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Literal

import polars as pl

from polars_metrics._core.totals import FLOAT_NOISE
from polars_metrics._inputs import frames, options
from polars_metrics._inputs.frames import Names
from polars_metrics._kernels import student
from polars_metrics._results import design, reml
from polars_metrics._results.checks import checked, other_keys, repeated_keys
from polars_metrics._results.columns import DESIGN, HETEROGENEITY, POOLED, report_roles
from polars_metrics._results.group_labels import OVERALL
from polars_metrics._results.metric_names import declaration_of
from polars_metrics._results.order import by_cell

Scale = Literal["logit", "log", "identity"]

_CELL, _SCALE, _Y, _V, _W, _N = map(pl.col, ("cell", "scale", "y", "v", "w", "n"))
_METRIC = pl.col("metric").cast(pl.String)


def pool(
    report: pl.DataFrame | pl.LazyFrame,
    *,
    across: Names,
    method: Literal["random", "rubin"] = "random",
    scale: Scale | None = None,
    ci: float = 0.95,
) -> pl.DataFrame:
    """Combine a report's estimates across centres or studies, or across multiple imputations.

    Gives the report's other keys, then `n, n_groups, n_undefined, estimate, lower, upper`. A group with no
    positive standard error on the pooling scale is counted in `n_undefined`. Folds are not independent: for
    them, use `summarize` and `compare_folds`.

    It warns if a label names no metric and `scale` is not given, if every cell has only one group, and if a
    Hartung-Knapp interval is narrower than the fixed-effect interval.

    Parameters
    ----------
    report
        Any report that was made with `ci`, eager or lazy. A column that you added acts like a `by` column.
    across
        The columns whose groups are combined.
    method
        `"random"`, for centres, is REML with the Hartung-Knapp interval. It leaves out the undefined groups,
        and adds `between_sd`, on the pooling scale, and `prediction_lower, prediction_upper` for a new
        centre, which need three groups. **It is null for metrics at a threshold**, where it is badly biased:
        take the report without `by`, with the centre as its `cluster`.
        `"rubin"`, for imputations, is Rubin's rules. Its `n` is that of one imputation, and it is null if any
        is undefined.
    scale
        By default `"logit"` for metrics from 0 to 1, `"log"` for others that cannot be negative, and
        `"identity"` for the rest and for labels of your own.
    ci
        The confidence level.

    Examples
    --------
    >>> errors = [1.0, 2.0, 3.0, 2.0, 3.0, 4.0, 4.0, 5.0, 6.0]
    >>> df = pl.DataFrame({"centre": list("aaabbbccc"), "y": 0.0, "p": errors})
    >>> report = pm.regression_report(df, "p", "y", by="centre", metrics="mae", ci=0.95)
    >>> pm.pool(report, across="centre").select("n", "n_groups", "estimate", "lower", "upper")
    shape: (1, 5)
    ┌─────┬──────────┬──────────┬──────────┬───────────┐
    │ n   ┆ n_groups ┆ estimate ┆ lower    ┆ upper     │
    │ --- ┆ ---      ┆ ---      ┆ ---      ┆ ---       │
    │ i64 ┆ i64      ┆ f64      ┆ f64      ┆ f64       │
    ╞═════╪══════════╪══════════╪══════════╪═══════════╡
    │ 9   ┆ 3        ┆ 3.26205  ┆ 1.050777 ┆ 10.126762 │
    └─────┴──────────┴──────────┴──────────┴───────────┘
    """
    random = options.choice("method", method, "random", "rubin") == "random"
    options.choice("scale", scale, None, "logit", "log", "identity")
    level = options.fraction("ci", ci)
    table = frames.collect(frames.lazy(report))
    roles = report_roles(table.lazy())
    keys, values = roles.keys, roles.values
    outputs = (*POOLED, *HETEROGENEITY * random)
    kept = frames.private_names(other_keys(keys, across, ["metric"]))
    if "se" not in values:
        raise ValueError(
            f"The report has no standard errors, only {values}. "
            "Make it with ci=0.95, or use pm.summarize for the plain mean and spread."
        )
    checked(table, repeated_keys(keys))
    if scale is None and (unknown := sorted(label for label in _labels(table) if not declaration_of(label))):
        frames.warn(
            f"pool: the labels {unknown} name no metric, so their range is unknown and they are pooled as "
            "they are. Give `scale`: 'logit' for a metric from 0 to 1, 'log' for one that cannot be "
            "negative, or else 'identity'.",
        )

    groups = frames.private_names((name for name in keys if name not in kept), "_across")
    # Sorted rows are always summed in the same order, so the result repeats to the last digit.
    table = by_cell(table.lazy(), roles, kept).collect()
    rows = table.select(
        *(table[name].alias(key) for name, key in (kept | groups).items()),
        *_transformed(table, scale),
        _N.cast(pl.Int64),
        design.designs(values),
        at_threshold=_at_threshold(table, roles.points),
    )
    rows = rows.with_columns(cell=pl.struct(kept.values()).rle_id())
    size = pl.len().over(_CELL)
    if not random:
        # A subgroup that is empty in an imputation has no row for it, but must count as undefined there.
        alike = [key for name, key in kept.items() if name not in ("attribute", "group")]
        size = pl.struct(groups.values()).n_unique().over(alike)
    cells = (
        rows.with_columns(n_groups=size.cast(pl.Int64))
        .group_by(_CELL, maintain_order=True)
        .agg(
            pl.col(*kept.values(), "scale", "at_threshold", "n_groups").first(),
            design.combined(pl.col(DESIGN)),
            n=_N.filter(_V.is_not_null()).sum() if random else _N.sort().get((pl.len() - 1) // 2),
            n_undefined=pl.col("n_groups").first() - _V.count(),
        )
    )
    if cells["n_groups"].max() == 1:
        frames.warn(
            f"pool: nothing is combined, because every cell has one group. Cells are told apart by "
            f"{list(kept)}. Drop any column that you added and that differs between the groups, or name it "
            "in `across`.",
        )
    used = rows.drop_nulls("v").select(_CELL, _Y, _V)
    fitted = _random_effects(used, level) if random else _rubin(used, level)
    defined = ~pl.col("at_threshold") if random else pl.col("n_undefined") == 0
    cells = cells.join(fitted, on="cell", how="left", maintain_order="left")
    if random:
        _warn_if_narrow(cells.filter(defined), kept, level)
    result = cells.with_columns(ci_level=level).select(
        *kept.values(),
        *POOLED[:5],
        *(pl.when(defined).then(name if name == "between_sd" else _restored(name)) for name in outputs[5:]),
    )
    return result.rename({key: name for name, key in kept.items()})


def _natural_scale(label: str) -> Scale:
    declaration = declaration_of(label)
    if declaration is None or declaration.bounds[0] < 0:
        return "identity"
    return "logit" if declaration.bounds == (0, 1) else "log"


def _labels(table: pl.DataFrame) -> Sequence[str]:
    return table.select(_METRIC.drop_nulls().unique()).to_series().to_list()


def _at_threshold(table: pl.DataFrame, points: Sequence[str]) -> pl.Expr:
    """Whether a row's metric takes a threshold. For a user's own label, the `threshold` column decides."""
    found = {label: declaration_of(label) for label in _labels(table)}
    known = {
        label: "threshold" in declaration.arguments for label, declaration in found.items() if declaration
    }
    by_row = pl.col("threshold").is_not_null() if "threshold" in points else False
    return _METRIC.replace_strict(known, default=None, return_dtype=pl.Boolean).fill_null(by_row)


def _transformed(table: pl.DataFrame, scale: Scale | None) -> pl.DataFrame:
    """Each row's `scale`, with the estimate `y` and its variance `v` on it. An unusable `v` is null."""
    scales = {label: _natural_scale(label) for label in _labels(table)}
    natural = _METRIC.replace_strict(scales, default="identity", return_dtype=pl.String)
    x, se = pl.col("estimate").cast(pl.Float64), pl.col("se").cast(pl.Float64)
    y = _on_scale(logit=(x / (1 - x)).log(), log=x.log(), identity=x)
    v = (se / _on_scale(logit=x * (1 - x), log=x, identity=pl.lit(1.0))) ** 2
    return table.select(x, se, scale=pl.lit(scale) if scale else natural).select(
        _SCALE, y=y, v=pl.when(y.is_finite(), se > 0, v.is_finite(), v > 0).then(v)
    )


def _restored(name: str) -> pl.Expr:
    y = pl.col(name)
    return _on_scale(logit=1 / (1 + (-y).exp()), log=y.exp(), identity=y).alias(name)


def _on_scale(logit: pl.Expr, log: pl.Expr, identity: pl.Expr) -> pl.Expr:
    return pl.when(_SCALE == "logit").then(logit).when(_SCALE == "log").then(log).otherwise(identity)


def _ends(variance: pl.Expr, df: pl.Expr, level: float, prefix: str = "") -> list[pl.Expr]:
    margin = pl.when(variance > 0).then(student.quantile(level, df) * variance.sqrt())
    estimate = pl.col("estimate")
    return [(estimate - margin).alias(f"{prefix}lower"), (estimate + margin).alias(f"{prefix}upper")]


def _rubin(rows: pl.DataFrame, level: float) -> pl.DataFrame:
    k, within, between = pl.col("k"), pl.col("within"), pl.col("between")
    cells = rows.group_by(_CELL).agg(
        estimate=_Y.mean(),
        k=pl.len().cast(pl.Float64),
        within=_V.mean(),
        between=(1 + 1 / pl.len()) * _Y.var(),
    )
    return cells.with_columns(_ends(within + between, (k - 1) * (1 + within / between) ** 2, level))


def _random_effects(rows: pl.DataFrame, level: float) -> pl.DataFrame:
    k, variance, between = pl.col("k"), pl.col("variance"), pl.col("between")
    scatter = (_W * (_Y - reml.MEAN) ** 2).sum() / _W.sum() / (pl.len() - 1)
    # Equal estimates differ from their weighted mean by rounding. That must not count as a spread.
    varied = _Y.max() - _Y.min() > FLOAT_NOISE * _Y.abs().max()
    cells = (
        rows.with_columns(between=reml.between_variance(rows))
        .with_columns(w=1 / (_V + between))
        .group_by(_CELL)
        .agg(
            between.first(),
            estimate=reml.MEAN,
            k=pl.len().cast(pl.Float64),
            fixed_variance=1 / (1 / _V).sum(),
            variance=pl.when(varied).then(scatter).otherwise(0.0),
        )
    )
    return cells.with_columns(
        *_ends(variance, k - 1, level),
        *_ends(variance + between, k - 2, level, "prediction_"),
        between_sd=pl.when(k > 1).then(between.sqrt()),
    )


def _warn_if_narrow(cells: pl.DataFrame, keys: Mapping[str, str], level: float) -> None:
    """Hartung and Knapp's interval comes from the scatter of the estimates, which can be small by chance."""
    margin = -NormalDist().inv_cdf((1 - level) / 2) * pl.col("fixed_variance").sqrt()
    narrow = cells.filter(pl.col("upper") - pl.col("estimate") < margin)
    if narrow.is_empty():
        return
    first = narrow.row(0, named=True)
    example = {name: first[key] for name, key in keys.items() if first[key] not in (None, OVERALL)}
    frames.warn(
        f"pool: the Hartung-Knapp interval is narrower than the fixed-effect interval in {narrow.height} of "
        f"{cells.height} cells, such as {example}. The groups agree more closely than their standard errors "
        "would suggest, so that interval is too narrow. Report the wider interval of the overall row of a "
        "report without these groups in `by`.",
    )
