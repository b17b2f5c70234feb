"""Combine a report's independent groups: centres by random effects, and imputations by Rubin's rules."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, get_args

import polars as pl

from polars_metrics._core.declarations import Declaration
from polars_metrics._core.sizes import kish
from polars_metrics._inputs import frames, options
from polars_metrics._inputs.frames import Names
from polars_metrics._kernels import student
from polars_metrics._results import design, reml
from polars_metrics._results.checks import checked, other_keys, repeated_keys
from polars_metrics._results.columns import DESIGN, HETEROGENEITY, POOLED, report_roles, sizes
from polars_metrics._results.group_labels import OVERALL
from polars_metrics._results.metric_names import declaration_of
from polars_metrics._results.order import by_cell

Scale = Literal["logit", "log", "identity"]

_CELL, _SCALE, _Y, _V, _W, _N = map(pl.col, ("cell", "scale", "y", "v", "w", "n"))
_ON_SCALE = "pooled on the {} scale"
_METRIC = pl.col("metric").cast(pl.String)
# Up to this many groups, the interval is wide enough for the bias of groups of any size.
_FEW_GROUPS = 5


def pool(
    report: frames.AnyFrame,
    *,
    across: Names,
    method: Literal["random", "rubin"] = "random",
    scale: Scale | None = None,
    ci: float = 0.95,
) -> pl.DataFrame:
    """Combine a report's estimates across centres or studies, or across multiple imputations.

    Gives the report's other keys, then `n, n_groups, n_undefined, estimate, lower, upper`. A group with no
    positive standard error on the pooling scale is counted in `n_undefined`, and `design` states the share of
    any rows that were left out. Folds are not independent: for them, use `summarize` and `compare_folds`.

    Parameters
    ----------
    report
        Any report that was made with `ci`, eager or lazy. A column that you added acts like a `by` column.
    across
        The columns whose groups are combined.
    method
        `"random"`, for centres, is REML with a widened Hartung-Knapp interval. It leaves out the undefined
        groups, and adds `between_sd`, on the pooling scale, `prediction_lower, prediction_upper` for a new
        centre, which need three groups, and `i_squared`. It is null for metrics at a threshold, and refuses
        many small centres. For both, make the report with the centre as `cluster`, not as `by`.
        `"rubin"`, for imputations, is Rubin's rules. Its `n` is that of one imputation, and it is null if any
        is undefined.
    scale
        By default `"logit"` for metrics from 0 to 1, `"log"` for others that cannot be negative, and
        `"identity"` for the rest. A label of your own needs it, and so does a Brier score above 1.
    ci
        The confidence level.

    Examples
    --------
    >>> errors = [1.0, 2.0, 3.0, 2.0, 3.0, 4.0, 4.0, 5.0, 6.0]
    >>> df = pl.DataFrame({"centre": list("aaabbbccc"), "y": 0.0, "p": errors})
    >>> report = pm.regression_report(df, "p", "y", by="centre", metrics="mae", ci=0.95)
    >>> pooled = pm.pool(report, across="centre")
    >>> pooled.select("n", "n_groups", pl.col("estimate", "lower", "upper", "i_squared").round(2)).rows()
    [(9, 3, 3.26, 1.02, 10.15, 0.83)]
    """
    random = options.choice("method", method, "random", "rubin") == "random"
    options.choice("scale", scale, None, "logit", "log", "identity")
    level = options.fraction("ci", ci)
    table = frames.collect(frames.lazy(report))
    roles = report_roles(table.lazy())
    keys, values = roles.keys, roles.values
    outputs = (*POOLED, *HETEROGENEITY * random)
    kept = frames.private_names(other_keys(roles, across, ["metric"]))
    if "se" not in values:
        raise ValueError(
            f"The report has no standard errors, only {values}. "
            "Make it with ci=0.95, or use pm.summarize for the plain mean and spread."
        )
    checked(table, repeated_keys(keys))

    groups = frames.private_names((name for name in keys if name not in kept), "_across")
    # Sorted rows are always summed in the same order, so the result repeats to the last digit.
    table = by_cell(table.lazy(), roles, kept).collect()
    at_threshold = _declared(table, lambda known: "threshold" in known.arguments, pl.Boolean).fill_null(
        pl.col("threshold").is_not_null() if "threshold" in roles.points else False
    )
    pooled = table.select(pooled=~(at_threshold & random)).to_series()
    rows = table.select(
        *(table[name].alias(key) for name, key in (kept | groups).items()),
        *_transformed(table, scale, pooled),
        *sizes(values),
        design.designs(values),
        pooled,
        size=_size(table, values),
        # The standard error of a fitted coefficient or of a bias depends little on its estimate.
        skewed=_declared(
            table, lambda known: known.bounds != (-math.inf, math.inf) or known.best is None, pl.Boolean
        ).fill_null(True),
    )
    rows = rows.with_columns(cell=pl.struct(kept.values()).rle_id())
    size = pl.len().over(_CELL)
    if not random:
        # A subgroup that is empty in an imputation has no row for it, but must count as undefined there.
        alike = [key for name, key in kept.items() if name not in ("attribute", "group")]
        size = pl.struct(groups.values()).n_unique().over(alike)
    left_out = pl.when(_V.count() > 0).then(1 - _N.filter(_V.is_not_null()).sum() / pl.sum("rows"))
    cells = (
        rows.with_columns(n_groups=size.cast(pl.Int64))
        .group_by(_CELL, maintain_order=True)
        .agg(
            pl.col(*kept.values(), "scale", "pooled", "n_groups").first(),
            pl.col("size").median(),
            design.with_left_out(design.combined(pl.col(DESIGN)), left_out),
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
    if random:
        _refuse_small_groups(cells.filter("pooled"), kept)
    fitted = (_random_effects if random else _rubin)(rows.drop_nulls("v"), level)
    defined = pl.col("pooled") if random else pl.col("n_undefined") == 0
    cells = cells.join(fitted, on="cell", how="left", maintain_order="left")
    if scale is not None:
        stated = pl.concat_str(pl.lit(_ON_SCALE.format(scale)), DESIGN, separator="; ", ignore_nulls=True)
        cells = cells.with_columns(stated.alias(DESIGN))
    result = cells.with_columns(ci_level=level).select(
        *kept.values(),
        *POOLED[:5],
        *(pl.when(defined).then(_restored(name)) for name in outputs[5:]),
    )
    return result.rename({key: name for name, key in kept.items()})


def _declared(
    table: pl.DataFrame, fact: Callable[[Declaration], object], dtype: type[pl.DataType]
) -> pl.Expr:
    """A fact about each row's metric. It is null for a label of the user's own."""
    labels = table.select(_METRIC.drop_nulls().unique()).to_series()
    facts = {label: fact(known) for label in labels if (known := declaration_of(label))}
    return _METRIC.replace_strict(facts, default=None, return_dtype=dtype)


def scale_of(label: str, stated: str | None) -> Scale | None:
    """The scale of a pooled row, and so of its `between_sd`: the one in its design, or else its metric's."""
    given: list[Scale] = [
        each for each in get_args(Scale) if (stated or "").startswith(_ON_SCALE.format(each))
    ]
    declaration = declaration_of(label)
    return given[0] if given else _natural_scale(declaration) if declaration else None


def _natural_scale(declaration: Declaration) -> Scale:
    return "identity" if declaration.bounds[0] < 0 else "logit" if declaration.bounds == (0, 1) else "log"


def _transformed(table: pl.DataFrame, scale: Scale | None, pooled: pl.Series) -> pl.DataFrame:
    """Each row's `scale`, with the estimate `y` and its variance `v` on it. An unusable `v` is null.

    To second order, the transformation lowers the expectation of `y` by `shortfall`.
    """
    x, se = pl.col("estimate").cast(pl.Float64).fill_nan(None), pl.col("se").cast(pl.Float64)
    chosen = pl.lit(scale) if scale else _declared(table, _natural_scale, pl.String)
    rows = table.select(_METRIC, chosen.alias("scale"), x, se)
    outside = _on_scale(logit=~x.is_between(0, 1), log=x < 0, identity=_SCALE.is_null())
    for label, used, value, _ in rows.filter(pooled, outside).head(1).rows():
        fault = f"an estimate of {value:g}, which the {used} scale cannot take" if used else "no known range"
        raise ValueError(
            f"pool: the metric {label!r} has {fault}. Pool its rows with a `scale`: 'logit' for a metric "
            "from 0 to 1, 'log' for one that cannot be negative, or else 'identity'."
        )
    y = _on_scale(logit=(x / (1 - x)).log(), log=x.log(), identity=x)
    v = (se / _on_scale(logit=x * (1 - x), log=x, identity=pl.lit(1.0))) ** 2
    return rows.select(
        _SCALE,
        y=y,
        v=pl.when(y.is_finite(), se > 0, v.is_finite(), v > 0).then(v),
        shortfall=v / 2 * _on_scale(logit=1 - 2 * x, log=pl.lit(1.0), identity=pl.lit(0.0)),
    )


def _size(table: pl.DataFrame, values: Sequence[str]) -> pl.Expr:
    """What a group's precision rests on: its events or its rarer outcome, or else its rows."""
    if "events" not in values:
        return _N
    events = pl.col("events").cast(pl.Float64)
    binary = _declared(table, lambda known: known.task == "classification", pl.Boolean)
    return pl.when(binary & (2 * events > _N)).then(_N - events).otherwise(events).fill_null(_N)


def _refuse_small_groups(cells: pl.DataFrame, keys: Mapping[str, str]) -> None:
    """A group's estimate has a bias of the order of 1 / size, which averaging does not shrink."""
    many = pl.col("n_groups") > (pl.col("size") / 2).clip(lower_bound=_FEW_GROUPS)
    for cell in cells.filter(many, pl.col("n_undefined") < pl.col("n_groups")).head(1).rows(named=True):
        labels = {name: cell[key] for name, key in keys.items() if cell[key] not in (None, OVERALL)}
        raise ValueError(
            f"pool: {labels} has {cell['n_groups']:,} groups with a median of only {cell['size']:g} events "
            "or rows, and the average of so many small groups is biased. Make the report with the groups as "
            "`cluster=` in place of `by=`, or filter such rows out of it."
        )


def _restored(name: str) -> pl.Expr:
    y = pl.col(name)
    if name in ("between_sd", "i_squared"):
        return y
    return _on_scale(logit=1 / (1 + (-y).exp()), log=y.exp(), identity=y).alias(name)


def _on_scale(logit: pl.Expr, log: pl.Expr, identity: pl.Expr) -> pl.Expr:
    return pl.when(_SCALE == "logit").then(logit).when(_SCALE == "log").then(log).otherwise(identity)


def _rubin(rows: pl.DataFrame, level: float) -> pl.DataFrame:
    estimate, k, within, between = map(pl.col, ("estimate", "k", "within", "between"))
    cells = rows.group_by(_CELL).agg(
        estimate=_Y.mean(),
        k=pl.len().cast(pl.Float64),
        within=_V.mean(),
        between=(1 + 1 / pl.len()) * _Y.var(),
    )
    margin = student.quantile(level, (k - 1) * (1 + within / between) ** 2) * (within + between).sqrt()
    return cells.with_columns(lower=estimate - margin, upper=estimate + margin)


def _random_effects(rows: pl.DataFrame, level: float) -> pl.DataFrame:
    """The inverse-variance average, with its intervals.

    Where a group's variance depends on its estimate, so does its weight, and the average is biased. Weights
    that follow the groups' rows alone give a `plain` average without that bias. The limits surround both.
    """
    k, between, variance = map(pl.col, ("k", "between", "variance"))
    by_rows, precision = 1 / ((_V * _N).mean() / _N + between), 1 / _V
    plain = by_rows.dot(_Y + pl.col("shortfall")) / by_rows.sum()
    cells = (
        rows.with_columns(between=reml.between_variance(rows))
        .with_columns(w=1 / (_V + between))
        .group_by(_CELL)
        .agg(
            between.first(),
            estimate=reml.MEAN,
            plain=pl.when(pl.col("skewed").first()).then(plain),
            k=pl.len().cast(pl.Float64),
            effective=kish(_W.sum(), _W.dot(_W)).clip(lower_bound=1),
            # Hartung and Knapp's factor can be near 0 by chance, so it counts as at least 1.
            variance=(_W.dot((_Y - reml.MEAN) ** 2) / (pl.len() - 1)).clip(lower_bound=1) / _W.sum(),
            between_se=(2 / _W.dot(_W)).sqrt(),
            typical=(pl.len() - 1) * precision.sum() / precision.dot(precision.sum() - precision),
        )
    )
    margin = student.quantile(level, (k - 1).clip(upper_bound="effective")) * variance.sqrt()
    # The between-group variance is often estimated as 0, so it counts as at least twice its standard error.
    spread = (between.clip(lower_bound=2 * pl.col("between_se")) + variance).sqrt()
    reach = (student.quantile(level, k - 2) * spread).clip(lower_bound=margin)
    low, high = pl.min_horizontal("estimate", "plain"), pl.max_horizontal("estimate", "plain")
    return cells.with_columns(
        lower=low - margin,
        upper=high + margin,
        prediction_lower=low - reach,
        prediction_upper=high + reach,
        between_sd=pl.when(k > 1).then(between.sqrt()),
        i_squared=pl.when(k > 1).then(between / (between + pl.col("typical"))),
    )
