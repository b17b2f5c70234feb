"""The numbers of one row of a result, as the texts of its cells in a wide table."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from polars_metrics._results import design
from polars_metrics._results.columns import DELTA_ADJUSTED, DESIGN, LEVEL, RESERVED, is_reference
from polars_metrics._results.digits import decimals_apart, decimals_of
from polars_metrics._results.group_labels import OVERALL
from polars_metrics._results.metric_names import declaration_of
from polars_metrics._results.notation import DASH, HUGE, LANDMARKS, TABLE, has_ratio
from polars_metrics._results.pooling import scale_of


class Dash(str):
    """An empty cell that knows why it is empty, for the note under its table."""

    reason: str

    @staticmethod
    def because(reason: str) -> Dash:
        dash = Dash(DASH)
        dash.reason = reason
        return dash


ABSENT = Dash.because("does not apply to that model or metric")
_UNDEFINED = Dash.because("is undefined on those rows")
_UNKNOWN = Dash.because("is undefined on those rows, or was hidden by min_n")
_EVERYONE = Dash.because("would compare the overall rows, which have no reference")
_SIGNED = Dash.because("would be a ratio of a metric that can be negative")
_NO_COMPARISON = Dash.because("is a comparison or a test that is undefined, or that the metric does not have")
_REFERENCE = "reference"


@dataclass(frozen=True)
class Row:
    values: Mapping[str, Any]
    metric: str
    model: str | None
    digits: int | Literal["auto"]
    bare_decimals: int | None
    """The decimals of an estimate without an interval, enough to tell it from the other models'."""
    is_everyone: bool
    is_reference: bool
    min_n: int | None
    judged: str | None
    """The column that its limits and its verdict are about."""
    has_two_comparisons: bool

    def note(self, name: str, unnamed: str) -> str:
        """The text of a count, the level, the design or the reference. `unnamed` is the null group's."""
        value = self.values[name]
        if name == "reference" and value is None:
            return unnamed if self.values.get("difference") is not None else self._dash(name)
        return ABSENT if value is None else design.percent(value) if name == LEVEL else str(value)

    def cells(self) -> Iterator[tuple[str | None, str]]:
        """Its cells, each with the name of its column."""
        values, main = self.values, _main_value(self.values)
        yield None, self._mean() if main == "mean" else self._cell(main)
        versus = values.get("versus", "baseline" if values.get("delta") is not None else None)
        if paired := versus not in (None, self.model) and main != "delta" and "delta" in values:
            yield f"minus {versus}", self._cell("delta")
        if paired or main == "delta":
            against = f" vs {versus}" * self.has_two_comparisons
            tests = {"delta_p_value": "p-value", DELTA_ADJUSTED: "adjusted p-value"}
            yield from ((word + against, self._p(name)) for name, word in tests.items() if name in values)
        yield from ((name, self._cell(name)) for name in ("difference", "ratio") if name in values)
        tests = {"difference_p_adjusted": "adjusted p-value", "difference_p_value": "unadjusted p-value"}
        if name := next(filter(values.__contains__, tests), None):
            yield tests[name] + " vs reference" * self.has_two_comparisons, self._p(name)
        yield from self._spread()
        yield from ((name, self._number(name)) for name in values if name not in RESERVED)
        if "verdict" in values:
            yield f"limits of {self.judged}" if self.judged else "limits", self._limits_text()
            yield "verdict", values["verdict"] or ABSENT

    def _cell(self, name: str) -> str:
        if name in ("difference", "ratio") and self.is_reference:
            return _REFERENCE
        if name == "ratio" and not has_ratio(self.metric):
            return _SIGNED
        prefix = "" if name == "estimate" else f"{name}_"
        value, lower, upper = map(self.values.get, (name, f"{prefix}lower", f"{prefix}upper"))
        if name == "ratio" and lower is not None and upper is None and "ratio_upper" in self.values:
            upper = math.inf
        limits = [end for end in self._limits if end is not None] if self.judged in (name, None) else []
        if self.digits != "auto":
            text = TABLE.estimate(value, lower, upper, self.digits)
        elif name == "estimate" and self.bare_decimals is not None:
            text = TABLE.number(value, self.bare_decimals, (*LANDMARKS, *limits))
        else:
            text = TABLE.cell(name, value, lower, upper, limits)
        return self._dash(name) if text == DASH else text

    def _dash(self, name: str) -> Dash:
        """Why the column of this name has no number."""
        if self.is_everyone and name.startswith(("difference", "ratio", "reference")):
            return _EVERYONE
        if self.min_n and (self.values.get("n") or self.min_n) < self.min_n:
            return Dash.because(f"is hidden, since its group has fewer than {self.min_n} rows")
        if name.startswith(("delta", "difference", "ratio", "reference")):
            return _NO_COMPARISON
        return _UNDEFINED if DESIGN in self.values else _UNKNOWN

    def _p(self, name: str) -> str:
        if name.startswith("difference") and self.is_reference:
            return _REFERENCE
        text = TABLE.p_value(self.values[name], 3 if self.digits == "auto" else max(3, self.digits))
        return self._dash(name) if text == DASH else text

    def _number(self, name: str) -> str:
        text = TABLE.number(self.values[name], None if self.digits == "auto" else self.digits)
        return self._dash("estimate") if text == DASH else text

    def _mean(self) -> str:
        """A mean over folds with its standard deviation, which takes the place of limits for the decimals."""
        mean, sd = self.values["mean"], self.values.get("sd")
        if mean is None or sd is None:
            return self._number("mean")
        style = (decimals_of(mean, mean + sd), LANDMARKS) if self.digits == "auto" else (self.digits, None)
        return TABLE.bracketed(TABLE.number(mean, *style), TABLE.number(sd, *style), "SD ")

    def _spread(self) -> Iterator[tuple[str, str]]:
        """How much the centres of a pooled result differ."""
        if "prediction_lower" in self.values or "prediction_upper" in self.values:
            lower, upper = map(self.values.get, ("prediction_lower", "prediction_upper"))
            text = TABLE.interval(lower, upper, None if self.digits == "auto" else self.digits)
            yield "prediction interval", _UNDEFINED if text == DASH else text
        if "between_sd" in self.values:
            # A stored result that has no level does not say whether `scale` was given either.
            scale = self.values.get(LEVEL) and scale_of(self.metric, self.values.get(DESIGN))
            spread = self._number("between_sd")
            yield "between-group SD", f"{spread} ({scale} scale)" if scale and spread != DASH else spread
        if "i_squared" in self.values:
            share = self.values["i_squared"]
            yield "I²", _UNDEFINED if share is None else TABLE.number(100 * share, 0, (0, 100)) + "%"

    @property
    def _limits(self) -> tuple[float | None, float | None]:
        return self.values.get("limit_lower"), self.values.get("limit_upper")

    def _limits_text(self) -> str:
        low, high = (end if end is None else f"{end:.12g}" for end in self._limits)
        return f"{low} to {high}" if low and high else f"≥ {low}" if low else f"≤ {high}" if high else ABSENT


def read_rows(
    table: pl.DataFrame,
    names: Sequence[str],
    models: Sequence[str | None],
    settings: Sequence[int],
    digits: int | Literal["auto"],
) -> list[Row]:
    """The rows of a result whose values have these `names`. Those of one setting differ only in model."""
    designs, values = design.designs(names), table[list(names)].to_dicts()
    everyone = pl.col("attribute").cast(pl.String) == OVERALL if "attribute" in table else pl.lit(False)
    facts = table.select(
        pl.col("metric").cast(pl.String).fill_null(""),
        is_everyone=everyone,
        is_reference=is_reference(table.schema),
        min_n=design.min_n_of(designs),
        judged=design.checked_of(designs),
    )
    decimals = _bare_decimals(values, facts["metric"].to_list(), settings)
    both = "delta" in names and any(name.startswith("difference_p") for name in names)
    return [
        Row(own, model=model, digits=digits, bare_decimals=shared, has_two_comparisons=both, **known)
        for own, model, shared, known in zip(values, models, decimals, facts.to_dicts(), strict=True)
    ]


def _bare_decimals(
    rows: Sequence[Mapping[str, Any]], metrics: Sequence[str], settings: Sequence[int]
) -> list[int | None]:
    """For each estimate without an interval, decimals that tell it from its rivals. Counts get none."""
    bare = [row.get("lower") is None and row.get("upper") is None for row in rows]
    rivals, whole = defaultdict(list), {metric: _may_count(metric) for metric in set(metrics)}
    for row, metric, setting, is_bare in zip(rows, metrics, settings, bare, strict=True):
        estimate = row.get("estimate")
        rivals[setting].append(estimate if is_bare else None)
        whole[metric] &= is_bare and float(estimate or 0).is_integer() and abs(estimate or 0) < HUGE
    decimals = {setting: decimals_apart(estimates) for setting, estimates in rivals.items()}
    return [
        (0 if whole[metric] else decimals[setting].get(row.get("estimate") or 0)) if is_bare else None
        for row, metric, setting, is_bare in zip(rows, metrics, settings, bare, strict=True)
    ]


def _may_count(label: str) -> bool:
    declaration = declaration_of(label)
    return declaration is None or declaration.bounds[1] > 1


def _main_value(values: Mapping[str, Any]) -> str:
    """The column that goes under the model's own name. In a stack of results it can differ by row."""
    if "mean" in values and values.get("estimate") is None:
        return "mean"
    return "estimate" if "estimate" in values else "delta"
