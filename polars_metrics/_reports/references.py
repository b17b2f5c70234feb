"""Find the row of a report that each subgroup is compared with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from polars_metrics._inputs.columns import is_number
from polars_metrics._results.group_labels import OVERALL, has_null, label_of

Reference = Mapping[Any, object] | Literal["largest", "highest", "overall"]

_ATTRIBUTE, _GROUP = pl.col("attribute"), pl.col("group")
_SUBGROUP = _ATTRIBUTE != OVERALL
_FEWEST_ROWS, _LEAST_SHARE = 5, 0.02
"""A smaller group is not the "highest": chance alone would make it everyone's standard."""
_MOST_LISTED = 20
_LONGEST_LISTED = 60


@dataclass(frozen=True)
class Named:
    """A group that the user named."""

    attribute: str
    label: str | None
    """Its label, in the dtypes of the attribute's columns."""

    @property
    def matches(self) -> pl.Expr:
        """Whether a row of the report is this group."""
        return _SUBGROUP & _ATTRIBUTE.eq(self.attribute) & _GROUP.eq_missing(pl.lit(self.label, pl.String))


Rule = str | Sequence[Named]


def rule(reference: Reference | None, dtypes: Mapping[str, Sequence[pl.DataType]]) -> Rule:
    """Check a `reference`, and give "highest", "overall" or a list of named groups.

    An attribute that has no group in the list is compared with its largest group. `dtypes` holds the dtypes
    of each attribute's columns.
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
        known = dtypes.get(attribute, ())
        typed = tuple(map(_stored, values, known if len(known) == len(values) else [pl.Null()] * len(values)))
        found.append(Named(attribute, label_of(typed)))
    return found


def _stored(value: object, dtype: pl.DataType) -> object:
    """A value as a column of this dtype holds it, if it can without loss."""
    given = pl.Series([value])
    if given.dtype.is_nested() or given.dtype.is_object():
        raise TypeError(
            f"`reference` takes one value for a group, or a tuple for an intersection, not {value!r}."
        )
    if _kind(given.dtype) != _kind(dtype):
        return value
    stored = given.cast(dtype, strict=False)
    return stored if stored.cast(given.dtype, strict=False).equals(given) else value


def _kind(dtype: pl.DataType) -> object:
    """Dtypes of one kind hold the same values, such as 1 and 1.0, or a day and its midnight."""
    if isinstance(dtype, pl.Date | pl.Datetime):
        return "instant" if getattr(dtype, "time_zone", None) else "clock time"
    return "number" if is_number(dtype) else dtype.base_type()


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
        scope, named, n = ["attribute", *cell], [], pl.col("n")
        table = table.with_columns(
            _rank=eligible & (n >= _FEWEST_ROWS) & (n >= _LEAST_SHARE * n.sum().over(scope))
        )
        large = pl.col("_rank")
        table = table.with_columns(_rank=pl.when(eligible, large | ~large.any().over(scope)).then("estimate"))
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
        found = pl.lit(group.label, pl.String)
        table = table.with_columns(
            reference=pl.when(_ATTRIBUTE.eq(group.attribute)).then(found).otherwise("reference")
        )
    may_be_null = _ATTRIBUTE.is_in([group.attribute for group in named])
    is_reference = _GROUP.eq_missing(pl.col("reference")) & (may_be_null | _GROUP.is_not_null())
    return table.with_columns(_is_reference=is_reference).drop("_rank")


def faults(rule: Rule) -> list[pl.Expr]:
    """What is wrong with each reference, or null. A report without subgroup rows has nothing to compare."""
    return [] if isinstance(rule, str) else list(map(_unknown, rule))


def _unknown(group: Named) -> pl.Expr:
    def listing(values: pl.Expr) -> pl.Expr:
        labels = values.unique(maintain_order=True)
        shown = pl.format("'{}'", labels.head(_MOST_LISTED).str.head(_LONGEST_LISTED)).fill_null("None")
        more = pl.when(labels.len() > _MOST_LISTED).then(
            pl.format(", and {} more", labels.len() - _MOST_LISTED)
        )
        return shown.str.join(", ") + more.fill_null("")

    within = _SUBGROUP & _ATTRIBUTE.eq(group.attribute)
    no_attribute = f"`reference`: the report has no attribute {group.attribute!r}. Choose from "
    no_group = f"`reference`: the attribute {group.attribute!r} has no group {group.label!r}. Choose from "
    return (
        pl.when(~_SUBGROUP.any() & (pl.col("n") == 0).all())
        .then(pl.lit(None, pl.String))
        .when(~within.any())
        .then(pl.concat_str(pl.lit(f"{no_attribute}["), listing(_ATTRIBUTE.filter(_SUBGROUP)), pl.lit("].")))
        .when(~group.matches.any())
        .then(pl.concat_str(pl.lit(f"{no_group}["), listing(_GROUP.filter(within)), pl.lit("].")))
    )
