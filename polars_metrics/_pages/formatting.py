"""Turn a table of results into text for a paper."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from polars_metrics._inputs import frames, options
from polars_metrics._pages.cell_texts import cell_texts, metric_styles
from polars_metrics._results.checks import checked, repeated_keys
from polars_metrics._results.columns import Roles, result_roles
from polars_metrics._results.group_labels import OVERALL, group_label, refuse_unlabelled
from polars_metrics._results.metric_names import title_of
from polars_metrics._results.notation import DASH

Cells = dict[int, str]
"""The texts of a column, by the line of the wide table."""

# Values that describe a line, and so get one column for all the models if those agree.
NOTES = ("n", "n_missing", "events", "n_groups", "n_undefined", "reference")
_MAX_CELLS = 10_000_000


@dataclass(frozen=True)
class TextColumn:
    """A column of the wide table."""

    name: str | None
    """The name of a key, a note or one of a model's columns, such as "ratio". None for the estimate."""
    model: str | None
    texts: list[str]


def format_report(report: pl.DataFrame | pl.LazyFrame, *, digits: int | Literal["auto"] = 2) -> pl.DataFrame:
    """A wide table of text for a paper, with a column for each model and cells like `0.70 (0.67 to 0.74)`.

    Metrics get readable names, and an undefined value is a dash. Differences, ratios, p-values and prediction
    intervals follow their model's column. Counts and references have one column if the models agree on them.
    The ratio of a metric that can be negative is a dash. `pm.write_html` puts the same table on a page.

    Parameters
    ----------
    report
        A report, or the result of `fairness_table`, `summarize`, `compare_folds`, `pool`,
        `bootstrap` or `find_slices`, eager or lazy. Rows and models keep their order.
    digits
        The number of decimals. A p-value has at least three. `"auto"` gives each metric from 2 to 5: enough
        to tell its estimates from each other and from their limits.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 1, 1, 0] * 10, "old": [0, 1, 0, 1] * 10, "new": [0, 1, 1, 1] * 10})
    >>> report = pm.classification_report(df, ["old", "new"], "y", metrics=["ppv", "npv"], ci=0.95)
    >>> pm.format_report(report)
    shape: (2, 5)
    ┌────────┬─────┬────────┬─────────────────────┬─────────────────────┐
    │ metric ┆ n   ┆ events ┆ old                 ┆ new                 │
    │ ---    ┆ --- ┆ ---    ┆ ---                 ┆ ---                 │
    │ str    ┆ str ┆ str    ┆ str                 ┆ str                 │
    ╞════════╪═════╪════════╪═════════════════════╪═════════════════════╡
    │ PPV    ┆ 40  ┆ 20     ┆ 0.50 (0.30 to 0.70) ┆ 0.67 (0.49 to 0.81) │
    │ NPV    ┆ 40  ┆ 20     ┆ 0.50 (0.30 to 0.70) ┆ 1.00 (0.72 to 1.00) │
    └────────┴─────┴────────┴─────────────────────┴─────────────────────┘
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
    lines: dict[tuple[str | None, ...], int] = {}
    places = [lines.setdefault(line, len(lines)) for line in zip(*labels.values(), strict=True)]
    if len(lines) * len(set(models)) > _MAX_CELLS:
        raise ValueError(f"The wide table would have over {_MAX_CELLS:,} cells. Filter the report first.")

    if "group" in roles.labels and "reference" in values and "difference" in values:
        # A null `reference` is either the null group or no group, and only the former has a difference.
        missing = pl.when(pl.col("difference").is_not_null()).then(pl.lit(_missing(labels["group"])))
        table = table.with_columns(pl.col("reference").cast(pl.String).fill_null(missing))
    notes = [name for name in NOTES if name in values and _says_something(table[name])]
    rows = table.select(*values, pl.col("metric").cast(pl.String).fill_null("")).to_dicts()
    styles = metric_styles(rows, digits)
    blocks: dict[str | None, dict[str | None, Cells]] = defaultdict(lambda: defaultdict(dict))
    for model, place, row in zip(models, places, rows, strict=True):
        for name in notes:
            blocks[model][name][place] = DASH if row[name] is None else str(row[name])
        for header, text in cell_texts(row, model, styles[row["metric"]]):
            blocks[model][header][place] = text

    def column(name: str | None, model: str | None, cells: Cells) -> TextColumn:
        return TextColumn(name, model, [cells.get(place, DASH) for place in range(len(lines))])

    columns = list(_key_columns(list(labels), list(lines), table.schema, roles))
    for name in notes:
        shared = {place: text for block in blocks.values() for place, text in block[name].items()}
        if all(block[name].items() <= shared.items() for block in blocks.values()):
            columns.append(column(name, None, shared))
            for block in blocks.values():
                del block[name]
    return columns + [column(name, model, block[name]) for model, block in blocks.items() for name in block]


def _says_something(note: pl.Series) -> bool:
    return bool(note.sum() if note.name in ("n_missing", "n_undefined") else note.count())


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
