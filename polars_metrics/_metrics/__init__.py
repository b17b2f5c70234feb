"""The namespace `Expr.metrics`, made of the families of metrics."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from polars_metrics._inputs.columns import Frequency
from polars_metrics._inputs.options import OptionError
from polars_metrics._inputs.outcomes import Outcome, columns_of
from polars_metrics._inputs.rows import complete_rows
from polars_metrics._inputs.weights import weight_columns
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.agreement import Agreement
from polars_metrics._metrics.classification.calibration import Calibration
from polars_metrics._metrics.classification.confusion import Confusion
from polars_metrics._metrics.classification.curves import Curves
from polars_metrics._metrics.classification.discrimination import Discrimination
from polars_metrics._metrics.classification.fairness import Fairness
from polars_metrics._metrics.classification.matched import Matched
from polars_metrics._metrics.classification.operating import Operating
from polars_metrics._metrics.classification.rates import Rates
from polars_metrics._metrics.classification.scores import Scores
from polars_metrics._metrics.classification.smooth import Smooth
from polars_metrics._metrics.classification.top_k import TopK
from polars_metrics._metrics.classification.utility import Utility
from polars_metrics._metrics.custom import Custom
from polars_metrics._metrics.drift import Drift
from polars_metrics._metrics.method import metric, register
from polars_metrics._metrics.regression.errors import Errors
from polars_metrics._metrics.regression.explained import Explained
from polars_metrics._metrics.regression.forecasts import Forecasts
from polars_metrics._metrics.regression.losses import Losses
from polars_metrics._metrics.retrieval import Retrieval
from polars_metrics._metrics.spelling import suggestion
from polars_metrics._metrics.survival.antolini import Antolini
from polars_metrics._metrics.survival.calibration import AgainstObserved
from polars_metrics._metrics.survival.concordance import Concordance
from polars_metrics._metrics.survival.hazards import Hazards
from polars_metrics._metrics.survival.horizon import AtHorizon
from polars_metrics._metrics.survival.integrated import Integrated
from polars_metrics._metrics.survival.observed import Observed


class Metrics(
    Rates,
    Agreement,
    Confusion,
    TopK,
    Utility,
    Discrimination,
    Curves,
    Operating,
    Matched,
    Scores,
    Calibration,
    Smooth,
    Fairness,
    Explained,
    Errors,
    Losses,
    Forecasts,
    Concordance,
    Antolini,
    AtHorizon,
    AgainstObserved,
    Integrated,
    Hazards,
    Observed,
    Retrieval,
    Drift,
    Custom,
):
    """Every metric of a prediction, as an aggregating expression.

    `expr.metrics` is `Metrics(expr)`. Type checkers see only the second form, and it also works when another
    package has taken the name `metrics`.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "logit": [-2.0, 0.5, 1.0, 3.0]})
    >>> df.select(pm.Metrics(pl.col("logit") / 2).auc("y")).item()
    0.75
    """

    @metric("Count", task="any", reads="any", bounds=(0, inf), streams=True)
    def count(self, *columns: Outcome, weight: Frequency | None = None) -> Recipe:
        """The number of rows that a metric of these inputs would use.

        It counts the rows that have no null in this column or in any of `columns`. The result is an Int64,
        and 0 for an empty group.

        Parameters
        ----------
        columns
            Further columns, expressions or a `pm.event_by` that must be complete.
        weight
            A `pm.frequency`. Each row then counts as many times as its frequency.

        Examples
        --------
        >>> df = pl.DataFrame({"y": [0, 1, None], "p": [None, 0.7, 0.4]})
        >>> df.select(pl.col("p").metrics.count("y")).item()
        1
        """
        parts = (part for each in columns for part in columns_of(each).values())
        others = {f"columns[{index}]": column for index, column in enumerate(parts)}
        if list(weight_columns(weight)) == ["weight"]:
            raise OptionError("`weight` takes only a pm.frequency here. To add up weights, use their .sum().")
        return Recipe(complete_rows, **others)

    # Hidden from type checkers, which would otherwise accept any name.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            hint = "" if name.startswith("_") else suggestion(name)
            raise AttributeError(f"polars_metrics has no metric {name!r}.{hint}")


class _TypedExpr(pl.Expr):
    @property
    def metrics(self) -> Metrics:
        return Metrics(self)


def col(name: Any, *more_names: Any) -> _TypedExpr:
    """`pl.col`, with a `.metrics` that type checkers and editors can see.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 1, 0, 1], "a": [0.1, 0.9, 0.2, 0.8], "b": [0.1, 0.4, 0.5, 0.8]})
    >>> df.select(pm.col("a", "b").metrics.auc("y")).row(0, named=True)
    {'a_auc': 1.0, 'b_auc': 0.75}
    """
    expr = pl.col(name, *more_names)
    expr.__class__ = _TypedExpr
    return cast(_TypedExpr, expr)


register(Metrics)
pl.api.register_expr_namespace("metrics")(Metrics)
