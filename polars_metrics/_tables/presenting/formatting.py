"""Turn a table of results into text for a paper."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._tables import frames
from polars_metrics._tables.group_labels import OVERALL, group_label, refuse_unlabelled
from polars_metrics._tables.metric_names import title_of
from polars_metrics._tables.presenting.notation import DASH, TABLE
from polars_metrics._tables.result_checks import checked, repeated_keys
from polars_metrics._tables.result_columns import POINTS, result_roles

Cells = dict[int, str]
"""The texts of a column, by the line of the wide table."""

_NOTES = ("n", "n_missing", "events", "n_groups", "n_undefined", "reference")
_MAX_CELLS = 10_000_000


def format_report(report: pl.DataFrame | pl.LazyFrame, *, digits: int = 2) -> pl.DataFrame:
    """A wide table of text for a paper, with a column for each model and cells like `0.70 (0.67 to 0.74)`.

    Metrics get readable names, and an undefined value is a dash. Differences, ratios, p-values and prediction
    intervals follow their model's column. Counts and references have one column if the models agree on them.
    Polars' `.style` and `.write_csv` take it from there.

    Parameters
    ----------
    report
        A report, or the result of `fairness_table`, `disparities`, `summarize`, `compare_folds`, `pool` or
        `bootstrap`, eager or lazy. Rows and models keep their order.
    digits
        The number of decimals. A p-value has at least three.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 1, 1, 0] * 10, "old": [0, 1, 0, 1] * 10, "new": [0, 1, 1, 1] * 10})
    >>> report = pm.classification_report(df, ["old", "new"], "y", metrics=["ppv", "npv"], ci=0.95)
    >>> pm.format_report(report)
    shape: (2, 5)
    ┌────────┬─────┬────────┬─────────────────────┬─────────────────────┐
    │ metric ┆ n   ┆ events ┆ new                 ┆ old                 │
    │ ---    ┆ --- ┆ ---    ┆ ---                 ┆ ---                 │
    │ str    ┆ str ┆ str    ┆ str                 ┆ str                 │
    ╞════════╪═════╪════════╪═════════════════════╪═════════════════════╡
    │ NPV    ┆ 40  ┆ 20     ┆ 1.00 (0.72 to 1.00) ┆ 0.50 (0.30 to 0.70) │
    │ PPV    ┆ 40  ┆ 20     ┆ 0.67 (0.49 to 0.81) ┆ 0.50 (0.30 to 0.70) │
    └────────┴─────┴────────┴─────────────────────┴─────────────────────┘
    """
    digits = options.integer("digits", digits, 0, 17)
    table = frames.collect(frames.lazy(report))
    roles = result_roles(table.schema)
    ours, numbers = {*roles.labels, *roles.points}, set(roles.values)
    if "estimate" not in numbers:
        numbers.discard("versus")  # It says what the one number of a row is about.
    values = [name for name in table.columns if name in numbers]
    keys = [name for name in table.columns if name not in values]
    checked(table, repeated_keys(keys))
    labels = {name: _labels(table[name]) for name in keys}
    models = [None] * table.height if "model" not in keys else _missing_as_text(labels.pop("model"))
    lines: dict[tuple[str | None, ...], int] = {}
    places = [lines.setdefault(line, len(lines)) for line in zip(*labels.values(), strict=True)]
    if len(lines) * len(set(models)) > _MAX_CELLS:
        raise ValueError(f"The wide table would have over {_MAX_CELLS:,} cells. Filter the report first.")

    if "group" in ours and {"reference", "difference"} <= numbers:
        # A null `reference` is either the null group or no group, and only the former has a difference.
        missing = pl.when(pl.col("difference").is_not_null()).then(pl.lit(_missing(labels["group"])))
        table = table.with_columns(pl.col("reference").cast(pl.String).fill_null(missing))
    notes = [name for name in values if name in _NOTES and _says_something(table[name])]
    blocks: dict[str | None, dict[str, Cells]] = defaultdict(lambda: defaultdict(dict))
    for model, place, row in zip(models, places, table.select(values).iter_rows(named=True), strict=True):
        for name in notes:
            blocks[model][name][place] = DASH if row[name] is None else str(row[name])
        for name, text in _texts(row, model, digits):
            blocks[model][name][place] = text

    columns = _key_columns(list(labels), list(lines), table.schema, ours)
    for name in notes:
        shared = {place: text for block in blocks.values() for place, text in block[name].items()}
        if all(block[name].items() <= shared.items() for block in blocks.values()):
            columns.append((name, shared))
            for block in blocks.values():
                del block[name]
    return _laid_out(columns, blocks, len(lines))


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
    names: Sequence[str], lines: Sequence[tuple[str | None, ...]], schema: pl.Schema, ours: set[str]
) -> list[tuple[str, Cells]]:
    """The columns that say what a line is about, without those that say nothing."""
    labels = {name: [line[index] for line in lines] for index, name in enumerate(names)}
    everyone = all(set(labels.get(name, [None])) == {OVERALL} for name in ("attribute", "group"))
    columns = []
    for name, column in labels.items():
        is_point = name in POINTS and name in ours
        if (is_point and set(column) == {None}) or (everyone and name in ("attribute", "group")):
            continue
        texts = [label or "" for label in column] if is_point else _missing_as_text(column)
        if is_point and schema[name].is_float():
            texts = _rounded(texts)
        columns.append((name, dict(enumerate(_titles(texts) if name == "metric" else texts))))
    return columns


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


def _texts(row: Mapping[str, Any], model: str | None, digits: int) -> Iterator[tuple[str, str]]:
    """A row's cells, each with what follows the model's name in its header."""

    def cell(name: str, prefix: str) -> str:
        lower, upper = row.get(f"{prefix}lower"), row.get(f"{prefix}upper")
        unbounded = name == "ratio" and lower is not None and upper is None
        return TABLE.estimate(row[name], lower, math.inf if unbounded else upper, digits)

    def test(header: str) -> Iterator[tuple[str, str]]:
        yield header, cell("delta", "delta_")
        yield "p-value", TABLE.p_value(row["delta_p_value"], max(3, digits))

    if "mean" in row and row.get("estimate") is None:
        yield "", TABLE.bracketed(TABLE.number(row["mean"], digits), TABLE.number(row["sd"], digits), "SD ")
    elif "estimate" not in row:
        yield from test("")
    else:
        yield "", cell("estimate", "")
    if row.get("versus") not in (None, model):
        yield from test(f"minus {row['versus']}")
    for name in ("difference", "ratio"):
        if name in row:
            yield name, cell(name, f"{name}_")
    if "between_sd" in row:
        yield "prediction interval", TABLE.interval(row["prediction_lower"], row["prediction_upper"], digits)
        yield "between-group SD", TABLE.number(row["between_sd"], digits)


def _laid_out(
    leading: Sequence[tuple[str, Cells]], blocks: Mapping[str | None, Mapping[str, Cells]], height: int
) -> pl.DataFrame:
    """A model's own column always has its name. Any other header that is taken gets an underscore."""
    taken = {model for model in blocks if model is not None}

    def free(header: str) -> str:
        taken.add(header := frames.unused_name(header, taken))
        return header

    columns = {free(name): cells for name, cells in leading}
    for model, block in blocks.items():
        for name, cells in block.items():
            if model is None:
                columns[free(name or "estimate")] = cells
            else:
                columns[free(f"{model} {name}") if name else model] = cells
    texts = {name: [cells.get(place, DASH) for place in range(height)] for name, cells in columns.items()}
    return pl.DataFrame(texts, schema=dict.fromkeys(texts, pl.String))
