"""One line of the checklist: a method, its columns and its options.

Each module here lists the `CASES` of a family, and in `FIELDS` the fields of its Structs and curves.
"""

import inspect
import os
import zlib
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from definitions import twin

import polars_metrics as pm
from polars_metrics._core.declarations import DECLARATIONS

FIELDS = {}
# The options that name a column when they are text.
COLUMN_OPTIONS = ("versus", "threshold", "entry", "strata")
# The fields that are counts, and the power of the weights in each.
COUNTS = dict.fromkeys(["tp", "fp", "fn", "tn", "n", "at_risk"], 1) | dict.fromkeys(
    ["concordant", "discordant", "tied_risk"], 2
)


@dataclass(frozen=True, eq=False)
class Case:
    method: str
    columns: tuple
    options: dict
    own_dtype: object = None
    """A function from whether there are weights to the result's dtype, where `FIELDS` cannot say it."""

    def __str__(self):
        unprintable = pl.DataFrame | pl.Series | list
        shown = (
            key if isinstance(v, unprintable) or callable(v) else f"{key}={v}"
            for key, v in self.options.items()
        )
        return "-".join([self.method, self.columns[0], *shown])

    @property
    def turn(self):
        """Picks an engine, weights or options where a test cannot afford them all. It follows from the name,
        so a new case changes no other's turn. POLARS_METRICS_TURN=1, 2 and 3 run the other combinations."""
        return zlib.crc32(str(self).encode()) + int(os.environ.get("POLARS_METRICS_TURN", "0"))

    def having(self, **options):
        return replace(self, options=self.options | options)

    @property
    def declaration(self):
        return DECLARATIONS[self.method]

    @property
    def parameters(self):
        return inspect.signature(getattr(pm.Metrics, self.method)).parameters

    @property
    def column_options(self):
        return {key: v for key, v in self.options.items() if key in COLUMN_OPTIONS and isinstance(v, str)}

    @property
    def roles(self):
        """The column that each data argument reads."""
        receiver = "time" if self.declaration.reads == "time" else "prediction"
        return (
            dict(zip([receiver, *list(self.parameters)[1:]], self.columns, strict=False))
            | self.column_options
        )

    @property
    def name(self):
        return f"{self.method}_difference" if "versus" in self.options else self.method

    @property
    def has_interval(self):
        return "ci" in self.options or "versus" in self.options

    @property
    def takes_weight(self):
        """A line with an interval is about a textbook method, which with weights only concordance keeps."""
        general = (
            not self.has_interval or self.declaration.reads == "risk" or self.declaration.gives == "curve"
        )
        return "weight" in self.parameters and general and self.method != "count"

    def expr(self, weight=None, receiver=None, **changes):
        options = self.options | changes | ({} if weight is None else {"weight": weight})
        if self.has_interval and "interval" in self.parameters:
            # The twins of these methods give the classical limits.
            options = {"interval": "normal"} | options
        metrics = (pl.col(self.columns[0]) if receiver is None else receiver).metrics
        return getattr(metrics, self.method)(*self.columns[1:], **options)

    def expected(self, frame, weight=None):
        """The twin's value for each group `g` of a frame."""
        arrays, w, keep = read(frame, self.roles, weight, self.declaration.keeps_nulls)
        options = dict(self.options)
        if "censoring" in options:
            follow_up = {role: self.roles[role] for role in ("time", "event")}
            training, training_w, usable = read(options["censoring"], follow_up, weight)
            options["censoring"] = (training["time"][usable], training["event"][usable], training_w[usable])
        results, g, definition = {}, frame["g"].to_numpy(), twin(self.method)
        for key in np.unique(g).tolist():
            rows = keep & (g == key)
            data = {role: values[rows] for role, values in arrays.items()}
            named = {name: data.pop(name) for name in self.column_options}
            results[key] = definition(*data.values(), w=w[rows], **options | named)
        return results

    def dtype(self, weighted=False):
        def struct(names):
            counts = pl.Float64 if weighted else pl.Int64
            return pl.Struct({name: counts if name in COUNTS else pl.Float64 for name in names.split()})

        if self.own_dtype is not None:
            return self.own_dtype(weighted)
        if self.declaration.gives == "curve" and not (
            self.declaration.reads == "time" and "at" in self.options
        ):
            return pl.List(struct(FIELDS[self.method] + " lower upper" * self.has_interval))
        if self.has_interval:
            return struct("estimate se lower upper" + " p_value" * ("versus" in self.options))
        if self.declaration.gives == "struct":
            return struct(FIELDS[self.method])
        return pl.Int64 if self.method == "count" else pl.Float64


def read(frame, roles, weight, keeps_nulls=()):
    """The columns as arrays of their own precision, the weights, and which rows count."""
    w = np.ones(frame.height) if weight is None else frame[weight].fill_null(0).to_numpy().astype(float)
    arrays, keep = {}, w > 0
    for role, name in roles.items():
        column = frame[name]
        if role == "sensitive" or (role in keeps_nulls and column.has_nulls()):
            # NumPy's scalars keep the column's precision.
            values = zip(column.fill_null(strategy="forward").to_numpy(), column.is_null(), strict=True)
            arrays[role] = np.array([None if missing else value for value, missing in values], dtype=object)
        elif column.dtype.is_nested():
            lists = column.to_list()
            whole = [values is not None and None not in values for values in lists]
            width = max(len(values or ()) for values in lists)
            filled = [values if ok else [0] * width for values, ok in zip(lists, whole, strict=True)]
            arrays[role], keep = np.array(filled), keep & whole
        else:
            arrays[role] = column.fill_null(strategy="forward").fill_null(strategy="backward").to_numpy()
            keep = keep & column.is_not_null().to_numpy()
    return arrays, w, keep


def case(method, columns, dtype=None, **options):
    return Case(method, tuple(columns.split()), options, dtype)
