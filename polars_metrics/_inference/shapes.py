"""From an estimate and its standard error to an interval, or to a test. No other module makes those limits.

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

from polars_metrics._core.binding import Table, field, record
from polars_metrics._core.declarations import Shape
from polars_metrics._core.totals import FLOAT_NOISE
from polars_metrics._kernels import student, wilson

_ESTIMATE, _SE, _SIZE, _UNITS, _SPREAD, _DF, _C, _N, _MARGIN = map(
    pl.field, ("estimate", "se", "size", "units", "spread", "df", "c", "n", "margin")
)
STANDARDISED = {3: "skew", 4: "tails"}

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

    `more` adds fields. They may read the summary's values and `df`, the degrees of freedom, with `field`.
    """
    steps, fields = _plan(rule, frozenset(summary.values))
    # The steps are nested, since each one on the table itself would have Polars plan the whole fit again.
    found = Table.row(**summary.values).lists.list.eval(steps).list.eval(record(fields | more))
    return summary.table.value(found.list.first())


@lru_cache(maxsize=256)
def _plan(rule: Rule, given: frozenset[str]) -> tuple[pl.Expr, Step]:
    """The steps that add the limits to a summary, and the fields of the result."""
    # The `se` is null unless it is finite and has an estimate, and it is 0 if it is only rounding error.
    is_real = _SE > FLOAT_NOISE * pl.field("magnitude")
    steps: list[Step] = [{"se": pl.when(_ESTIMATE.is_not_null(), _SE.is_finite()).then(_SE * is_real)}]
    spread, df = _spread(rule, given), _degrees(rule, given)
    steps.append({"spread": spread} | ({} if df is None else {"df": df}))
    critical = pl.lit(wilson.normal_quantile(rule.level)) if df is None else student.quantile(rule.level, _DF)
    steps += (_paired if rule.paired else _single)(rule, given, critical)

    chained = pl.element()
    for step in steps:
        chained = chained.struct.with_fields(**step)
    fields = {name: field(name) for name in ("estimate", "se", "lower", "upper")}
    if rule.rescaled is not None:
        factor, shift = rule.rescaled
        moved = {name: shift * (name != "se" and not rule.paired) for name in fields}
        fields = {name: value * factor + moved[name] for name, value in fields.items()}
    if rule.paired:
        t = field("estimate") / field("spread")
        fields["p_value"] = (t.abs() / math.sqrt(2)).erfc() if df is None else student.p_value(t, field("df"))
    return chained, fields


def _is_plain(rule: Rule, given: frozenset[str]) -> bool:
    return rule.classical or "squares" not in given


def _spread(rule: Rule, given: frozenset[str]) -> pl.Expr:
    """The standard error, with the small-sample factor of the effective units if that is the larger."""
    if _is_plain(rule, given) or (rule.shape == "wilson" and not (rule.paired or rule.clustered)):
        return _SE
    inflated = (pl.field("squares") / (1 - 1 / _UNITS)).sqrt()
    return pl.when(_SE > 0).then(pl.max_horizontal(_SE, inflated)).otherwise(_SE)


def _degrees(rule: Rule, given: frozenset[str]) -> pl.Expr | None:
    """The degrees of freedom of Student's t, or None for the normal."""
    if _is_plain(rule, given):
        return pl.field("m") - 1 if rule.clustered else None
    of_wilson = _UNITS - 1 if rule.clustered else None
    if rule.is_wilson and "df" in given:
        return (_DF if of_wilson is None else pl.min_horizontal(_DF, of_wilson)).clip(1)
    if rule.is_wilson:
        return of_wilson
    # Satterthwaite's match to the variance of the sum of squares. The minimum skips the NaN of 0 / 0.
    df = pl.min_horizontal(_UNITS - 1, 2 / (pl.field("tails") - 1 / pl.field("m")).clip(0, 1))
    if "binary" in given:
        return pl.when(pl.field("binary")).then(math.inf if of_wilson is None else of_wilson).otherwise(df)
    return df


def _paired(rule: Rule, given: frozenset[str], critical: pl.Expr) -> list[Step]:
    """Symmetric limits. With a `step`, the variance gains one disagreement in each direction."""
    spread, step = _SPREAD, pl.lit(float(rule.step))
    if "binary" in given:
        step = pl.field("binary").cast(pl.Float64)
    elif rule.is_relative:
        step = pl.max_horizontal(step, pl.field("scale"))
    if (rule.step or "binary" in given) and not rule.classical:
        spread = (_SPREAD**2 + 2 * (step / _SIZE) ** 2).sqrt()
    return [
        {"spread": pl.when(spread > 0).then(spread)},
        {"margin": critical * _SPREAD},
        {"lower": _ESTIMATE - _MARGIN, "upper": _ESTIMATE + _MARGIN},
    ]


def _single(rule: Rule, given: frozenset[str], critical: pl.Expr) -> list[Step]:
    low, high = rule.bounds
    if rule.shape == "padded":
        return [{"c": critical, "share": ((_ESTIMATE - low) / (high - low)).clip(0, 1)}, *_padded(low, high)]
    if rule.shape == "wilson":
        return [{"c": critical, "n": _trials(rule, given)}, _named(wilson.limits(_ESTIMATE, _N, _C))]
    steps: list[Step] = [{"c": critical}, {"margin": pl.when(_SE > 0).then(_C * _SPREAD)}]
    if rule.shape == "normal":
        ends = _clipped((_ESTIMATE - _MARGIN, _ESTIMATE + _MARGIN), low, high)
    elif math.isinf(low) or math.isinf(high):
        more, ends = _from_one_bound(rule, given)
        steps += more
    else:
        ends = _logit(low, high)
    if "binary" in given:
        steps[-1]["n"] = _trials(rule, given)
        of_flags = _clipped(wilson.limits(_ESTIMATE, _N, _C), low, high)
        lower, upper = (
            pl.when(pl.field("binary")).then(a).otherwise(b) for a, b in zip(of_flags, ends, strict=True)
        )
        ends = lower, upper
    return [*steps, _named(ends)]


def _named(ends: Ends) -> Step:
    return {"lower": ends[0], "upper": ends[1]}


def _clipped(ends: Ends, low: float, high: float) -> Ends:
    lower, upper = ends
    return lower if math.isinf(low) else lower.clip(low), upper if math.isinf(high) else upper.clip(
        None, high
    )


def _padded(low: float, high: float) -> list[Step]:
    """Wilson's limits on the number of trials that would give this variance.

    A quarter of a trial's variance is added to each side of that ratio, so an estimate on a bound gets the
    `size`.
    """
    share, variance = pl.field("share"), (_SPREAD / (high - low)) ** 2
    lower, upper = wilson.limits(share, _N, _C)
    if (low, high) != (0, 1):
        lower, upper = low + (high - low) * lower, low + (high - low) * upper
    n = (share * (1 - share) + 0.25 / _SIZE) / (variance + 0.25 / _SIZE**2)
    return [
        {"n": pl.when(_SIZE.is_finite()).then(n)},
        _named((lower.clip(None, _ESTIMATE), upper.clip(_ESTIMATE))),
    ]


def _trials(rule: Rule, given: frozenset[str]) -> pl.Expr:
    """The number of trials in Wilson's interval of a rate. It is null if there is no interval."""
    if "squares" not in given or ("binary" in given and rule.unweighted and not rule.clustered):
        return _SIZE
    if rule.clustered:
        return wilson.effective_size(_ESTIMATE, _SPREAD, _SIZE, pl.field("scarce"))
    return wilson.effective_size(_ESTIMATE, _SE, _SIZE, _SIZE)


def _logit(low: float, high: float) -> Ends:
    """Symmetric on the logit scale, by the delta method."""
    above, below = _ESTIMATE - low, high - _ESTIMATE
    factor = pl.when(above * below > 0).then((_MARGIN * (high - low) / (above * below)).exp())
    return low + (high - low) / (1 + below / above * factor), low + (high - low) / (
        1 + below / above / factor
    )


def _from_one_bound(rule: Rule, given: frozenset[str]) -> tuple[list[Step], Ends]:
    """The distance from the bound on the log scale, and for a loss the outer limits of that and a skewed one.

    A ratio of cells gets the log scale alone, as in Woolf's interval. The skewed one would often reach 0.
    """
    low, high = rule.bounds
    sign, z = 1 if math.isinf(high) else -1, wilson.normal_quantile(rule.level)
    d, factor, tilt = map(pl.field, ("d", "factor", "tilt"))
    distance = _ESTIMATE - low if sign > 0 else high - _ESTIMATE
    first: Step = {"d": distance**2, "margin": 2 * distance * _MARGIN} if rule.root else {"d": distance}
    steps: list[Step] = [first, {"factor": pl.when(d > 0).then((_MARGIN / d).exp())}]
    near, far = d / factor, d * factor
    if 3 in rule.powers:
        # exp(asinh(h)) is sqrt(1 + h^2) + h, and its reciprocal is sqrt(1 + h^2) - h.
        first["tilt"] = (pl.field("skew").fill_nan(0).clip(-1, 1) * (sign * z / 2)).arcsinh().exp()
        near, far = near.clip(None, d - _MARGIN / tilt).clip(0), far.clip(d + _MARGIN * tilt)
    if "unseen" in given:
        # Wilson's upper limit for the share of a kind of row that the sample does not hold.
        reach = pl.when(pl.field("m") > 1).then(pl.field("unseen") * z**2)
        of_rows, of_units, is_flat = reach / (_SIZE + z**2), reach / (_UNITS + z**2), (d == 0) | (_SE == 0)
        near = pl.when(is_flat).then((d - of_units).clip(0)).otherwise(near)
        far = pl.when(is_flat).then(d + of_units).otherwise(far.clip(of_rows))
    if rule.root:
        near, far = near.sqrt(), far.sqrt()
    return steps, (low + near, low + far) if sign > 0 else (high - far, high - near)
