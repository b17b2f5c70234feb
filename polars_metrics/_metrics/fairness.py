"""How far apart the subgroups' rates lie."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from polars_metrics._core.binding import field
from polars_metrics._core.totals import ratio
from polars_metrics._inputs.labels import Cut, decisions
from polars_metrics._inputs.rows import Rows

_GROUP, _W = field("group"), field("w")
# Each rate is the share that is predicted positive among some rows. These are the weights of those rows.
_AMONG = {"selection_rate": _W, "tpr": _W * field("actual"), "fpr": _W * ~field("actual")}


def disparity(rows: Rows, rates: Sequence[str], cut: Cut, min_n: int) -> pl.Expr:
    """The largest difference and the smallest ratio between subgroups, over the `rates`."""
    actual, predicted = decisions(rows, cut)
    table = rows.whole_table("group", group=rows.identity("sensitive"), actual=actual, predicted=predicted)
    shares = {rate: ratio(_AMONG[rate].dot(field("predicted")), _AMONG[rate].sum()) for rate in rates}
    subgroups = table.per(_GROUP, shared=rows.reweighted, size=rows.sizes.size(), **shares)
    subgroups = subgroups.filter(field("size") >= min_n)
    values = [field(rate) for rate in rates]
    ratios = [ratio(value.min(), value.max()) for value in values]
    # Horizontal extremes skip nulls, which would hide an undefined rate.
    result = pl.struct(
        difference=pl.max_horizontal(value.max() - value.min() for value in values),
        ratio=pl.when(*(value.is_not_null() for value in ratios)).then(pl.min_horizontal(ratios)),
    )
    defined = pl.all_horizontal(pl.element().len() > 1, *(~value.has_nulls() for value in values))
    return subgroups.value(pl.when(defined).then(result))
