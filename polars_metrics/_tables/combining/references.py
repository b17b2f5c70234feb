"""Find the row of a report that each subgroup is compared with."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any, Literal

import polars as pl

from polars_metrics._tables.group_labels import JOINT, OVERALL, has_null, label_of, quoted

Reference = Mapping[Any, object] | Literal["highest", "overall"]

_ATTRIBUTE, _GROUP = pl.col("attribute"), pl.col("group")
_SUBGROUP = _ATTRIBUTE != OVERALL


@dataclass(frozen=True)
class Named:
    """A group that the user named. A report holds only its text, which depends on the dtype of its column."""

    attribute: str
    label: str | None
    pattern: str
    """The labels of the same value in other dtypes."""

    @property
    def matches(self) -> pl.Expr:
        within = _SUBGROUP & _ATTRIBUTE.eq(self.attribute)
        exact = within & _GROUP.eq_missing(pl.lit(self.label, pl.String))
        return exact | (~exact.any() & within & _GROUP.str.contains(self.pattern).fill_null(False))


Rule = str | Sequence[Named]


def rule(reference: Reference | None) -> Rule:
    if isinstance(reference, str) and reference in ("highest", OVERALL):
        return reference
    if reference is not None and not isinstance(reference, Mapping):
        raise TypeError(
            f"`reference` maps attributes to groups, as in {{'sex': 'M'}}, or is 'highest' or 'overall', "
            f"not {reference!r}."
        )
    return [
        Named(str(label_of(name)), label_of(group), _pattern(group))
        for name, group in (reference or {}).items()
    ]


def marked(table: pl.LazyFrame, rule: Rule, setting: Sequence[str], cell: Sequence[str]) -> pl.LazyFrame:
    """Add `reference` and `_is_reference`. The keys `setting` tell samples apart, and `cell` estimates."""
    if rule == OVERALL:
        return table.with_columns(
            reference=pl.when(_SUBGROUP).then(pl.lit(OVERALL)), _is_reference=~_SUBGROUP
        )
    eligible = _SUBGROUP & ~has_null(_ATTRIBUTE, _GROUP)
    if isinstance(rule, str):
        table = table.with_columns(_rank=pl.when(eligible).then("estimate"))
        scope, named = ["attribute", *cell], []
    else:
        # Rows that need no outcome may have a larger `n`, and count for no more than the others.
        size = pl.col("n").cast(pl.Int64).min().over(*setting, "attribute", "group")
        table = table.with_columns(_rank=pl.when(eligible).then(size))
        table = table.with_columns(
            _rank=pl.when(eligible).then(pl.col("_rank").sum().over("attribute", "group"))
        )
        scope, named = ["attribute"], list(rule)
    rank = pl.col("_rank")
    reference = pl.when(rank == rank.max().over(scope)).then(_GROUP)
    table = table.with_columns(reference=reference).with_columns(pl.col("reference").min().over(scope))
    for group in named:
        found = pl.when(group.matches).then(_GROUP).min()
        table = table.with_columns(
            reference=pl.when(_ATTRIBUTE.eq(group.attribute)).then(found).otherwise("reference")
        )
    may_be_null = _ATTRIBUTE.is_in([group.attribute for group in named])
    is_reference = _GROUP.eq_missing(pl.col("reference")) & (may_be_null | _GROUP.is_not_null())
    return table.with_columns(_is_reference=is_reference).drop("_rank")


def faults(rule: Rule) -> list[pl.Expr]:
    """What is wrong with each reference, or null. A report without subgroup rows has nothing to compare."""
    if rule == OVERALL:
        message = "`reference='overall'` needs the report's rows for everyone. Filter it afterwards."
        return [pl.when(_SUBGROUP.any() & _SUBGROUP.all()).then(pl.lit(message))]
    return [] if isinstance(rule, str) else list(map(_unknown, rule))


def _unknown(group: Named) -> pl.Expr:
    def listing(values: pl.Expr) -> pl.Expr:
        return (
            pl.concat_str(pl.lit("'"), values.unique().sort(), pl.lit("'")).fill_null("None").str.join(", ")
        )

    within = _SUBGROUP & _ATTRIBUTE.eq(group.attribute)
    no_attribute = f"`reference`: the report has no attribute {group.attribute!r}. Choose from "
    no_group = f"`reference`: the attribute {group.attribute!r} has no group {group.label!r}. Choose from "
    return (
        pl.when(~_SUBGROUP.any() & (pl.col("n") == 0).all())
        .then(pl.lit(None, pl.String))
        .when(~within.any())
        .then(pl.concat_str(pl.lit(f"{no_attribute}["), listing(_ATTRIBUTE.filter(_SUBGROUP)), pl.lit("].")))
        .when(_GROUP.filter(group.matches).n_unique() != 1)
        .then(pl.concat_str(pl.lit(f"{no_group}["), listing(_GROUP.filter(within)), pl.lit("].")))
    )


def _pattern(group: object) -> str:
    parts = group if isinstance(group, tuple) else (group,)
    patterns = []
    for part in parts:
        label = pl.lit(label_of(part), pl.String)
        own = pl.select(quoted(label) if len(parts) > 1 else label).item()
        spellings = [] if own is None else [pl.escape_regex(own), *_spellings(pl.Series([part]).item())]
        patterns.append(f"(?:{'|'.join(spellings)})" if spellings else r"[^\s\S]")
    return f"^{JOINT.join(patterns)}$"


def _spellings(value: object) -> list[str]:
    """Patterns for the text of a value, in each dtype that can hold it."""
    if isinstance(value, int | float | Decimal) and math.isfinite(value):
        whole, _, fraction = f"{Decimal(str(value * 1 + 0)):f}".partition(".")
        fraction = fraction.rstrip("0")
        spellings = [rf"{whole}\.{fraction}0*" if fraction else rf"{whole}(?:\.0+)?"]
        spellings += [str(bool(value)).lower()] * (value in (0, 1))
        for dtype in (pl.Float64, pl.Float32, pl.Float16):
            stored = pl.Series([float(value)]).cast(dtype)
            spellings += [pl.escape_regex(stored.cast(pl.String).item())] * (stored.item() == value)
        return spellings
    if isinstance(value, datetime) and value.tzinfo is not None:
        # Every time zone is a whole number of quarter hours from UTC.
        moments = (value.astimezone(timezone(timedelta(minutes=15 * step))) for step in range(-48, 57))
        return [f"{at.date()} {_clock(at.time())}{pl.escape_regex(at.isoformat()[-6:])}" for at in moments]
    if isinstance(value, date):
        at = value if isinstance(value, datetime) else datetime.combine(value, time())
        return [f"{at.date()} {_clock(at.time())}", *[str(at.date())] * (at.time() == time())]
    return [_clock(value)] if isinstance(value, time) else []


def _clock(at: time) -> str:
    """A time of day in any unit. Python's own values have lost their nanoseconds."""
    digits = f"{at.microsecond:06}"
    endings = [
        rf"\.{digits}(?:\d{{3}})?",
        *[rf"\.{digits[:3]}"] * digits.endswith("000"),
        *[""] * (not at.microsecond),
    ]
    return f"{at:%H:%M:%S}(?:{'|'.join(endings)})"
