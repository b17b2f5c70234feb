"""A report's `reference` and `test`, and the variances and covariances that they need from each cell."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._reports import references
from polars_metrics._reports.estimates import AnyCell, Cell
from polars_metrics._reports.groups import Attributes
from polars_metrics._reports.metric_choice import MethodCall
from polars_metrics._reports.references import Reference
from polars_metrics._reports.stand_ins import Inputs
from polars_metrics._results.adjustment import Adjustment
from polars_metrics._results.group_labels import OVERALL

_ROW_ID = pl.int_range(pl.len(), dtype=pl.UInt64)


class Comparison:
    """How a report compares its subgroups."""

    def __init__(self, reference: Reference | None, test: Adjustment | None, attributes: Attributes) -> None:
        dtypes = {label: [column.dtype for column in columns] for label, columns in attributes.items()}
        self.rule = references.rule(reference, dtypes)
        self.test = options.choice("test", test, None, "holm", "bh")
        if test is not None and self.rule == "highest":
            raise ValueError(
                "`test` does not go with reference='highest': a reference that was chosen for its estimate "
                "would give false alarms. Name a group, or use 'largest' or 'overall'."
            )

    def prepared(self, cell: AnyCell, inputs: Inputs, adjusted: bool) -> AnyCell:
        """The cell, marked as `linearised` if a test or an interval of a comparison needs that.

        A subgroup's estimate is correlated with the reference's if they share rows, as with "overall", or may
        share clusters. The linearisation must then list its units too. If those are rows, they get ids.
        Sums can stand in for the rows only if these have the same weights on both sides.
        """
        if not isinstance(cell.entry, MethodCall) or cell.entry.declaration.shape is None:
            return cell
        clustered = cell.sampling.cluster is not None
        shares_units = self.rule == OVERALL or (clustered and self.rule != "highest")
        # An average over classes is compared only with one over the same classes.
        if not (self.test or (cell.level and (shares_units or cell.of_several_classes))):
            return cell
        method: Cell[MethodCall] = replace(cell, linearised=True, with_units=shares_units)  # type: ignore[assignment]
        if shares_units and not clustered and (adjusted or not method.streams):
            return replace(method, arguments={**cell.arguments, "unit": inputs.read("unit", _ROW_ID)})
        return method
