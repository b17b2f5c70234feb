"""The public methods, with their signatures and documentation, and no arithmetic."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from polars_metrics._inputs.columns import Frequency
from polars_metrics._inputs.options import OptionError
from polars_metrics._inputs.outcomes import Outcome, columns_of
from polars_metrics._inputs.rows import complete_rows
from polars_metrics._inputs.weights import weight_columns
from polars_metrics._namespace.accuracy import AccuracyMetrics
from polars_metrics._namespace.agreement import AgreementMetrics
from polars_metrics._namespace.base import metric
from polars_metrics._namespace.calibration import CalibrationMetrics
from polars_metrics._namespace.concordance import ConcordanceMetrics
from polars_metrics._namespace.curves import CurveMetrics
from polars_metrics._namespace.custom import CustomMetrics
from polars_metrics._namespace.decisions import DecisionMetrics
from polars_metrics._namespace.discrimination import DiscriminationMetrics
from polars_metrics._namespace.drift import DriftMetrics
from polars_metrics._namespace.error_rates import ErrorRateMetrics
from polars_metrics._namespace.f_scores import FScoreMetrics
from polars_metrics._namespace.fairness import FairnessMetrics
from polars_metrics._namespace.forecasts import ForecastMetrics
from polars_metrics._namespace.hazards import HazardMetrics
from polars_metrics._namespace.horizon import HorizonMetrics
from polars_metrics._namespace.integrated import IntegratedMetrics
from polars_metrics._namespace.losses import LossMetrics
from polars_metrics._namespace.observed import ObservedMetrics
from polars_metrics._namespace.operating import OperatingMetrics
from polars_metrics._namespace.rates import RateMetrics
from polars_metrics._namespace.regression import RegressionMetrics
from polars_metrics._namespace.retrieval import RetrievalMetrics
from polars_metrics._namespace.scoring import ScoringMetrics
from polars_metrics._namespace.selection import SelectionMetrics
from polars_metrics._namespace.smooth import SmoothMetrics
from polars_metrics._namespace.spelling import suggestion


class Metrics(
    RateMetrics,
    CurveMetrics,
    AccuracyMetrics,
    FScoreMetrics,
    SelectionMetrics,
    ErrorRateMetrics,
    AgreementMetrics,
    DecisionMetrics,
    DiscriminationMetrics,
    ScoringMetrics,
    CalibrationMetrics,
    SmoothMetrics,
    OperatingMetrics,
    RegressionMetrics,
    LossMetrics,
    ForecastMetrics,
    ConcordanceMetrics,
    HorizonMetrics,
    IntegratedMetrics,
    HazardMetrics,
    ObservedMetrics,
    FairnessMetrics,
    RetrievalMetrics,
    DriftMetrics,
    CustomMetrics,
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

    @metric("Count", "any", "any", bounds=(0, inf), streams=True)
    def count(self, *columns: Outcome, weight: Frequency | None = None) -> pl.Expr:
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
        return self._build("count", complete_rows, weight, **others)

    # Hidden from type checkers, which would otherwise accept any name.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            hint = "" if name.startswith("_") else suggestion(name)
            raise AttributeError(f"polars_metrics has no metric {name!r}.{hint}")


class StackedMetrics(Metrics):
    """The methods of a column in which a report has stacked the predictions of several models.

    `origin` is an aggregate with the quoted name of the group's model, which errors give for the column.
    """

    def __init__(self, expr: pl.Expr, origin: pl.Expr | None) -> None:
        super().__init__(expr)
        self._origin = origin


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


pl.api.register_expr_namespace("metrics")(Metrics)
