"""Find the row of a report that each subgroup is compared with."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, Literal

import polars as pl

from polars_metrics._results.group_labels import JOINT, OVERALL, has_null, label_of

Reference = Mapping[Any, object] | Literal["largest", "highest", "overall"]

_ATTRIBUTE, _GROUP = pl.col("attribute"), pl.col("group")
_SUBGROUP = _ATTRIBUTE != OVERALL
# One part of the label of an intersection: quoted, or else free of the characters that need quotes.
_PART = '("(?:[^"]|"")*"|[^&"]*)'


@dataclass(frozen=True)
class Named:
    """A group that the user named."""

    attribute: str
    label: str | None
    """Its label, in the dtypes of the attribute's columns where those are known."""
    values: tuple[object, ...]

    @property
    def matches(self) -> pl.Expr:
        """Whether a row of the report is this group.

        A finished report has only text labels. If none equals this group's label, the labels are parsed and
        compared as values, so that 1 matches "1.0".
        """
        within = _SUBGROUP & _ATTRIBUTE.eq(self.attribute)
        exact = within & _GROUP.eq_missing(pl.lit(self.label, pl.String))
        parts = [_GROUP] if len(self.values) == 1 else _parts(len(self.values))
        same = pl.all_horizontal(_reads_as(*pair) for pair in zip(parts, self.values, strict=True))
        return exact | (~exact.any() & within & same.fill_null(False))


Rule = str | Sequence[Named]


def rule(reference: Reference | None, dtypes: Mapping[str, Sequence[pl.DataType]] | None = None) -> Rule:
    """Check a `reference`, and give "highest", "overall" or a list of named groups.

    An attribute that has no group in the list is compared with its largest group. `dtypes` holds the dtypes
    of each attribute's columns, if they are known.
    """
    if isinstance(reference, str) and reference in ("largest", "highest", OVERALL):
        return [] if reference == "largest" else reference
    if reference is not None and not isinstance(reference, Mapping):
        raise TypeError(
            "`reference` maps attributes to groups, as in {'sex': 'M'}, or is 'largest', 'highest' or "
            f"'overall', not {reference!r}."
        )
    found = []
    for name, group in (reference or {}).items():
        attribute, values = str(label_of(name)), group if isinstance(group, tuple) else (group,)
        known = (dtypes or {}).get(attribute, ())
        typed = tuple(map(_stored, values, known)) if len(known) == len(values) else values
        found.append(Named(attribute, label_of(typed), values))
    return found


def _stored(value: object, dtype: pl.DataType) -> object:
    """A value as a column of this dtype holds it, if it can without loss."""
    given = pl.Series([value])
    numbers = all(each.is_numeric() for each in (given.dtype, dtype))
    if not (numbers or given.dtype.base_type() == dtype.base_type()):
        return value
    stored = given.cast(dtype, strict=False)
    return stored if stored.item() == given.item() else value


def marked(table: pl.LazyFrame, rule: Rule, setting: Sequence[str], cell: Sequence[str]) -> pl.LazyFrame:
    """Add the columns `reference` and `_is_reference`.

    `setting` lists the keys that identify a sample: the `by` columns and the model. `cell` adds those that
    identify an estimate: the metric and any threshold, time or class.
    """
    if rule == OVERALL:
        return table.with_columns(
            reference=pl.when(_SUBGROUP).then(pl.lit(OVERALL)), _is_reference=~_SUBGROUP
        )
    eligible = _SUBGROUP & ~has_null(_ATTRIBUTE, _GROUP)
    if isinstance(rule, str):
        table = table.with_columns(_rank=pl.when(eligible).then("estimate"))
        scope, named = ["attribute", *cell], []
    else:
        # A metric that needs no outcome may have a larger `n` than the others, so a group's size is its least
        # `n`.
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


def _parts(count: int) -> list[pl.Expr]:
    """The texts that `group_label` joined, with null for a null."""
    found = _GROUP.str.extract_groups(f"^{JOINT.join([_PART] * count)}$")
    parts = (found.struct[index] for index in range(count))
    unquoted = (part.str.replace('(?s)^"(.*)"$', "$1").str.replace_all('""', '"') for part in parts)
    return [pl.when(found.struct[index] != "null").then(text) for index, text in enumerate(unquoted)]


def _reads_as(text: pl.Expr, given: object) -> pl.Expr:
    """Whether a text is the label of a value, in any dtype that can hold it."""
    value = pl.Series([given]).item()
    same = text.eq_missing(pl.lit(label_of(given), pl.String))
    if value is None:
        # The parts are also null where the label has another number of them.
        return same & _GROUP.str.contains("null")
    if isinstance(value, int | float | Decimal) and math.isfinite(value):
        # Integers and Decimals are compared by their digits, which may be more than a float holds.
        digits = f"{Decimal(str(value * 1 + 0)):f}"
        digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
        same |= text.str.replace(r"\.0+$|(\.\d*[1-9])0+$", "$1") == digits
        floats = (pl.Series([float(value)]).cast(dtype) for dtype in (pl.Float64, pl.Float32, pl.Float16))
        labels = [label_of(stored) for stored in floats if stored.item() == value]
        return same | text.is_in(labels + [str(bool(value)).lower()] * (value in (0, 1)))
    if isinstance(value, datetime) and value.tzinfo is not None:
        moment = text.str.to_datetime("%F %T%.f%:z", time_unit="us", strict=False)
        return moment.dt.epoch() == int(pl.Series([value]).dt.epoch().item())
    if isinstance(value, date):
        moment = text.str.replace(r"^([\d-]+)$", "$1 00:00:00")
        moment = moment.str.to_datetime("%F %T%.f", time_unit="us", strict=False)
        return moment == pl.lit(value).cast(pl.Datetime("us"))
    if isinstance(value, time):
        # Python's own values have lost their nanoseconds.
        return text.str.to_time("%T%.f", strict=False).dt.to_string("%T%.6f") == f"{value:%H:%M:%S.%f}"
    return same
