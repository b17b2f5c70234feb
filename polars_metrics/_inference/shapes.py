"""From an estimate and its standard error to an interval, or to a test.

A *unit* is a cluster, or else a row. A standard error that rests on few units, or on a few large influences,
is itself uncertain. The rules here allow for that, and agree with the classical ones in large samples.
docs/uncertainty.md states them.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from polars_metrics._core.binding import Table, record, within
from polars_metrics._core.declarations import Shape
from polars_metrics._core.totals import FLOAT_NOISE
from polars_metrics._kernels import student, wilson

_ESTIMATE, _SE, _M, _SIZE, _UNITS, _BINARY = map(pl.field, ("estimate", "se", "m", "size", "units", "binary"))
# Values that the steps add. `spread` is the standard error that a test uses, and `c` the critical value.
_DF, _SPREAD, _MARGIN, _FACTOR, _N, _D = map(pl.field, ("df", "spread", "margin", "factor", "n", "d"))

Ends = tuple[pl.Expr, pl.Expr]
Step = dict[str, pl.Expr]


@dataclass(frozen=True, eq=False)
class Summary:
    """What limits are made from, as aggregates of a table.

    Every summary has the `values`:

    - `estimate` and `se`.
    - `magnitude`, the size of the numbers behind the estimate. An `se` below their rounding error becomes 0.

    A classical method stops there, or for a proportion adds its `size`. Any other has:

    - `m`, the number of units, and `squares`, the sum of their squared influences.
    - `size`, Kish's effective number of rows in the scarcest class.
    - `units`, the effective number of units: see `effective_units`.
    - `skew` and `tails`, if the rule has those `powers`: the sums of the third and fourth powers of the
      influences, once their squares add up to 1. A few digits are enough.
    - `scarce`, for a clustered rate: Kish's effective number of clusters in its denominator.
    - `scale`, if the rule `is_relative`: the mean size of the two estimates.
    - `df`, `binary` and `unseen`, if the estimator states them.
    """

    table: Table
    values: Mapping[str, pl.Expr]

    def as_struct(self) -> pl.Expr:
        return self.table.value(record(self.values))


def effective_units(of_all: pl.Expr, of_classes: list[pl.Expr]) -> pl.Expr:
    """From Kish's size of the units, and of their weights within each class."""
    return (pl.min_horizontal(of_all, *(size + 1 for size in of_classes)) if of_classes else of_all).clip(2)


@dataclass(frozen=True)
class Rule:
    """How a summary becomes limits. `Estimator` explains the fields that it shares."""

    level: float
    shape: Shape
    bounds: tuple[float, float]
    paired: bool = False
    clustered: bool = False
    classical: bool = False
    """Whether to take the standard error at face value: on the normal, or on t with the clusters less 1."""
    unweighted: bool = False
    step: float = 0
    root: bool = False
    rescaled: tuple[float, float] | None = None

    @property
    def is_wilson(self) -> bool:
        """Whether Wilson's formula or a pseudo-disagreement guards the limits, in place of the `tails`."""
        return self.shape in ("wilson", "padded") and (self.step > 0 or not self.paired)

    @property
    def is_relative(self) -> bool:
        """Whether one row moves the metric in proportion to its value, as it does a likelihood ratio."""
        return self.paired and self.step > 0 and math.isinf(self.bounds[1])

    @property
    def powers(self) -> tuple[int, ...]:
        """The powers of the influences that it needs, above the second."""
        if self.classical or self.is_wilson:
            return ()
        one_bound = self.shape == "transformed" and any(map(math.isinf, self.bounds))
        return (3, 4) if one_bound and not (self.paired or self.step) else (4,)


def result(summary: Summary, rule: Rule, **more: pl.Expr) -> pl.Expr:
    """A Struct `estimate, se, lower, upper`, with a `p_value` if it is paired.

    `more` adds fields. They may read the summary's values, and any degrees of freedom `df`, with `pl.field`.
    """
    steps, fields = _plan(rule, frozenset(summary.values), with_df=rule.paired or bool(more))
    # The steps are nested, since each one on the table itself would have Polars plan the whole fit again.
    return summary.table.value(within(steps.struct.eval(**fields, **more), **summary.values))


@lru_cache(maxsize=256)
def _plan(rule: Rule, given: frozenset[str], with_df: bool) -> tuple[pl.Expr, Step]:
    """Two steps that add named values to a summary, and the fields of the result.

    On small data, each further step would cost as much to plan as thirty operations.
    """
    # The `se` is null unless it is finite and has an estimate, and it is 0 if it is only rounding error.
    is_real = _SE > FLOAT_NOISE * pl.field("magnitude")
    first: Step = {"se": pl.when(_ESTIMATE.is_not_null(), _SE.is_finite()).then(_SE * is_real)}
    is_plain, df, spread = rule.classical or "squares" not in given, None, _SE
    if not is_plain:
        df = _degrees(rule, given)
    elif rule.clustered:
        df = _M - 1
    if not is_plain and (rule.shape != "wilson" or rule.paired or rule.clustered):
        # The small-sample factor of the effective units, if that is the larger. The maximum skips 0 / 0.
        first["wider"] = pl.max_horizontal(1.0, (pl.field("squares") / (1 - 1 / _UNITS)).sqrt() / _SE)
        spread = _SE * pl.field("wider")
    c = wilson.normal_quantile(rule.level) if df is None else pl.field("c")
    first |= {} if df is None else {"c": student.quantile(rule.level, df)}
    first |= {"df": df} if df is not None and with_df else {}

    second, (lower, upper) = (_paired if rule.paired else _single)(rule, given, spread, c)
    fields = {"estimate": _ESTIMATE, "se": _SE, "lower": lower, "upper": upper}
    if rule.rescaled is not None:
        factor, shift = rule.rescaled
        moved = {name: shift * (name != "se" and not rule.paired) for name in fields}
        fields = {name: value * factor + moved[name] for name, value in fields.items()}
    if rule.paired:
        t = _ESTIMATE / _SPREAD
        fields["p_value"] = (t.abs() / math.sqrt(2)).erfc() if df is None else student.p_value(t, _DF)
    steps = pl.element().struct.with_fields(**first)
    return steps.struct.with_fields(**second) if second else steps, fields


def _degrees(rule: Rule, given: frozenset[str]) -> pl.Expr | None:
    """The degrees of freedom of Student's t, or None for the normal."""
    of_wilson = _UNITS - 1 if rule.clustered else None
    if rule.is_wilson and "df" in given:
        return (_DF if of_wilson is None else pl.min_horizontal(_DF, of_wilson)).clip(1)
    if rule.is_wilson:
        return of_wilson
    # Satterthwaite's match to the variance of the sum of squares. The minimum skips the NaN of 0 / 0.
    df = pl.min_horizontal(_UNITS - 1, 2 / (pl.field("tails") - 1 / _M).clip(0, 1))
    if "binary" in given:
        return pl.when(_BINARY).then(math.inf if of_wilson is None else of_wilson).otherwise(df)
    return df


def _with_disagreements(spread: pl.Expr, step: pl.Expr | float) -> pl.Expr:
    """After Bonett and Price: the standard error with one more row that moves the estimate each way."""
    return (spread**2 + 2 * (step / _SIZE) ** 2).sqrt()


def _paired(rule: Rule, given: frozenset[str], spread: pl.Expr, c: pl.Expr | float) -> tuple[Step, Ends]:
    """Symmetric limits, and the `spread` that the p-value shares with them."""
    step = pl.lit(float(rule.step))
    if "binary" in given:
        step = _BINARY.cast(pl.Float64)
    elif rule.is_relative:
        step = pl.max_horizontal(step, pl.field("scale"))
    if (rule.step or "binary" in given) and not rule.classical:
        spread = _with_disagreements(spread, step)
    if not rule.step or rule.classical:
        spread = pl.when(spread > 0).then(spread)
    return {"spread": spread}, (_ESTIMATE - c * _SPREAD, _ESTIMATE + c * _SPREAD)


def _single(rule: Rule, given: frozenset[str], spread: pl.Expr, c: pl.Expr | float) -> tuple[Step, Ends]:
    low, high = rule.bounds
    if rule.shape == "padded":
        padding, ends = _padded(spread, c, low, high)
        return padding, _near_an_end(ends, rule.level) if "df" in given else ends
    if rule.shape == "wilson" and "squares" not in given:
        return {}, wilson.limits(_ESTIMATE, _SIZE, c)
    if rule.shape == "wilson":
        return {"n": _trials(rule, spread)}, wilson.limits(_ESTIMATE, _N, c)
    # A cell that happens to be empty adds nothing to the variance, so decisions allow for one more row.
    margin = c * _with_disagreements(spread, rule.step) if rule.step else pl.when(_SE > 0).then(c * spread)
    step: Step = {"margin": margin}
    if rule.shape == "normal":
        ends = _clipped((_ESTIMATE - _MARGIN, _ESTIMATE + _MARGIN), low, high)
    elif math.isinf(low) or math.isinf(high):
        step, ends = _from_one_bound(rule, margin)
        ends = _in_place(rule, _reaching(rule, *ends) if "unseen" in given else ends)
    else:
        step, ends = _logit(margin, low, high)
    if "binary" in given:
        step["n"] = _SIZE if rule.unweighted and not rule.clustered else _trials(rule, spread)
        of_flags = _clipped(wilson.limits(_ESTIMATE, _N, c), low, high)
        lower, upper = (pl.when(_BINARY).then(a).otherwise(b) for a, b in zip(of_flags, ends, strict=True))
        ends = lower, upper
    return step, ends


def _clipped(ends: Ends, low: float, high: float) -> Ends:
    lower = ends[0] if math.isinf(low) else ends[0].clip(low)
    return lower, ends[1] if math.isinf(high) else ends[1].clip(None, high)


def _padded(spread: pl.Expr, c: pl.Expr | float, low: float, high: float) -> tuple[Step, Ends]:
    """Wilson's limits on the number of trials that would give this variance.

    A quarter of a trial's variance is added to each side of that ratio, so an estimate on a bound gets the
    `size`.
    """
    share, (lower, upper) = _ESTIMATE, wilson.limits(pl.field("share"), _N, c)
    if (low, high) != (0, 1):
        share, spread = (share - low) / (high - low), spread / (high - low)
        lower, upper = (low + (high - low) * lower).clip(None, _ESTIMATE), low + (high - low) * upper
    share = share.clip(0, 1)
    n = (share * (1 - share) + 0.25 / _SIZE) / (spread**2 + 0.25 / _SIZE**2)
    return {"share": share, "n": pl.when(_SIZE.is_finite()).then(n)}, (lower, upper.clip(_ESTIMATE))


def _near_an_end(ends: Ends, level: float) -> Ends:
    """For a matched rate with up to three hits or misses, Wilson's limit is too far from 0 or 1.

    The square root of a Poisson count has a standard deviation of 1/2, which gives a better one.
    """

    def least(share: pl.Expr) -> pl.Expr:
        root = ((share * _N + 0.25).sqrt() - wilson.normal_quantile(level) / 2).clip(0)
        return pl.when(share * _N < 3.5).then(root**2 / _N).otherwise(1.0)

    return ends[0].clip(None, least(_ESTIMATE)), ends[1].clip(1 - least(1 - _ESTIMATE))


def _trials(rule: Rule, spread: pl.Expr) -> pl.Expr:
    """The number of trials in Wilson's interval of a rate. It is null if there is no interval."""
    if rule.clustered:
        return wilson.effective_size(_ESTIMATE, spread, _SIZE, pl.field("scarce"))
    return wilson.effective_size(_ESTIMATE, _SE, _SIZE, _SIZE)


def _logit(margin: pl.Expr, low: float, high: float) -> tuple[Step, Ends]:
    """Symmetric on the logit scale, by the delta method."""
    above, below, width, odds = _ESTIMATE - low, high - _ESTIMATE, high - low, pl.field("odds")
    factor = pl.when(above * below > 0).then((margin * width / (above * below)).exp())
    ends = low + width / (1 + odds * _FACTOR), low + width / (1 + odds / _FACTOR)
    return {"factor": factor, "odds": below / above}, ends


def _from_one_bound(rule: Rule, margin: pl.Expr) -> tuple[Step, Ends]:
    """Limits of the distance `d` from the bound: the outer ones of a log-scale and a skewed interval.

    A ratio of cells gets the log scale alone, as in Woolf's interval. The skewed one would often reach 0.
    """
    low, high = rule.bounds
    sign, z, tilt = 1 if math.isinf(high) else -1, wilson.normal_quantile(rule.level), pl.field("tilt")
    d = high - _ESTIMATE if sign < 0 else _ESTIMATE - low if low else _ESTIMATE
    step = {"d": d**2, "margin": 2 * d * margin} if rule.root else {"d": d, "margin": margin}
    factor = pl.when(_D > 0).then((_MARGIN / _D).exp())
    near, far = _D / factor, _D * factor
    if 3 in rule.powers:
        # exp(asinh(h)) is sqrt(1 + h^2) + h, and its reciprocal is sqrt(1 + h^2) - h. Powers can overflow.
        step["tilt"] = (pl.field("skew").clip(-1, 1) * (sign * z / 2)).arcsinh().exp().fill_nan(1.0)
        near, far = near.clip(None, _D - _MARGIN / tilt).clip(0), far.clip(_D + _MARGIN * tilt)
    return step, (near, far)


def _reaching(rule: Rule, near: pl.Expr, far: pl.Expr) -> Ends:
    """Allow for rows of a kind that the sample lacks, up to Wilson's upper limit for their share."""
    square = wilson.normal_quantile(rule.level) ** 2
    reach, is_flat = pl.field("unseen") * square, ((_D == 0) | (_SE == 0)) & (_M > 1)
    near = pl.when(is_flat).then((_D - reach / (_UNITS + square)).clip(0)).otherwise(near)
    far = pl.when(is_flat).then(_D + reach / (_UNITS + square)).otherwise(far.clip(reach / (_SIZE + square)))
    return near, far


def _in_place(rule: Rule, distances: Ends) -> Ends:
    """From the nearer and the farther distance from the bound to the lower and the upper limit."""
    (low, high), (near, far) = rule.bounds, (each.sqrt() if rule.root else each for each in distances)
    if math.isinf(low):
        return high - far, high - near
    return (low + near, low + far) if low else (near, far)
