"""The Brier score and the AUC, averaged over the times of a predicted curve."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise

import polars as pl

from polars_metrics._core.binding import Table, field
from polars_metrics._core.totals import in_range, ratio
from polars_metrics._inference.censoring import Censoring
from polars_metrics._inference.curve_weights import ENDED, SURVIVED, CurveWeights
from polars_metrics._inference.estimators import Estimator, Fit, OfRows, Support, W
from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.options import Time
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.uncensored import IntoCensoring
from polars_metrics._inputs.weights import Weight
from polars_metrics._kernels import incidence
from polars_metrics._kernels.kaplan_meier import TIME, is_known
from polars_metrics._kernels.slots import per_slot
from polars_metrics._kernels.spells import Side, Spells, row_credits, totals, with_times
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.method import Family
from polars_metrics._metrics.survival.shared import (
    Convention,
    Curves,
    Predicts,
    checked_predicts,
    endpoint,
    of_survival,
    read_curves,
)

_over_time = partial(of_survival, reads="forecasts", bounds=(0, 1), shape="padded")

_CURVE, _CASE, _KNOWN, _CHANCES = map(field, ("curve", "case", "known", "chances"))


def _inputs(rows: Rows, curves: Curves, weights: CurveWeights) -> dict[str, pl.Expr]:
    return {"curve": curves.values, "case": curves.followed.case, **weights.columns(rows, curves.followed)}


def _blocks(width: int) -> list[tuple[int, int]]:
    """The times in up to 8 blocks. Arithmetic on lists copies them, so it is done on a block at a time."""
    count = min(8, 1 + width // 12)
    return list(pairwise(width * block // count for block in range(count + 1)))


def _brier(
    rows: Rows, predicts: str, cause: int | None, censoring: Censoring, times: Sequence[Time]
) -> Estimator:
    """The integrated Brier score.

    To save memory, each curve is reduced to two sums before the rows are collected. `before` is the row's
    loss at the times that it survives, and `after` is its loss at the remaining times.
    """
    curves = read_curves(rows, times, cause, probabilities=True)
    grid, followed, weights = curves.times, curves.followed, CurveWeights(censoring, curves.times)
    if grid[0] == grid[-1]:
        raise ValueError(
            f"integrated_brier: all `times` are equal in the precision of {rows.columns['time']}. "
            "Give times that are further apart, or cast that column to Float64."
        )
    # The trapezoid rule, as the share of the range that each time stands for.
    edges = [grid[0], *grid, grid[-1]]
    halves = pl.Series([(b - a) / 2 for a, b in zip(edges, edges[2:], strict=False)])
    shares, width, no_event = pl.lit(halves / halves.sum()), len(grid), float(predicts == "survival")
    inputs = _inputs(rows, curves, weights)

    def summed(outcome: pl.Expr | float, factors: pl.Expr, *, as_survivor: bool) -> pl.Expr:
        """Each row's squared errors times the factors, summed over the times it survives or the rest."""
        sums = []
        for start, end in _blocks(width):
            block = partial(_block, start=start, end=end, width=width)
            terms = (block(curves.values) - outcome).list.eval(pl.element() ** 2) * factors.list.slice(
                start, end - start
            )
            if as_survivor and censoring.modelled:
                terms /= block(inputs["chances"])
            split = inputs["survived"].clip(start, end) - start
            sums.append((terms.list.head(split) if as_survivor else terms.list.slice(split)).list.sum())
        return sum(sums[1:], sums[0])

    follow_up = {name: value for name, value in inputs.items() if name not in ("curve", "chances")}
    factors = shares * weights.of_survivors
    of_group = censoring.ordered(rows.table(time=followed.time, event=followed.event)).value(
        factors.implode()
    )
    sums = follow_up | {
        "before": summed(no_event, of_group, as_survivor=True),
        "after": summed(
            (followed.case.cast(pl.Float64) - no_event).abs(), shares.implode(), as_survivor=False
        ),
    }
    before, after = W * field("before"), ENDED * field("after")
    estimate = pl.when(~factors.has_nulls()).then(ratio((before + after).sum(), W.sum()))

    def fit(table: Table) -> Fit:
        influence = before + after - W * estimate
        if not censoring.fixed:
            errors = _CURVE.list.head(SURVIVED).list.eval((pl.element() - no_event) ** 2)
            positions = pl.int_ranges(SURVIVED, dtype=pl.UInt32).explode()
            of_times = per_slot(positions, width, (errors * W).explode()) * factors
            influence += weights.through_censoring(after, weights.from_then(of_times))
        return Fit(weights.ordered(table), estimate, influence / W.sum())

    held = sums if censoring.fixed else sums | {"curve": curves.values}
    return OfRows(held, fit, lambda: weights.ordered(rows.table(**sums)).value(estimate))


def _block(lists: pl.Expr, start: int, end: int, width: int) -> pl.Expr:
    """A list of the wrong length gives null, so that the query fails in the checks and not in arithmetic."""
    return pl.when(lists.list.len() == width).then(lists.list.slice(start, end - start))


def _auc(
    rows: Rows, predicts: str, cause: int | None, censoring: Censoring, times: Sequence[Time]
) -> Estimator:
    curves = read_curves(rows, times, cause)
    grid, weights = curves.times, CurveWeights(censoring, curves.times)
    width, inputs = len(grid), _inputs(rows, curves, weights)

    cases, survivors = Spells(width, SURVIVED, None, _CASE), Spells(width, None, SURVIVED)
    factor = weights.of_survivors.fill_null(0.0)
    of_survivors = survivors.take(W) * factor
    if censoring.modelled:
        of_survivors /= survivors.read(_CHANCES)
    alike = factor if rows.uniform and not censoring.modelled else None
    sides = {"cases": Side(cases, cases.take(ENDED)), "survivors": Side(survivors, of_survivors, alike)}
    if cause is not None or censoring.modelled:
        competing = Spells(width, SURVIVED, None, _KNOWN & ~_CASE)
        sides["competing"] = Side(competing, competing.take(ENDED))

    def prepared(table: Table) -> Table:
        # Products of weights must not overflow.
        table = weights.ordered(table.with_columns(w=W / W.max()))
        return incidence.with_curves(table, delayed=False)

    def by_time(compare: Callable[..., Table]) -> Table:
        """Inside a `prepared` table: the `auc` at each time, and its `share` of the mean, which may be 0."""
        risk = pl.lit(0.0).append(incidence.INCIDENCE).gather(TIME.search_sorted(weights.grid, "right"))
        table = compare(
            sides,
            descending=predicts == "risk",
            rise=risk - risk.shift(1, fill_value=0.0),
            exists=weights.of_survivors.is_not_null() & is_known(weights.grid),
        )
        area, rise = ratio(field("won"), field("case_total") * field("control_total")), field("rise")
        area = pl.when(rise == 0).then(0.0).when(field("exists")).then(area)
        return table.with_columns(auc=area, share=ratio(rise, rise.sum()))

    area, share = field("auc"), field("share")
    mean = pl.when(~area.has_nulls(), ~share.has_nulls()).then(in_range(area.dot(share), 0, 1))

    def fit(table: Table) -> Fit:
        """A row has influence through its pairs at each time, and through the times' Kaplan-Meier shares."""
        sums = field("case_total"), field("control_total")
        scale = pl.when(share > 0).then(share / (sums[0] * sums[1])).otherwise(0.0)
        cells = {
            name: (field(f"{name}_credit") - field(name) * (area * sums[name == "cases"])) * scale
            for name in sides
        }
        times = by_time(row_credits).select(
            where=None, estimate=mean, worth=(area - mean) / field("rise").sum(), **cells
        )
        table, read = with_times(prepared(table), times)
        first, *others = (
            side.spells.row_sums(read(name)) for name, side in sides.items() if name != "survivors"
        )
        carried = [name for name in table.columns if name not in ("curve", "chances", "times")]
        table = table.select(
            *carried,
            estimate=read("estimate").first(),
            worth=read("worth").gather(SURVIVED, null_on_oob=True).fill_null(0.0),
            of_ended=sum(others, first),
            as_survivor=survivors.row_sums(read("survivors")),
            of_survivors=weights.from_then(read("survivors").list.sum()),
        )
        influence = field("of_ended") + field("as_survivor")
        influence += incidence.influence(grid[-1], delayed=False, worth=field("worth"))
        if not censoring.fixed:
            influence += weights.through_censoring(field("of_ended"), field("of_survivors"))
        return Fit(table, field("estimate").first(), influence)

    followed = curves.followed
    is_case = followed.case & (followed.time <= grid[-1])
    is_control = (followed.time > grid[0]) | (~followed.case & (followed.event | (followed.time == grid[0])))
    return OfRows(
        inputs,
        fit,
        lambda: prepared(rows.table(**inputs)).value(by_time(totals).value(mean)),
        support=Support((is_case, is_control)),
        magnitude=1,
    )


class Integrated(Family):
    @_over_time("Integrated Brier score", best=0, reported=True)
    def integrated_brier(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        times: Iterable[Time],
        predicts: Predicts,
        cause: int | None = None,
        censoring: IntoCensoring | None = None,
        convention: Convention = "standard",
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The mean Brier score over a range of times.

        The trapezoid integral of `brier_at` over `times`, divided by the last time minus the first. From 0
        (best) to 1. Null if the score at any of the times is. A null inside a list leaves its row out.

        Parameters
        ----------
        times
            At least two strictly increasing times. The prediction is a List or Array with one probability for
            each.

        References
        ----------
        Graf E, Schmoor C, Sauerbrei W, Schumacher M (1999). Assessment and comparison of prognostic
        classification schemes for survival data. Statistics in Medicine 18, 2529-2545.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 3, 5], "e": [1, 1, 0], "p": [[0.6, 0.1], [0.8, 0.4], [0.9, 0.7]]})
        >>> metric = pl.col("p").metrics.integrated_brier("t", "e", times=[1, 4], predicts="survival")
        >>> round(df.select(metric).item(), 4)
        0.1117
        """
        predicts, grid = checked_predicts(predicts, cause), options.times(times)
        end = endpoint(time, event, None, cause, censoring, convention)
        return Recipe.with_censoring(lambda rows, fitted: _brier(rows, predicts, cause, fitted, grid), end)

    @_over_time("Integrated AUC", best=1, reported_with_times=True)
    def integrated_auc(
        self,
        time: IntoColumn,
        event: IntoColumn,
        *,
        times: Iterable[Time],
        predicts: Predicts,
        cause: int | None = None,
        censoring: IntoCensoring | None = None,
        convention: Convention = "standard",
        weight: Weight | None = None,
        ci: float | None = None,
        versus: IntoColumn | None = None,
        cluster: IntoColumn | None = None,
    ) -> Recipe:
        """The mean of the cumulative/dynamic AUC over some times.

        Each time's `auc_at` is weighted by the increase in the group's Kaplan-Meier risk (Aalen-Johansen with
        `cause`) since the previous time, or since 0 for the first. This is scikit-survival's `mean_auc`. From
        0 to 1, with chance at 0.5. A time with no event since the previous one has no weight and is left out,
        even past the end of follow-up. Null if no time remains, or if the AUC is undefined at one that does.
        A null inside a list leaves its row out. The interval allows for the estimation of the censoring
        distribution and of the risk.

        Parameters
        ----------
        times
            At least two strictly increasing times. The prediction is a List or Array with one score for each.
            Only the order of the rows' scores at each time matters.

        References
        ----------
        Lambert J, Chevret S (2016). Summary measure of discrimination in survival models based on
        cumulative/dynamic time-dependent ROC curves. Statistical Methods in Medical Research 25, 2088-2102.

        Examples
        --------
        >>> df = pl.DataFrame({"t": [1, 3, 5], "e": [1, 1, 0], "s": [[0.6, 0.1], [0.8, 0.7], [0.9, 0.4]]})
        >>> df.select(pl.col("s").metrics.integrated_auc("t", "e", times=[1, 4], predicts="survival")).item()
        0.75
        """
        predicts, grid = checked_predicts(predicts, cause), options.times(times)
        end = endpoint(time, event, None, cause, censoring, convention)
        return Recipe.with_censoring(lambda rows, fitted: _auc(rows, predicts, cause, fitted, grid), end)
