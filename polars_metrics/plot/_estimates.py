"""Read a report, or any other long table of estimates, under one set of column names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import polars as pl

from polars_metrics._inputs import frames, options
from polars_metrics._inputs.frames import AnyFrame
from polars_metrics._results import design
from polars_metrics._results.checks import checked, repeated_keys
from polars_metrics._results.columns import RESERVED, VERDICT, WHERE, is_reference, result_roles
from polars_metrics._results.group_labels import OVERALL
from polars_metrics._results.metric_names import declaration_of, title_of
from polars_metrics._results.notation import CHART, has_ratio
from polars_metrics.plot import _style, _text
from polars_metrics.plot._style import About

Show = Literal["estimate", "difference", "ratio", "delta"]

CURE = "Filter the report first."
EVERYONE = pl.col("attribute") == OVERALL
LIMITS = VERDICT[:2]

_ENDS = ("lower", "upper")
_SHOWN = {
    "estimate": ("estimate", *_ENDS),
    "mean": ("mean", "min", "max"),
    **{name: (name, f"{name}_lower", f"{name}_upper") for name in ("difference", "ratio", "delta")},
}
_POINTS = {"threshold": "threshold", "at": "time"}
_TITLES = {
    "estimate": "Estimate",
    "mean": "Mean",
    "difference": "Difference from reference",
    "ratio": "Ratio to reference",
}
_HETEROGENEITY = ("prediction_lower", "prediction_upper", "between_sd", "i_squared")
_NUMBERS = ("value", *_ENDS, *_HETEROGENEITY, "p_value", "p_adjusted")
_NEUTRAL = {"difference": (0.0, "No difference"), "delta": (0.0, "No difference"), "ratio": (1.0, "Parity")}


@dataclass(frozen=True, eq=False)
class Estimates:
    """The rows of a table that have something to show.

    Whatever the report held, `table` has these columns:

    - the texts `attribute, group, model, metric, class_label, design`;
    - the numbers `n, events, ci_level` and `_NUMBERS`;
    - the flags `is_reference` and `is_pooled`, and any reference `line` with its `line_name`;
    - the `LIMITS` and the `verdict`, if `pm.check` judged what is shown;
    - `absence`, the text to write for a null value;
    - the columns of `by` and `points`.
    """

    table: pl.DataFrame
    by: dict[str, str]
    """The user's own columns, and their names in `table`."""
    points: list[str]
    """Which of `threshold` and `at` the table has."""
    shown: str
    """The column of the report that became `value`."""
    title: str
    """The title of the value axis. It may hold the names of models."""
    are_slices: bool
    """Whether the report comes from `find_slices`."""

    @property
    def has_subgroups(self) -> bool:
        return bool(self.table.select((~EVERYONE).any()).item())

    @property
    def metric_label(self) -> pl.Expr:
        titles = {label: title_of(label) for label in self.table["metric"].unique()}
        points = (_point(name, self.table.schema[name]) for name in self.points)
        return _text.joined(pl.col("metric").replace(titles), *points)

    @property
    def levels(self) -> list[float | None]:
        """The confidence levels of the intervals. None is one that the table does not state."""
        return self.table.filter(pl.col("lower").is_not_null())["ci_level"].unique().sort().to_list()

    @property
    def level_label(self) -> pl.Expr:
        names = {level: _text.level_name(level) for level in self.levels if level}
        return pl.col("ci_level").replace_strict(names, default=None, return_dtype=pl.String)

    def about(self, detail: str, *notes: str) -> About:
        first, *others = self.table["metric"].unique(maintain_order=True).to_list() or [""]
        subject = _text.listed([title_of(first), *map(_text.in_text, others)])
        if models := list(filter(None, self.table["model"].unique(maintain_order=True))):
            subject += f" of {_text.listed(models, 4)}"
        attributes = self.table.filter(~EVERYONE)["attribute"].unique(maintain_order=True).to_list()
        if groups := [*self.by, *attributes * (not self.are_slices)]:
            subject += f", by {_text.listed(groups)}"
        subject += "" if self.shown == "estimate" else f" ({self.title})"
        designs = self.table["design"].drop_nulls().unique(maintain_order=True).to_list()
        scope = "Design" if self.table["design"].n_unique() == 1 else "Some rows"
        notes += tuple(f"{scope}: {each}" for each in designs[:8])
        return About(f"{subject}{detail}.", notes)

    def group_label(self, *, with_attribute: bool = True) -> pl.Expr:
        """The subgroup and the class, or "" for everyone."""
        group, of_class = (_text.text(pl.col(name), pl.String()) for name in ("group", "class_label"))
        is_across = pl.col("is_pooled") & pl.col("group").is_null()
        return _text.joined(
            pl.when(~EVERYONE & ~is_across).then(
                pl.col("attribute") + ": " + group if with_attribute else group
            ),
            pl.when(pl.col("class_label").is_not_null()).then("class: " + of_class),
        )


def read(report: AnyFrame, show: Show, min_n: int, limit: int) -> Estimates:
    source = frames.lazy(report)
    options.choice("show", show, "estimate", "difference", "ratio", "delta")
    min_n = options.integer("min_n", min_n, 0)
    roles = result_roles(source.collect_schema())
    labels, numbers = {*roles.labels, *roles.points}, set(roles.values)
    shown = _shown(show, numbers)
    if min_n and "n" not in numbers:
        raise ValueError("`min_n` needs a table with the column `n`. Add that column, or filter the table.")
    by = frames.private_names(roles.by)
    table = frames.collect(source.rename(by).head(limit + 1))
    _style.refuse_beyond(limit, table, "estimates", CURE)
    if numbers - RESERVED:
        # The user's float may have been meant as a key.
        checked(frames.restore_names(table.lazy(), by).collect(), repeated_keys(roles.keys))

    def text(name: str) -> pl.Expr:
        return (pl.col(name) if name in labels | numbers else pl.lit(None)).cast(pl.String)

    def number(name: str) -> pl.Expr:
        value = (pl.col(name) if name in numbers else pl.lit(None)).cast(pl.Float64)
        return pl.when(value.is_finite()).then(value)

    points = [name for name in _POINTS if name in labels]
    is_compared = shown in ("difference", "ratio") or (
        shown != "delta" and "difference_p_adjusted" in numbers
    )
    is_judged = design.checked_of(design.designs(numbers)).fill_null(shown) == shown
    table = table.with_columns(
        text("attribute").fill_null(OVERALL).alias("attribute"),
        *(text(name).fill_null("").alias(name) for name in ("model", "metric")),
        *(text(name).alias(name) for name in ("group", "class_label", "reference", "versus")),
        *(number(name).alias(name) for name in ("n", "events")),
        *(number(name if shown == "estimate" else "").alias(name) for name in _HETEROGENEITY),
        design.levels(numbers),
        design.designs(numbers),
        *(number(old).alias(new) for old, new in zip(_SHOWN[shown], ("value", *_ENDS), strict=True)),
        p_value=number(f"{shown}_p_value" if shown == "delta" else ""),
        p_adjusted=number("delta_p_adjusted" if shown == "delta" else "difference_p_adjusted"),
        **{name: pl.when(is_judged).then(number(name)) for name in LIMITS},
        verdict=pl.when(is_judged).then(text("verdict")),
        is_reference=is_reference(table.schema) & is_compared,
        is_pooled=number("n_groups").is_not_null() & (shown == "estimate"),
    ).with_columns(group=pl.when(~EVERYONE).then("group"))

    if shown in ("difference", "ratio"):
        if table.select(EVERYONE.all() & (pl.col("n").sum() > 0)).item():
            raise ValueError(f"`show={show!r}` compares subgroups, but the report has no `subgroups`.")
        table = table.filter(~EVERYONE)
    if shown == "delta":
        versus = pl.col("versus")
        table = table.filter(versus.is_not_null() | ~pl.col("model").is_in(versus.drop_nulls().implode()))
    lines = {label: _line(shown, label) for label in table["metric"].unique()}
    table = table.with_columns(
        line=pl.Series([lines[label][0] for label in table["metric"]], dtype=pl.Float64),
        line_name=pl.Series([lines[label][1] for label in table["metric"]], dtype=pl.String),
    )
    title = _TITLES.get(shown) or _delta_title(table)
    return Estimates(_blanked(table, shown, min_n), by, points, shown, title, WHERE in numbers)


def _blanked(table: pl.DataFrame, shown: str, min_n: int) -> pl.DataFrame:
    """Remove the numbers under our or the report's `min_n`, and ratios of metrics that can be negative."""
    signed = [label for label in table["metric"].unique() if shown == "ratio" and not has_ratio(label)]
    least = pl.max_horizontal(min_n, design.min_n_of(pl.col("design")))
    reason = (
        pl.when(pl.col("metric").is_in(signed))
        .then(pl.lit("not applicable"))
        .when(pl.col("n") < least)
        .then(pl.format(_text.TOO_FEW, _text.count(least)))
    )
    return table.with_columns(
        *(pl.when(reason.is_null()).then(name) for name in _NUMBERS),
        absence=pl.coalesce(reason, pl.lit(CHART.undefined)),
    )


def _shown(show: Show, numbers: set[str]) -> str:
    if show == "estimate":
        return next(name for name in ("estimate", "mean", "delta") if name in numbers)
    if show in numbers:
        return show
    if show == "delta":
        raise ValueError("`show='delta'` needs a report with `versus=`, or the result of pm.compare_folds.")
    raise ValueError(f"`show={show!r}` needs a report made with `reference=`.")


def _line(shown: str, label: str) -> tuple[float | None, str | None]:
    """The position and name of a panel's reference line, if it has one.

    For a comparison, it marks no difference. For an estimate, it marks the metric's ideal value if that lies
    inside the range, as for the calibration slope.
    """
    if shown in _NEUTRAL:
        return _NEUTRAL[shown]
    metric = declaration_of(label)
    if metric and metric.best is not None and metric.bounds[0] < metric.best < metric.bounds[1]:
        return metric.best, "Ideal"
    return None, None


def _delta_title(table: pl.DataFrame) -> str:
    def lone(name: str, otherwise: str) -> str:
        names = table[name].drop_nulls().unique()
        return (len(names) == 1 and names[0]) or otherwise

    return f"{lone('model', 'Model')} minus {lone('versus', 'baseline')}"


def _point(name: str, dtype: pl.DataType) -> pl.Expr:
    point = pl.col(name).round_sig_figs(12) if dtype.is_float() else pl.col(name)
    value = _text.text(point, dtype).str.strip_suffix(".0")
    return pl.when(pl.col(name).is_not_null()).then(f"{_POINTS[name]} " + value)


def identify(table: pl.DataFrame, keys: list[str], label: pl.Expr, limit: int, what: str) -> pl.Series:
    """A label for each row. Rows whose keys differ never share a label."""
    first = table.select(*keys, label=label).unique(keys, keep="first", maintain_order=True)
    _style.refuse_beyond(limit, first, what, CURE)
    first = first.with_columns(label=pl.Series(_text.distinct(first["label"]), dtype=pl.String))
    return table.select(keys).join(first, on=keys, nulls_equal=True, maintain_order="left")["label"]
