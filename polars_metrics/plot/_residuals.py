"""The truth and the error of a regression, against its prediction."""

from __future__ import annotations

import math

import altair as alt
import polars as pl

from polars_metrics._inputs import frames, options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.frames import AnyFrame, Names
from polars_metrics._inputs.weights import Weight, frequency
from polars_metrics._metrics import Metrics
from polars_metrics.plot import _intervals, _notes, _style, _text
from polars_metrics.plot._groups import Models, own_panels
from polars_metrics.plot._lines import Axis, Extra, draw, pair, per_panel

_CELLS = 30
_SIDES = {"truth": "Truth", "error": "Error (prediction \N{MINUS SIGN} truth)"}
_X, _MASS = pl.col("x"), pl.col("mass")


def residuals(
    frame: AnyFrame,
    pred: Names,
    y: IntoColumn,
    *,
    bins: int = 10,
    ci: float | None = None,
    cluster: IntoColumn | None = None,
    by: Names | None = None,
    min_n: int = 0,
    weight: Weight | None = None,
) -> alt.HConcatChart:
    """The truth, and beside it the error, against the prediction of a regression.

    The error is the prediction minus the truth, as in `bias`. A line joins the means of bins of the
    prediction. Behind it, each dot stands for the rows in one cell of a 30 by 30 grid and grows with their
    weight, so the chart is small at any number of rows. Each model in each group takes a row of the chart,
    at most 24 in all. The arguments not listed here are those of `roc`.

    Parameters
    ----------
    y
        The true value.
    bins
        The number of bins of about equal weight, at most 100.
    ci
        The confidence level of an interval for each bin's mean.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [1.0, 2.0, 4.0, 7.0], "p": [1.5, 2.0, 3.0, 5.0]})
    >>> pm.plot.residuals(df, "p", "y", bins=2)
    alt.HConcatChart(...)
    """
    bins = options.integer("bins", bins, 1, _style.MAX_BINS)
    options.level(ci, None, cluster)
    models = Models(frame, pred, y, by, weight, min_n, cluster=cluster)
    # The metric checks the inputs.
    series = models.evaluate(lambda model: {"bias": Metrics(model).bias(y, weight=weight)})
    series = series.with_columns(panel=own_panels(series), is_drawn=pl.col("bias").is_not_null())
    rows = _rows(models)
    rows = rows.filter(pl.col("place").is_in(series["is_drawn"].arg_true().to_list()))
    series = series.with_row_index("place").with_columns(series=pl.lit("Mean of a bin"), hue=0, pattern=0)

    across = Axis("Prediction", _span(rows["x"]))
    means = _means(rows, bins, ci)
    detail = ". Dots grow with the rows that they stand for. Lines join the means of bins"
    about = models.about("Truth and error against the prediction", detail + _text.with_level(ci, "intervals"))
    charts = []
    for side, title in _SIDES.items():
        ideal = pair(*across.domain) if side == "truth" else pair(0, 0)
        fields = {"y": "estimate", "lower": "lower", "upper": "upper"}
        lists = {name: pl.col(side).struct.field(field) for name, field in fields.items()}
        line = means.group_by("place").agg("x", **lists if ci else {"y": pl.col(side)})
        ends = line.select(pl.concat_list(pl.exclude("place", "x"))).to_series().explode(empty_as_null=False)
        up = Axis(title, _span(rows[side], ends, pl.select(ideal).item()))
        curves = series.join(line, on="place", how="left", maintain_order="left")
        curves = curves.join(_cloud(rows, side, across, up), on="place", how="left", maintain_order="left")
        extras = [_dots(across, up), _notes.undefined(curves, "lower right")]
        extras += [_intervals.around(curves, across, up, ci, bars=True)] if ci else []
        references = {"No error": per_panel(curves, pair(*across.domain), ideal)}
        charts.append(draw(curves, references, across, up, extras, about, markers=True, columns=1))
    return alt.HConcatChart(hconcat=charts, description=charts[0].description)


def _rows(models: Models) -> pl.DataFrame:
    """The complete rows once for each model. `place` is the position of their series in `Models.evaluate`."""
    rows, count = models.rows(), len(models.names)
    mass = math.prod((pl.col(role).cast(pl.Float64) for role in models.weights), start=pl.lit(1.0))
    rows = rows.with_columns(mass=mass, truth=pl.col("y").cast(pl.Float64)).filter(_MASS > 0)
    return pl.concat(
        rows.select(
            pl.exclude("^pred.*$", "y", "group"),
            place=pl.col("group") * count + place,
            x=pl.col(f"pred{place}").cast(pl.Float64),
        )
        for place in range(count)
    ).with_columns(error=_X - pl.col("truth"))


def _means(rows: pl.DataFrame, bins: int, ci: float | None) -> pl.DataFrame:
    """The mean prediction, truth and error in each bin. Tied predictions share a bin."""
    binned = rows.sort("x").with_columns(bin=((_MASS.cum_sum() - _MASS) / _MASS.sum()).over("place"))
    binned = binned.with_columns((pl.col("bin").min().over("place", "x") * bins + 1e-9).floor())
    weight: Weight | None = "weight" if "weight" in rows else None
    if "frequency" in rows:
        weight = frequency("frequency", weight="weight" if weight else None)
    cluster = "cluster" if "cluster" in rows else None
    means = {side: Metrics(pl.col(side)).mean(weight=weight, ci=ci, cluster=cluster) for side in _SIDES}
    return frames.collect(binned.lazy().group_by("place", "bin").agg(_centre(_X), **means).sort("bin"))


def _cloud(rows: pl.DataFrame, side: str, across: Axis, up: Axis) -> pl.DataFrame:
    """For each series, the centre and the size of the dot of each cell that holds any row."""
    spans = {"x": across.domain, side: up.domain}
    cells = [((pl.col(name) - low) / (high - low) * _CELLS).floor() for name, (low, high) in spans.items()]
    dots = rows.group_by("place", *cells).agg(_MASS.sum(), dot_x=_centre(_X), dot_y=_centre(pl.col(side)))
    size = (6 + 54 * (_MASS / _MASS.max()).sqrt()).round()
    return dots.sort("x", side).group_by("place").agg("dot_x", "dot_y", dot_size=size)


def _centre(value: pl.Expr) -> pl.Expr:
    return (value * _MASS).sum() / _MASS.sum()


def _span(*values: pl.Series) -> tuple[float, float]:
    ends = [end for each in values for end in (each.min(), each.max()) if isinstance(end, float)] or [0.0]
    margin = (max(ends) - min(ends)) / 25 or 1
    return min(ends) - margin, max(ends) + margin


def _dots(x: Axis, y: Axis) -> Extra:
    names = ["dot_x", "dot_y", "dot_size"]
    dots = alt.Chart().transform_flatten([*names])
    dots = dots.mark_circle(color=_style.GREY, opacity=0.4, size=alt.ExprRef("datum.dot_size"), aria=False)
    return Extra({name: pl.col(name) for name in names}, [dots.encode(x=x.x("dot_x"), y=y.y("dot_y"))])
