"""Users' names and values as text.

A user's text reaches a chart only as a value in a column that we named, in a scale's domain, or as the title
of an axis. Vega would read it as a path if it were a field's name, and Vega-Lite pastes a field's title into
expressions.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

import polars as pl

from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import EventBy, Outcome, endpoint_of
from polars_metrics._inputs.weights import Weight, weight_columns
from polars_metrics._results.design import percent
from polars_metrics._results.group_labels import group_label, refuse_unlabelled
from polars_metrics._results.metric_names import title_of

TOO_FEW = "fewer than {} rows"
"""What a chart writes in place of a result that `min_n` hides."""
_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
# Labels that break Vega. It looks labels up in plain JavaScript objects, where these names exist already.
_RESERVED = re.compile(
    r"(?:if|constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(?:Locale)?String|valueOf"
    r"|__(?:proto|(?:define|lookup)[GS]etter)__) *"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")
_SCRIPT = re.compile(r"<(?=/script|!--)", re.IGNORECASE)
INERT = "<\N{WORD JOINER}"


def printable(text: str, form: str = "<{}>") -> str:
    """Spell out the characters that SVG cannot hold, as in `<U+001B>`. They would abort the renderer."""
    return _CONTROL.sub(lambda found: form.format(f"U+{ord(found[0]):04X}"), text)


def drawable(label: str) -> str:
    """A label that breaks neither Vega nor the script in which Altair's HTML holds the chart.

    A name such as `constructor` gets a space, which Vega trims. A `<` that would end or prolong the script is
    followed by a character of no width.
    """
    label = _SCRIPT.sub(INERT, printable(label))
    return f"{label} " if _RESERVED.fullmatch(label) else label


def text(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """A value as a label. A null is written `null`, and a text that could be misread is put in quotes."""
    label = group_label([(value, dtype)])
    quoted = pl.concat_str(pl.lit('"'), label, pl.lit('"'))
    return (
        pl.when(label.str.contains(r'^null$|^$|^\s|\s$|^".*"$'))
        .then(quoted)
        .otherwise(label)
        .fill_null("null")
    )


def described(keys: Mapping[str, str], schema: pl.Schema, option: str = "by") -> list[pl.Expr]:
    """`name: value` for each of the user's columns. `keys` maps their names to those in the frame."""
    for name, key in keys.items():
        refuse_unlabelled(option, name, schema[key])
    return [pl.lit(f"{name}: ") + text(pl.col(key), schema[key]) for name, key in keys.items()]


def joined(*parts: pl.Expr) -> pl.Expr:
    return pl.concat_str(parts, separator=", ", ignore_nulls=True) if parts else pl.lit("")


def count(value: pl.Expr) -> pl.Expr:
    """A whole number, with commas between the thousands."""
    digits = value.round().cast(pl.Int64).cast(pl.String)
    return digits.str.reverse().str.replace_all(r"(\d{3})\B", "$1,").str.reverse()


def horizon(y: Outcome, word: str) -> str:
    """The end of a title, such as " by time 5", if the outcome is censored."""
    if not isinstance(y, EventBy):
        return ""
    time = endpoint_of(y).at
    if not isinstance(time, timedelta):
        return f" {word} time {time:.6g}"
    at = pl.Series("at", [time])
    value, unit = in_units(at)
    return f" {word} {at.to_frame().select(value).item():.6g} {unit}"


def are_counts(y: Outcome, weight: Weight | None) -> bool:
    """Whether totals are numbers of rows, and not sums of weights."""
    return "weight" not in weight_columns(weight) and not isinstance(y, EventBy)


def outcomes(y: Outcome, positive: Label | None, *usual: str) -> list[str]:
    """The names of the positive and the negative class."""
    if isinstance(y, EventBy):
        return [f"Event{horizon(y, 'by')}", f"No event{horizon(y, 'by')}"]
    return list(usual) if positive is None else [str(positive), f"Not {positive}"]


def in_text(metric: str) -> str:
    """A metric's title within a sentence. Abbreviations, people's names and a user's own label stay."""
    title = title_of(metric)
    is_word = re.match(r"(?!Brier|Cox|Gini|Jaccard|Poisson)[A-Z][a-z]+( |$)", title)
    return title[0].lower() + title[1:] if is_word and title != metric else title


def listed(names: Sequence[str], most: int = 8) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    names = [*names[: most - 1], f"{len(names) - most + 1:,} more"] if len(names) > most else names
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def with_level(ci: float | None, what: str) -> str:
    """`, with 95% confidence bands`, or nothing."""
    return "" if ci is None else f", with {percent(ci)} confidence {what}"


def level_name(ci: float | None) -> str:
    return "CI" if ci is None else f"{percent(ci)} CI"


def in_units(durations: pl.Series) -> tuple[pl.Expr, str]:
    """A column of Durations as numbers of the largest unit that suits them, and that unit."""
    last = max(durations.dt.total_seconds().abs(), default=0)
    unit = next((unit for unit, seconds in _SECONDS.items() if last >= 2 * seconds), "seconds")
    return pl.col(durations.name).dt.total_seconds(fractional=True) / _SECONDS[unit], unit


def distinct(labels: Iterable[str]) -> list[str]:
    """Number the labels that repeat, which a chart would otherwise draw as one."""
    seen: list[str] = []
    for label in map(printable, labels):
        candidate, count = label, 1
        while candidate in seen:
            count += 1
            candidate = f"{label} ({count})"
        seen.append(candidate)
    return seen


def shortened(labels: Iterable[str], length: int) -> dict[str, str]:
    """Cut out the middle of each long label, unless two would then look the same."""
    half = length // 2
    short = {
        label: label if len(label) <= length else f"{label[:half]}…{label[1 - half :]}" for label in labels
    }
    return short if len(set(short.values())) == len(short) else {label: label for label in short}
