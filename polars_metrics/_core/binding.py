"""Name a value so that Polars computes it once.

Polars expressions have no `let`: inside a group, an expression that is used twice is computed twice, and
a chain of such steps grows exponentially. `list.eval` is the way out. Its input is computed once, and its
body can read that input any number of times through `pl.element()`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from typing import TypeVar

import polars as pl

_Text = TypeVar("_Text", str, pl.Expr)


@lru_cache(maxsize=1024)
def field(name: str) -> pl.Expr:
    """Refer to a column of a `Table`, or to a value of `within`."""
    return pl.element().struct.field(name)


def record(values: Mapping[str, pl.Expr]) -> pl.Expr:
    """A struct with a field for each of the values."""
    return pl.struct([value.alias(name) for name, value in values.items()])


def within(body: pl.Expr, /, **values: pl.Expr) -> pl.Expr:
    """Evaluate `body`, in which `field(name)` stands for each of the `values`."""
    return pl.list(record(values)).list.eval(body).list.first()


def let(body: Callable[..., pl.Expr], /, **values: pl.Expr) -> pl.Expr:
    """Call `body` with a reference to each of the `values`, in order."""
    return within(body(*map(field, values)), **values)


def chain(lists: pl.Expr, steps: Sequence[pl.Expr]) -> pl.Expr:
    """Evaluate each step on the lists that the one before it gives."""
    for step in steps:
        lists = lists.list.eval(step)
    return lists


def only_if(condition: pl.Expr, work: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """Apply `work` to the lists in `pl.element()` that meet a condition, and leave the others unchanged.

    Polars may evaluate `when().then(work)` on every list, so `work` is given empty lists in place of the
    others. Do not give it null lists instead: among those, `list.eval` takes time and memory in proportion to
    the number of lists times the number of items.
    """
    lists = pl.element()
    return pl.when(condition).then(work(lists.list.head(lists.list.len() * condition))).otherwise(lists)


def holds_unless(message: pl.Expr) -> pl.Expr:
    """True where the message is null. Anywhere else, the query fails with that message."""
    return fails_on(unparsable(message))


def fails_on(duration: pl.Expr) -> pl.Expr:
    """True where an `unparsable` message is null. Anywhere else, the query fails with it.

    Polars has no expression that raises an error. So the message is passed as an invalid duration, which
    Polars quotes in its own error: once, in full and whatever `pl.Config` says. A failed cast would guarantee
    none of those three.
    """
    return pl.lit(date.min).dt.offset_by(duration).is_null()


def unparsable(message: _Text, subject: str = "") -> _Text:
    """A message, after its subject, as an invalid duration."""
    # A blank line ends the message, so a label that it quotes must not hold one.
    start, end = f"0\n\n    {subject}", "\n\n"
    if isinstance(message, str):
        return start + message.replace("\n", "\\n") + end
    return pl.concat_str(pl.lit(start), message.str.replace_all("\n", "\\n", literal=True), pl.lit(end))


def last_words(text: str) -> pl.Expr:
    """A null whose printed form ends with the text.

    Polars prints the whole expression after an error message. The message then scrolls out of sight, and the
    user sees only the end of the expression.
    """
    name = f"\n\n    {text}\n\n"
    return pl.struct(pl.lit(None).alias(name)).struct.field(name)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Strip the plan and the printed expression from our errors, in a query that the package collects."""
    try:
        yield
    except pl.exceptions.InvalidOperationError as error:
        if message := re.search(r"'0\n\n    (.*?)\n\n'", str(error), re.DOTALL):
            raise pl.exceptions.InvalidOperationError(message[1]) from None
        raise
    except TypeError as error:
        raise TypeError(re.split(r"\n\n(?:Resolved plan until|This error occurred)", str(error))[0]) from None


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of each group, held as one list of structs and handled like a small frame.

    Expressions given to the methods name columns with `field`. They see one group at a time, so they may
    sort, accumulate and aggregate; an aggregate beside a full column is repeated on every row.
    """

    lists: pl.Expr
    columns: tuple[str, ...]
    shuffled: bool = False
    """Whether the rows may no longer be in the order in which they were collected."""

    @classmethod
    def of(cls, **columns: pl.Expr) -> Table:
        """Collect some columns into a table.

        This also works inside another table. `column` or `value` then returns a result to the outer table.
        """
        return cls(record(columns).implode(), tuple(columns))

    @classmethod
    def row(cls, **values: pl.Expr) -> Table:
        """A table of one row, for arithmetic on a group's totals in named steps."""
        return cls(pl.list(record(values)), tuple(values))

    def inside(self) -> Table:
        """The same rows as a nested table, for use in an expression that is passed to this table's `value`.

        Steps on the nested table do not lengthen this table's chain of `list.eval`, which is slow to plan.
        """
        return Table(pl.element().implode(), self.columns, self.shuffled)

    def then(self, steps: Callable[[Table], Table]) -> Table:
        """Take several steps on the table `inside` this one, so that they add only one to its chain."""
        result = steps(self.inside())
        return replace(result, lists=self.lists.list.eval(result.lists.explode()))

    def select(self, *kept: str, where: pl.Expr | None = None, **added: pl.Expr) -> Table:
        """Keep and add columns, and then keep the rows `where` a condition on the old columns holds."""
        if unknown := set(kept).difference(self.columns):
            raise KeyError(f"A table of {self.columns} has no {unknown}.")
        row = pl.struct([*map(field, kept), *(value.alias(name) for name, value in added.items())])
        lists = self.lists.list.eval(row if where is None else row.filter(where))
        return Table(lists, (*kept, *added), self.shuffled)

    def with_columns(self, **added: pl.Expr) -> Table:
        return self.select(*(name for name in self.columns if name not in added), where=None, **added)

    def filter(self, condition: pl.Expr) -> Table:
        return replace(self, lists=self.lists.list.eval(pl.element().filter(condition)))

    def empty_unless(self, condition: pl.Expr) -> Table:
        """Keep all the rows of a group that meets a condition, and none of any other."""
        size = pl.when(condition).then(pl.element().len()).otherwise(0)
        return replace(self, lists=self.lists.list.eval(pl.element().head(size)))

    def sort(self, *by: pl.Expr, descending: bool = False, stable: bool = False) -> Table:
        ordered = pl.element().sort_by(by, descending=descending, maintain_order=stable)
        return Table(self.lists.list.eval(ordered), self.columns, shuffled=True)

    def numbered(self, name: str) -> Table:
        """Replace a column of keys by their dense ranks in the group, so that `.over` may use it.

        Inside a table, `.over(key)` makes each group pay for every distinct key of all the groups together.
        With keys such as ids, that is quadratic. So `.over` needs keys that all groups share, such as ranks,
        bins or positions in a list of classes.
        """
        return self.with_columns(**{name: field(name).rank("dense")})

    def per(self, key: pl.Expr, *, shared: bool = False, **aggregates: pl.Expr) -> Table:
        """Group the rows by a key and aggregate, as `group_by` does. The result has no fixed order.

        Give `shared` if all groups draw their keys from one small set. Otherwise the keys are first replaced
        by numbers, for the reason that `numbered` gives. Sorting and numbering the runs is faster than
        calling it.
        """
        table, key = (self, key) if shared else (self.sort(key).with_columns(run=key.rle_id()), field("run"))
        rows = record(aggregates).over(key, mapping_strategy="explode")
        return Table(table.lists.list.eval(rows), tuple(aggregates), shuffled=True)

    def column(self, value: pl.Expr) -> pl.Expr:
        """One value for each row."""
        return self.lists.list.eval(value).explode()

    def value(self, aggregate: pl.Expr) -> pl.Expr:
        """Reduce each group to one value."""
        return self.lists.list.eval(aggregate).list.first()

    def reduce(self, body: Callable[..., pl.Expr], /, **aggregates: pl.Expr) -> pl.Expr:
        """Compute each of the `aggregates` once, and combine them with `body`."""
        return self.select(where=None, **aggregates).value(body(*map(field, aggregates)))

    def to_list(self, *optional: str) -> pl.Expr:
        """The rows as a result: null for a group with no row, or with a null outside an `optional` column."""
        whole = pl.all_horizontal(
            field(name).is_not_null() for name in self.columns if name not in optional
        ).all()
        defined = (pl.element().len() > 0) & whole
        return self.value(pl.when(defined).then(pl.element().implode()))
