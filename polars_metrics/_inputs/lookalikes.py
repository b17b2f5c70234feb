"""Warn of labels that are probably one group spelt in two ways."""

from __future__ import annotations

from collections.abc import Iterable

import polars as pl

from polars_metrics._inputs.columns import is_text
from polars_metrics._inputs.frames import warn

_SHOWN = 3


def warn_of_lookalikes(columns: Iterable[pl.Series]) -> None:
    """Warn once for each column with labels that differ only in case, surrounding spaces or Unicode form.

    The message quotes a column by the name of its Series. Columns that do not hold text are skipped.
    """
    label = pl.col("label")
    # Going through upper case also folds the letters that have several lower-case forms, such as "ß".
    folded = label.str.normalize("NFKC").str.strip_chars().str.to_uppercase().str.to_lowercase()
    for column in columns:
        if not is_text(column.dtype):
            continue
        labels = column.to_frame("label").select(label.unique().drop_nulls().cast(pl.String))
        alike = labels.group_by(folded.alias("folded")).agg(label.sort()).filter(label.list.len() > 1)
        if alike.height:
            listed = "; ".join(map(_spellings, alike.sort("folded")["label"].head(_SHOWN).to_list()))
            more = f"; and {alike.height - _SHOWN:,} more" if alike.height > _SHOWN else ""
            warn(
                f"The column {column.name!r} has labels that differ only in case, surrounding spaces or "
                f"Unicode form: {listed}{more}. They stay separate groups. To merge them, use "
                ".cast(pl.String).str.normalize('NFKC').str.strip_chars().str.to_lowercase()."
            )


def _spellings(labels: list[str]) -> str:
    """Two Unicode forms of a label look the same in print, so they are written with escapes."""
    forms = pl.Series(labels).str.normalize("NFKC")
    return " and ".join(map(ascii if forms.is_duplicated().any() else repr, labels[:_SHOWN]))
