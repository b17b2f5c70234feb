"""Turn a table of results into text for a paper."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from polars_metrics._inputs import frames, options
from polars_metrics._pages.cell_texts import ABSENT, read_rows
from polars_metrics._results.checks import checked, repeated_keys
from polars_metrics._results.columns import DESIGN, LEVEL, Roles, result_roles
from polars_metrics._results.group_labels import OVERALL, group_label, refuse_unlabelled
from polars_metrics._results.metric_names import title_of

Cells = dict[int, str]
"""The texts of a column, by the line of the wide table."""

# Values that describe a line, and so get one column for all the models if those agree.
NOTES = (LEVEL, DESIGN, "n", "n_missing", "events", "n_groups", "n_undefined", "reference")
_MOST_MODELS_AS_COLUMNS = 4


@dataclass(frozen=True)
class TextColumn:
    """A column of the wide table."""

    name: str | None
    """The name of a key, a note or one of a model's columns, such as "ratio". None for the estimate."""
    model: str | None
    texts: list[str]


def format_report(report: frames.AnyFrame, *, digits: int | Literal["auto"] = "auto") -> pl.DataFrame:
    """A wide table of text for a paper, with a column for each model and cells like `0.705 (0.671 to 0.740)`.

    Metrics get readable names, and an undefined value is a dash. Differences, ratios, p-values and verdicts
    follow their model's column. The level, the design, counts and references have one column if the models
    agree on them. More than four models are rows. `pm.write_html` puts the same table on a page.

    Parameters
    ----------
    report
        A report, or the result of `fairness_table`, `check`, `summarize`, `compare_folds`, `pool`,
        `bootstrap` or `find_slices`, eager or lazy. Rows and models keep their order.
    digits
        The number of decimals. A p-value has at least three. `"auto"` gives three, and a ratio two, with more
        where a number would read as one of its limits, as 0 or 1, or as a ratio of 0.80 or 1.25. Estimates
        without intervals get enough to tell the models apart. Huge and tiny numbers get an exponent.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 1, 1, 0] * 10, "old": [0, 1, 0, 1] * 10, "new": [0, 1, 1, 1] * 10})
    >>> report = pm.classification_report(df, ["old", "new"], "y", metrics=["ppv", "npv"], ci=0.95)
    >>> pm.format_report(report, digits=2)
    shape: (2, 6)
    ┌────────┬──────────┬─────┬────────┬─────────────────────┬─────────────────────┐
    │ metric ┆ ci_level ┆ n   ┆ events ┆ old                 ┆ new                 │
    │ ---    ┆ ---      ┆ --- ┆ ---    ┆ ---                 ┆ ---                 │
    │ str    ┆ str      ┆ str ┆ str    ┆ str                 ┆ str                 │
    ╞════════╪══════════╪═════╪════════╪═════════════════════╪═════════════════════╡
    │ PPV    ┆ 95%      ┆ 40  ┆ 20     ┆ 0.50 (0.30 to 0.70) ┆ 0.67 (0.49 to 0.81) │
    │ NPV    ┆ 95%      ┆ 40  ┆ 20     ┆ 0.50 (0.30 to 0.70) ┆ 1.00 (0.72 to 1.00) │
    └────────┴──────────┴─────┴────────┴─────────────────────┴─────────────────────┘
    """
    if digits != "auto":
        digits = options.integer("digits", digits, 0, 17, note="Or give 'auto'.")
    columns = wide_columns(frames.collect(frames.lazy(report)), digits)
    # A model's own column always has its name. Any other header that is taken gets an underscore.
    taken = {column.model for column in columns if column.model is not None}
    texts = {}
    for column in columns:
        if column.model is None:
            header = frames.unused_name("estimate" if column.name is None else column.name, taken)
        else:
            header = (
                frames.unused_name(f"{column.model} {column.name}", taken) if column.name else column.model
            )
        taken.add(header)
        texts[header] = column.texts
    return pl.DataFrame(texts, schema=dict.fromkeys(texts, pl.String))


def wide_columns(table: pl.DataFrame, digits: int | Literal["auto"]) -> list[TextColumn]:
    """The keys, then the notes that all models share, then each model's columns."""
    roles = result_roles(table.schema)
    keys, values = roles.keys, roles.values
    if "estimate" not in values and "versus" in values:
        # After `compare_folds`, a row has one number, and `versus` says what that number is about.
        keys, values = [*keys, "versus"], [name for name in values if name != "versus"]
    checked(table, repeated_keys(keys))
    labels = {name: _labels(table[name]) for name in keys}
    models = [None] * table.height if "model" not in keys else _missing_as_text(labels.pop("model"))
    settings = _numbered(zip(*labels.values(), strict=True))
    rows = read_rows(table, values, models, settings, digits)
    if len(set(models)) > _MOST_MODELS_AS_COLUMNS:
        # The models of one setting stand together, to be read down the column.
        order = sorted(range(table.height), key=settings.__getitem__)
        labels = {
            name: [texts[i] for i in order] for name, texts in (labels | {"model": list(models)}).items()
        }
        rows, models = [rows[i] for i in order], [None] * table.height
    lines = list(dict.fromkeys(zip(*labels.values(), strict=True)))
    places = _numbered(zip(*labels.values(), strict=True))

    notes = [name for name in NOTES if name in values and _says_something(table, name)]
    unnamed = _missing(labels.get("group", []))
    blocks: dict[str | None, dict[str | None, Cells]] = defaultdict(lambda: defaultdict(dict))
    for model, place, row in zip(models, places, rows, strict=True):
        for name in notes:
            blocks[model][name][place] = row.note(name, unnamed)
        for header, text in row.cells():
            blocks[model][header][place] = text

    def column(name: str | None, model: str | None, cells: Cells) -> TextColumn:
        return TextColumn(name, model, [cells.get(place, ABSENT) for place in range(len(lines))])

    columns = list(_key_columns(list(labels), lines, table.schema, roles))
    for name in notes:
        shared = {place: text for block in blocks.values() for place, text in block[name].items()}
        if all(block[name].items() <= shared.items() for block in blocks.values()):
            columns.append(column(name, None, shared))
            for block in blocks.values():
                del block[name]
    return columns + [column(name, model, block[name]) for model, block in blocks.items() for name in block]


def _numbered(items: Iterable[Hashable]) -> list[int]:
    """For each item, how many other values were seen before the first like it."""
    seen: dict[Hashable, int] = {}
    return [seen.setdefault(item, len(seen)) for item in items]


def _says_something(table: pl.DataFrame, note: str) -> bool:
    if note == "reference" and "difference" in table:
        # The null group may be the reference.
        return bool(table[note].count() or table["difference"].count())
    return bool(table[note].sum() if note in ("n_missing", "n_undefined") else table[note].count())


def _labels(column: pl.Series) -> list[str | None]:
    refuse_unlabelled("report", column.name, column.dtype)
    return column.to_frame("key").select(group_label([(pl.col("key"), column.dtype)])).to_series().to_list()


def _missing(labels: Sequence[str | None]) -> str:
    return frames.unused_name("(missing)", set(filter(None, labels)))


def _missing_as_text(labels: Sequence[str | None]) -> Sequence[str]:
    missing = _missing(labels)
    return [missing if label is None else label for label in labels]


def _key_columns(
    names: Sequence[str], lines: Sequence[tuple[str | None, ...]], schema: pl.Schema, roles: Roles
) -> Iterator[TextColumn]:
    """The key columns, except any that are all null or that say "overall" on every line."""
    labels = {name: [line[index] for line in lines] for index, name in enumerate(names)}
    everyone = all(set(labels.get(name, [None])) == {OVERALL} for name in ("attribute", "group"))
    for name, column in labels.items():
        is_point = name in roles.points
        if (is_point and set(column) == {None}) or (everyone and name in ("attribute", "group")):
            continue
        texts = [label or "" for label in column] if is_point else _missing_as_text(column)
        if is_point and schema[name].is_float():
            texts = _rounded(texts)
        yield TextColumn(name, None, _titles(texts) if name == "metric" else list(texts))


def _rounded(points: Sequence[str]) -> list[str]:
    """Write 0.1 + 0.2 as 0.3, unless two points would then look the same."""
    short = {point: point and f"{float(point):.12g}" for point in set(points)}
    uses = Counter(short.values())
    return [short[point] if uses[short[point]] == 1 else point.removesuffix(".0") for point in points]


def _titles(labels: Sequence[str]) -> list[str]:
    """Two metrics that would share a title, such as `auc` and `auc_at`, keep their labels."""
    titles = {label: title_of(label) for label in set(labels)}
    uses = Counter(titles.values())
    return [titles[label] if uses[titles[label]] == 1 else label for label in labels]
