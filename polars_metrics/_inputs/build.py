"""Turn a formula and its arguments into a named expression.

`pl.pipe_with_dtype`, which Polars marks as unstable, is used here and nowhere else. It calls back while
the plan is resolved, once for each column that the receiver selects, and nothing of it is left at run time.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache, partial

import polars as pl

from polars_metrics._core.brevity import BRIEF
from polars_metrics._core.declarations import DECLARATIONS, Declaration
from polars_metrics._inputs.columns import KEYS, Column, IntoColumn, parse
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.tallied import PROBE, with_counts

Reader = Callable[[str, Mapping[str, Column]], Rows]


@dataclass(frozen=True, eq=False)
class Term:
    """One call of a metric on one model, once Polars has resolved its columns."""

    metric: str
    columns: Mapping[str, Column]
    formula: Callable[[Rows], pl.Expr]
    reader: Reader
    origin: pl.Expr | None

    @property
    def declaration(self) -> Declaration:
        return DECLARATIONS[self.metric]

    def result(self, *, checked: bool = True) -> pl.Expr:
        rows = self.reader(self.metric, self.columns)
        return rows.finish(self.formula(rows), self.origin, checked=checked)

    def read(self) -> Rows:
        """Its rows, with all that the formula notes on them."""
        rows = self.reader(self.metric, self.columns)
        self.formula(rows)
        return rows


_SUBSTITUTE: ContextVar[Callable[[Term], pl.Expr]] = ContextVar("substitute")


@contextmanager
def substituting(substitute: Callable[[Term], pl.Expr]) -> Iterator[None]:
    """In the plans that Polars resolves inside this block, each metric is what `substitute` makes of it.

    The bootstrap has no other way to see the metrics inside a user's expression.
    """
    token = _SUBSTITUTE.set(substitute)
    try:
        yield
    finally:
        _SUBSTITUTE.reset(token)


def build(
    metric: str,
    formula: Callable[[Rows], pl.Expr],
    arguments: Mapping[str, IntoColumn],
    reader: Reader = Rows,
    origin: pl.Expr | None = None,
    key: Hashable | None = None,
) -> pl.Expr:
    """The expression of a metric. The first of the `arguments` is the receiver.

    Give a `key` that stands for the `formula` and the `reader`, if there is one, and an equal call on columns
    of the same names and dtypes will reuse the resolved expression.
    """
    inputs = [parse(role, value) for role, value in arguments.items()]
    receiver = inputs[0]
    expands = _may_expand(next(iter(arguments.values())))
    selection = expands and receiver.meta.is_column_selection()
    if expands and not selection:
        # A selector inside an expression may give several outputs (`selector * 2`) or one
        # (`pl.concat_arr(selector)`). The width of this extra input says which.
        inputs.append(pl.concat_arr(receiver.is_null()))
    # If the prediction is a single column, the width of any other selector is found in the same way.
    measured = [role for role, value in arguments.items() if not expands and _may_expand(value)]
    inputs += [pl.concat_arr(parse(role, arguments[role]).is_null()) for role in measured]
    inputs.append(PROBE)
    return pl.pipe_with_dtype(
        inputs, partial(_resolve, metric, formula, reader, origin, key, tuple(arguments), measured, selection)
    )


def _may_expand(value: IntoColumn) -> bool:
    return isinstance(value, pl.Expr) and value.meta.has_multiple_outputs()


def _resolve(
    metric: str,
    formula: Callable[[Rows], pl.Expr],
    reader: Reader,
    origin: pl.Expr | None,
    key: Hashable | None,
    roles: tuple[str, ...],
    measured: list[str],
    selection: bool,
    inputs: list[tuple[pl.Expr, pl.DataType]],
) -> pl.Expr:
    columns = {role: Column(role, *typed) for role, typed in zip(roles, inputs, strict=False)}
    columns = with_counts(metric, columns, inputs[-1][1])
    widths = [dtype.size for _, dtype in inputs[len(roles) :] if isinstance(dtype, pl.Array)]
    for role, width in zip(measured, widths, strict=False):
        if width > 1:
            cure = "Wrap them in pl.struct." if role in KEYS else "Call the method once for each."
            raise TypeError(f"{metric}: `{role}` selects {width} columns, and takes one. {cure}")
    several = any(width > 1 for width in widths)
    name = f"{metric}_difference" if "versus" in columns else metric
    if selection or several:
        name = f"{columns[roles[0]].name}_{name}"
    term = Term(metric, columns, formula, reader, origin)
    if (substitute := _SUBSTITUTE.get(None)) and metric in DECLARATIONS:
        return substitute(term).alias(name)

    def resolved() -> pl.Expr:
        return term.result().alias(name)

    if key is None or not all(
        each.expr.meta.is_column_selection(allow_aliasing=True) for each in columns.values()
    ):
        return resolved()
    read = ((role, each.name, each.dtype, *each.expr.meta.root_names()) for role, each in columns.items())
    return remembered(
        _Work((name, key, BRIEF.get(), origin is None or origin.meta.serialize(), *read), resolved)
    )


@dataclass(frozen=True)
class _Work:
    key: Hashable
    run: Callable[[], pl.Expr] = field(compare=False)


@lru_cache(maxsize=256)
def remembered(work: _Work) -> pl.Expr:
    """On a thousand rows, making an expression in Python takes about as long as the query itself."""
    return work.run()
