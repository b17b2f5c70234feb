"""Read true and predicted labels. Nothing is guessed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polars_metrics._core.binding import let
from polars_metrics._inputs.checks import READ_AS_TEXT
from polars_metrics._inputs.columns import is_number, is_text
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.thresholds import meets, meets_own

_ASK_THRESHOLD = "For a score, give `threshold=`."
_ASK_CAST = "For labels, cast them to integers."


@dataclass(frozen=True)
class Cut:
    """How a prediction becomes a yes or a no."""

    threshold: float | None
    """A threshold for all rows. One that differs by row is the input `threshold`."""
    positive: Label | None
    many_classes: str = ""
    """The options, if any, with which this metric would take more than two labels."""


def outcome(rows: Rows, positive: Label | None) -> pl.Expr:
    """Whether each row's `y` is the positive class."""
    return _binary(rows, ["y"], positive, "")[0] if rows.case is None else rows.case


def decisions(rows: Rows, cut: Cut) -> tuple[pl.Expr, pl.Expr]:
    """Whether each row is positive, and whether it is predicted to be.

    For a metric that takes no outcome, both expressions are the predicted label.
    """
    rows.labels = _decisions(rows, cut)
    return rows.labels


def _decisions(rows: Rows, cut: Cut) -> tuple[pl.Expr, pl.Expr]:
    labelled, column = ["y"] if "y" in rows.columns else [], rows.columns["prediction"]
    hint = f" For more than two classes, give {cut.many_classes}." if cut.many_classes else ""
    if "threshold" in rows.columns:
        predicted = meets_own(column, rows.score(), rows.columns["threshold"], rows.score("threshold"))
    elif cut.threshold is not None:
        predicted = meets(column, rows.score(), cut.threshold)
    elif column.dtype.is_float() or column.is_list:
        predicted = _probability(rows, cut.positive, hint) >= 0.5
    else:
        flags = _binary(rows, [*labelled, "prediction"], cut.positive, hint)
        return flags[0] if rows.case is None else rows.case, flags[-1]
    if labelled:
        return _binary(rows, labelled, cut.positive, hint)[0], predicted
    return predicted if rows.case is None else rows.case, predicted


def _probability(rows: Rows, positive: Label | None, hint: str) -> pl.Expr:
    """Read a float prediction as a probability.

    If it holds only 1 and the `positive` label, it may be labels that a cut at 0.5 would misread. That is an
    error.
    """
    value = rows.probability(cure=f"{_ASK_THRESHOLD} {_ASK_CAST}{hint}")
    if positive is not None and not isinstance(positive, str) and positive != 1:
        labels_only = rows.kept((value == 1) | (value == float(positive))).min()
        text = (
            f"{rows.columns['prediction']} has floats that could be labels, or probabilities of "
            f"`positive={positive!r}`. {_ASK_CAST} For probabilities, give `threshold=0.5`."
        )
        rows.refuse_with(pl.when(labels_only).then(pl.lit(text)), "floats that could be labels")
    return value


def zero_or_one(rows: Rows, role: str, cure: str) -> pl.Expr:
    column = rows.columns[role]
    if not is_number(column.dtype):
        rows.wrong_dtype(role, "Boolean or 0/1 labels", cure)
    if not column.dtype.is_numeric():
        return column.expr.cast(pl.Boolean)
    rows.refuse_nan(role)
    rows.refuse_label(role, (column.expr != 0) & (column.expr != 1), "labels other than 0 and 1", cure)
    return column.expr == 1


def _binary(rows: Rows, roles: Sequence[str], positive: Label | None, hint: str) -> list[pl.Expr]:
    hints = {role: f"{hint} {_ASK_THRESHOLD}" if role == "prediction" else hint for role in roles}
    if positive is None:
        if "y" in roles and rows.columns["y"].dtype.is_float():
            hints["y"] += " If this is the prediction, swap the two: the prediction comes first."
        return [
            zero_or_one(rows, role, f"Name the positive label with `positive=`.{hints[role]}")
            for role in roles
        ]
    labels = [_like(rows, role, positive, f"`positive={positive!r}`", hints[role]) for role in roles]
    common = pl.String if isinstance(positive, str) else pl.Float64
    if not isinstance(positive, str) and all(rows.columns[role].dtype.is_integer() for role in roles):
        common = pl.Int128  # type: ignore[assignment]
    value = int(positive) if isinstance(positive, bool) else positive
    others = [pl.when(rows.keep & (label != value)).then(label) for label in labels]
    as_text = any(rows.columns[role].dtype == pl.String for role in roles)
    subject = " with ".join(str(rows.columns[role]) for role in roles)

    def message(low: pl.Expr, high: pl.Expr) -> pl.Expr:
        return pl.when(low != high).then(
            pl.concat_str(
                pl.lit(f"{subject} has more than one label besides `positive={positive!r}`, such as '"),
                low,
                pl.lit("' and '"),
                high,
                pl.lit(
                    "'. Check the spelling, or for one class against the rest give a Boolean, as in "
                    f"pl.col(name) == label.{hints[roles[-1]]}{f' {READ_AS_TEXT}' * as_text}"
                ),
            )
        )

    low = pl.min_horizontal(other.min().cast(common) for other in others)
    high = pl.max_horizontal(other.max().cast(common) for other in others)
    rows.refuse_with(let(message, low=low, high=high), "a third label")
    return [label == value for label in labels]


def _like(rows: Rows, role: str, example: Label, source: str, hint: str = "") -> pl.Expr:
    """Read labels that can be compared with an example."""
    column = rows.columns[role]
    text = isinstance(example, str)
    if column.dtype == pl.Null:
        return column.expr.cast(pl.String if text else pl.Int64)
    if not (is_text(column.dtype) if text else is_number(column.dtype)):
        rows.wrong_dtype(role, f"labels like {source}", f"Cast one to the type of the other.{hint}")
    rows.refuse_nan(role)
    if column.dtype == pl.Boolean:
        return column.expr.cast(pl.Int8)
    return column.expr.cast(pl.String) if text else column.expr


def class_labels(rows: Rows, classes: Sequence[Label] | None) -> tuple[pl.Expr, pl.Expr]:
    """True and predicted labels of any number of classes, in one dtype. With `classes`, positions in it."""
    if classes is not None:
        return class_index(rows, classes), predicted_class(rows, classes)
    if rows.columns["prediction"].is_list:
        rows.wrong_dtype("prediction", "labels", "For lists of scores, give their order as `classes=`.")
    dtypes = [rows.columns[role].dtype for role in ("y", "prediction")]
    example: Label = "" if any(map(is_text, dtypes)) else 0
    labels = []
    for role in ("y", "prediction"):
        label = _like(rows, role, example, "the text of the other column" if example == "" else "0, 1, 2")
        dtype = rows.columns[role].dtype
        if dtype.is_float() or dtype.is_decimal():
            whole = (label == label.floor()) & label.cast(pl.Float64).is_finite()
            cure = "With several classes, give the labels themselves, not probabilities."
            rows.refuse_label(role, ~whole, "labels that are not whole numbers", cure)
        wide = any(dtype in (pl.UInt64, pl.Int128) for dtype in dtypes)
        labels.append(label if example == "" else label.cast(pl.Int128 if wide else pl.Int64, strict=False))
    return labels[0], labels[1]


def predicted_class(rows: Rows, classes: Sequence[Label]) -> pl.Expr:
    """The position in `classes` of each row's predicted label, or of the first of its highest scores."""
    if rows.columns["prediction"].is_list:
        return rows.scores(len(classes), "classes").list.arg_max()
    return class_index(rows, classes, "prediction")


def class_index(rows: Rows, classes: Sequence[Label], role: str = "y") -> pl.Expr:
    """The position of each row's label in `classes`."""
    label = _like(rows, role, classes[0], f"{classes[0]!r} in `classes`")
    known = pl.Series(classes, strict=False)
    exact = rows.columns[role].dtype.is_integer() and known.dtype.is_integer()
    if exact and (known.diff() == 1).all():
        # The usual 0, 1, 2 and so on need no look-up, which takes several times as long.
        place = label.cast(pl.UInt32, wrap_numerical=True) - pl.lit(known[0] % 2**32, pl.UInt32)
        index: pl.Expr = pl.when(label.is_between(known[0], known[-1])).then(place)
    else:
        if not isinstance(classes[0], str):
            dtype = pl.Int128 if exact else pl.Float64
            label, known = label.cast(dtype), known.cast(dtype)
        index = label.replace_strict(known, range(len(classes)), default=None, return_dtype=pl.UInt32)
    cure = "Add them to `classes`, or drop those rows."
    rows.refuse_label(role, index.is_null(), "labels that are not in `classes`", cure)
    return index
