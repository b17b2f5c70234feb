"""Read a metric's columns, and make the query fail with a clear message if one holds an invalid value."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import inf
from typing import NoReturn, Self

import polars as pl

from polars_metrics._core.binding import fails_on, last_words, unparsable
from polars_metrics._inputs.columns import Column, is_number, is_wide, null_keeps_row

READ_AS_TEXT = (
    "If these are numbers that were read as text because the file marks missing values with NA, n/a or the "
    "like, tell the reader, as in pl.read_csv(file, null_values=['NA', 'n/a'])."
)
# How far outside [0, 1] rounding can take a probability, even in half precision.
_ROUNDING = 1e-3
_FLOAT = pl.Float64()


class CheckedColumns:
    """The columns of one metric, by their roles. Reading a column records the checks that it needs.

    A wrong dtype is raised at once. The checks on values are aggregates, which `checked` adds to the result.
    """

    def __init__(self, metric: str, columns: Mapping[str, Column]) -> None:
        self.metric = metric
        self.columns = columns
        self.models = [columns[role] for role in ("prediction", "versus") if role in columns]
        """The prediction and the one that it is tested against. `of_versus` leaves this as it is."""
        self._faults: list[tuple[pl.Expr, str]] = []
        self._messages: list[pl.Expr] = []
        self._causes: dict[str, None] = {}
        self._well_formed: list[pl.Expr] = []
        self._limits: list[int] = []
        self._never_missing: set[str] = set()
        complete = [each.complete for role, each in columns.items() if role not in null_keeps_row(metric)]
        self.keep = pl.all_horizontal(complete or next(iter(columns.values())).expr.is_null().is_not_null())
        """Whether a row is evaluated. Only these rows are checked."""

    def kept(self, value: pl.Expr) -> pl.Expr:
        """The value on the kept rows, and null on the others."""
        return pl.when(self.keep).then(value)

    def of_versus(self) -> Self:
        """The same rows, checks and totals, with the other model as the prediction."""
        other = copy.copy(self)
        other.columns = {**self.columns, "prediction": self.columns["versus"]}
        return other

    # Reading

    def number(self, role: str) -> pl.Expr:
        """Read finite numbers, as Float64."""
        value = self._numeric(role).cast(pl.Float64)
        self.refuse_infinite(role)
        return value

    def score(self, role: str = "prediction") -> pl.Expr:
        """Read numbers of which only the order matters. Wide integers and Decimals stay exact."""
        value, dtype = self._numeric(role), self.columns[role].dtype
        return value if dtype.is_integer() or dtype.is_decimal() else value.cast(pl.Float64)

    def order(self, role: str = "prediction") -> pl.Expr:
        """Read a score as integers in the same order, which sort faster than floats and reverse with `~`."""
        score, dtype = self.score(role), self.columns[role].dtype
        if dtype.is_integer() or dtype.is_decimal():
            return score.to_physical()
        # A float's bits are a sign and a magnitude. Negating the magnitude also merges -0.0 with 0.0.
        bits = score.reinterpret(dtype=pl.Int64)
        return pl.when(bits < 0).then(pl.lit(-(2**63), pl.Int64) - bits).otherwise(bits)

    def probability(self, role: str = "prediction", cure: str = "") -> pl.Expr:
        value = self._numeric(role).cast(pl.Float64)
        self._refuse_improbable(role, cure)
        return value

    def probabilities(self, length: int, option: str, role: str = "prediction", cure: str = "") -> pl.Expr:
        """Read lists that hold one probability for each item of an option, as List(Float64)."""
        value = self.scores(length, option, ("probability", "probabilities"), role)
        self._refuse_improbable(role, cure)
        return value.cast(pl.List(pl.Float64))

    def scores(
        self, length: int, option: str, noun: tuple[str, str] = ("score", "scores"), role: str = "prediction"
    ) -> pl.Expr:
        """Read lists that hold one number for each item of an option. Wide integers stay exact."""
        cure = f"Give one {noun[0]} for each of the {length} `{option}`, as in pl.concat_arr(columns)."
        if option == "times" and role == "prediction":
            cure += (
                " A model's curves go in as a two-dimensional NumPy array. To score only some of their "
                "times, keep only those columns of the array."
            )
        inner = self.columns[role].inner
        exact = inner if inner == pl.UInt128 else pl.Int128()
        return self.lists(noun[1], length, cure, role, exact if is_wide(inner) else _FLOAT)

    def lists(
        self, noun: str, length: int | None, cure: str, role: str = "prediction", dtype: pl.DataType = _FLOAT
    ) -> pl.Expr:
        """Read a List or Array of numbers, of one length or of any, as a List."""
        column = self.columns[role]
        if column.dtype != pl.Null and not (column.is_list and is_number(column.inner)):
            self.wrong_dtype(role, f"a List or Array of {noun}", cure)
        value = column.as_list.cast(pl.List(dtype))
        if length is not None:
            if isinstance(column.dtype, pl.Array) and column.dtype.size != length:
                self.wrong_dtype(role, f"a length of {length}", cure)
            self.refuse(role, value.list.len() != length, "a list of the wrong length", cure)
            # The formula runs beside the checks, and must not fail first with a message of Polars' own.
            self._well_formed.append((value.list.len() == length).fill_null(True))
        self.refuse_nan(role)
        return value

    def require(self, conditions: Callable[[Column], Iterable[pl.Expr]]) -> None:
        """Also leave out the rows on which either model's prediction fails a condition.

        Call this before anything else, since it changes which rows are kept.
        """
        if self.columns["prediction"].role == "prediction":
            met = (each for model in self.models for each in conditions(model))
            self.keep = pl.all_horizontal(self.keep, *met)

    def key(self, role: str) -> pl.Expr:
        """Read values of any hashable dtype that say which rows belong together."""
        column = self.columns[role]
        if column.dtype.is_object():
            self.wrong_dtype(role, "a key", "Convert it to text or numbers.")
        self.refuse_nan(role)
        return column.expr

    def identity(self, role: str) -> pl.Expr:
        """Read a `key` as integers, which sort several times faster than text and Structs.

        Two different values share a 64-bit hash with a chance of 5e-20.
        """
        key = self.key(role)
        return key if self.columns[role].dtype.is_integer() else key.hash()

    def cluster(self) -> pl.Expr:
        """The `identity` of each row's cluster."""
        self.refuse_missing("cluster", "cluster", "Give each of those rows a cluster, or drop them.")
        return self.identity("cluster")

    def _numeric(self, role: str) -> pl.Expr:
        column = self.columns[role]
        if not is_number(column.dtype):
            self.wrong_dtype(
                role, "a number", _pick_one(column) if column.is_list else "Cast it to a number."
            )
        self.refuse_nan(role)
        return column.expr

    # Refusing

    def wrong_dtype(self, role: str, wanted: str, cure: str) -> NoReturn:
        column = self.columns[role]
        cure += f" {READ_AS_TEXT}" if column.inner == pl.String else ""
        raise TypeError(f"{self.metric}: {column} has the wrong dtype, {column.dtype}, for {wanted}. {cure}")

    def refuse(self, role: str, condition: pl.Expr, fault: str, cure: str) -> None:
        """Fail the query if any kept row meets the condition. The fault recorded first is reported."""
        text = f"{self.columns[role]} has {fault}. {cure}"
        if not any(text == other and condition.meta.eq(known) for known, other in self._faults):
            self._faults.append((condition, text))
            self._causes[fault] = None

    def refuse_missing(self, role: str, noun: str, cure: str) -> None:
        """Refuse null and NaN in an input that every row needs. Call it before reading that input."""
        self._never_missing.add(role)
        parts = [self.columns[role], *self.columns[role].fields.values()]
        self.refuse(role, pl.any_horizontal(~part.complete for part in parts), f"a null {noun}", cure)
        if nans := [part.any(pl.Expr.is_nan) for part in parts if part.inner.is_float()]:
            self.refuse(role, pl.any_horizontal(nans), "NaN", cure.replace(".fill_null(", ".fill_nan("))

    def refuse_nan(self, role: str) -> None:
        column = self.columns[role]
        if column.inner.is_float() and role not in self._never_missing:
            effect = "" if role in null_keeps_row(self.metric) else " to leave those rows out"
            cure = f"If NaN means missing, use {_each(column, '.fill_nan(None)')}{effect}."
            self.refuse(role, column.any(pl.Expr.is_nan), "NaN", cure)

    def refuse_infinite(self, role: str) -> None:
        column = self.columns[role]
        if column.inner.is_float():
            # This takes half the time of `is_infinite`.
            infinite = column.any(lambda value: value.cast(pl.Float64).abs() == inf)
            self.refuse(role, infinite, "an infinite value", "Correct or drop those rows.")

    def _refuse_improbable(self, role: str, cure: str = "") -> None:
        for margin, advice in (
            (_ROUNDING, cure or "Convert percentages, logits or scores to probabilities."),
            (
                0.0,
                f"It is outside by no more than rounding, so use {_each(self.columns[role], '.clip(0, 1)')}.",
            ),
        ):
            outside = self.columns[role].any(partial(_is_outside, margin=margin))
            self.refuse(role, outside, "a probability outside [0, 1]", advice)

    def refuse_label(self, role: str, condition: pl.Expr, fault: str, cure: str) -> None:
        """Like `refuse`, and quote one of the values that meet the condition."""
        column = self.columns[role]
        found = pl.when(self.keep & condition).then(column.expr).max().cast(pl.String)
        text = pl.concat_str(pl.lit(f"{column} has {fault}, such as "), found, pl.lit(f". {cure}"))
        self.refuse_with(text, fault)

    def limit(self, size: int, cure: str = "Evaluate smaller groups.") -> None:
        """Fail the query if a group has more than this many rows, before a `table` of it is worked on."""
        text = f"a group has more than {size:,} rows, the most that it takes. {cure}"
        self._limits.append(size)
        self.refuse_with(pl.when(self.keep.len() > size).then(pl.lit(text)), "too many rows")

    def refuse_with(self, message: pl.Expr, fault: str) -> None:
        """Fail the query with this message, an aggregate, unless it is null. `fault` is a short summary."""
        if not any(message.meta.eq(known) for known in self._messages):
            self._messages.append(message)
            self._causes[fault] = None

    def checked(self, result: pl.Expr, origin: pl.Expr | None = None) -> pl.Expr:
        """The result, made to depend on all the checks that were recorded.

        A report stacks several models' predictions in one column. `origin` then holds the quoted name of the
        user's own column, for error messages.
        """
        subject, messages = f"{self.metric}: ", []
        if self._faults:
            code = pl.lit(None, pl.UInt8)
            for place, (condition, _) in reversed(list(enumerate(self._faults, 2))):
                code = pl.when(condition).then(pl.lit(place, pl.UInt8)).otherwise(code)
            # Whole texts in a list cost a tenth of `replace_strict`, which joins. An error prints the
            # list's first two items and its last, so those are blank, or it would show other faults' cures.
            texts = pl.lit(["", "", *(unparsable(text, subject) for _, text in self._faults), ""])
            messages.append(texts.list.get(self.kept(code).min()))
        if self._messages:
            messages.append(unparsable(_first(self._messages), subject))
        if not messages:
            return result
        message = _first(messages)
        if origin is not None:
            parts = message.str.splitn(str(self.columns["prediction"]), 2).struct
            named = pl.lit("the prediction (column "), origin, pl.lit(")")
            message = pl.coalesce(pl.concat_str(parts[0], *named, parts[1]), message)
        # The printed expression is the same whichever check fails, so it can only list them.
        causes = "; ".join(self._causes)
        ending = f"{self.metric}: refuses {causes}. The top of this error names the column and the cure."
        return pl.when(fails_on(message)).then(result).otherwise(last_words(ending))


def _first(values: Sequence[pl.Expr]) -> pl.Expr:
    return pl.coalesce(values) if len(values) > 1 else values[0]


def _is_outside(value: pl.Expr, margin: float) -> pl.Expr:
    return ~value.cast(pl.Float64).is_between(-margin, 1 + margin)


def _each(column: Column, call: str) -> str:
    """A call as it must be written to reach each value of a column."""
    return f"{_items(column)}.eval(pl.element(){call})" if column.is_list else call


def _items(column: Column) -> str:
    return ".arr" if isinstance(column.dtype, pl.Array) else ".list"


def _pick_one(column: Column) -> str:
    return (
        f"Pick one item, such as one class or one time of a curve, as in {_items(column)}.get(1). "
        "A method that takes `classes=` reads whole lists with it."
    )
