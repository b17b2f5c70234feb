"""The sections of a validation's page. It needs the `plot` extra, so it is imported late."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl
import polars.selectors as cs

from polars_metrics import plot
from polars_metrics._inputs.outcomes import EventBy
from polars_metrics._pages import sentences
from polars_metrics._pages.page import Part
from polars_metrics._pages.study import Study
from polars_metrics._results.columns import DELTA, DELTA_ADJUSTED, result_roles
from polars_metrics._results.group_labels import OVERALL
from polars_metrics.plot._style import Chart, TooLarge, refuse_beyond
from polars_metrics.plot._text import listed

if TYPE_CHECKING:
    import altair as alt

# The metrics that the charts of groups show, of those that a report has. The first is the main metric.
_AT_THRESHOLD = ("sensitivity", "specificity")
_OF_SCORES = ("auc", "oe_ratio", *_AT_THRESHOLD)
_OF_LABELS = ("accuracy", *_AT_THRESHOLD)
_OF_CLASSES = ("accuracy", "f1_macro")
_OF_NUMBERS = ("rmse", "bias")

_MOST_IN_FULL = 400
_MOST_IN_A_TABLE = 1_500
_MOST_IN_A_CHART = 5_000
_FEW_MODELS = 4
_MOST_IN_A_FOREST = 12


class Sections:
    """Fills `tables`, and `charts` as `parts` lays the page out."""

    def __init__(self, study: Study) -> None:
        self.study, count = study, len(study.models)
        self.title = f"Validation of {listed(study.models) if count <= _FEW_MODELS else f'{count} models'}"
        performance = study.report()
        self.tables = {"missing": study.missing(), "performance": performance}
        if isinstance(study.y, EventBy) and study.kind != "label":
            self.tables["concordance"] = study.concordance(study.y)
        if any(role == "by" for role, _ in study.inputs):
            self.tables["by"] = study.report(by=study.by)
        if any(role == "subgroups" for role, _ in study.inputs):
            self.tables["subgroups"] = study.report(subgroups=study.subgroups, test="holm")
        self.charts: dict[str, alt.TopLevelMixin] = {}
        chosen = {"number": _OF_NUMBERS, "label": _OF_LABELS}.get(study.kind, _OF_SCORES)
        self._key = [
            name for name in (_OF_CLASSES if study.classes else chosen) if name in performance["metric"]
        ]

    def parts(self) -> Iterator[Part]:
        study, tables = self.study, self.tables
        yield from sentences.summary(study, tables, self._key[0])
        yield "# Data"
        yield "Rows with and without a value in each input", sentences.in_words(tables["missing"])
        yield "# Performance"
        if len(study.models) > _FEW_MODELS:
            yield from self._forests("performance", tables["performance"])
        yield from self._table("performance", "Performance on all rows", tables["performance"])
        if "concordance" in tables:
            # Its `events` are those of the whole follow-up.
            caption = "Concordance with the order of the event times, up to the horizon"
            yield caption, tables["concordance"].drop("events")
        yield from self._of_task()
        if "by" in tables:
            yield from self._by(tables["by"])
        if "subgroups" in tables:
            yield from self._subgroups(tables["subgroups"])
        yield "# Methods"
        yield sentences.methods(study, tables)

    def _of_task(self) -> Iterator[Part]:
        study = self.study
        # Without a level, the clusters matter only to the tables' tests.
        shared = {} if study.ci is None else study.shared

        def chart(draw: Callable[..., Any], **more: Any) -> Iterator[Part]:
            more |= {"weight": study.weight} | (
                {} if study.positive is None else {"positive": study.positive}
            )
            return self._chart(draw.__name__, partial(draw, study.frame, study.models, study.y, **more))

        if study.task == "regression":
            yield "# Errors"
            yield from chart(plot.residuals, **shared)
            return
        if study.classes is None and study.kind != "label":
            yield "# Discrimination"
            yield from chart(plot.roc, **shared)
        if study.classes is None and study.kind == "probability":
            yield "# Calibration"
            yield from chart(plot.calibration, smooth=True, distribution=True, **shared)
            yield "# Net benefit"
            yield from chart(plot.decision, **shared)
        if study.classes is not None or study.kind == "label" or study.cut is not None:
            yield "# Confusion matrix"
            yield from chart(plot.confusion_matrix, threshold=study.cut, classes=study.classes)
        if reasons := sentences.left_out(study):
            yield "# Left out"
            yield reasons

    def _by(self, report: pl.DataFrame) -> Iterator[Part]:
        names, shown = result_roles(report.schema).by, self._of_key(report)
        yield f"# By {listed(names)}"
        along = report[names[0]]
        is_ordered = along.dtype.is_temporal() or (
            along.dtype.is_float() and along.n_unique() > _MOST_IN_A_FOREST
        )
        is_long = along.dtype.is_numeric() and along.n_unique() > 3 * _MOST_IN_A_FOREST

        def trend() -> Chart:
            refuse_beyond(_MOST_IN_A_CHART, shown, "estimates on this page", "")
            return plot.trend(shown, over=names[0])

        yield from self._chart("by", trend) if is_ordered or is_long else self._forests("by", report)
        yield from self._table("by", f"Performance by {listed(names)}", report)

    def _subgroups(self, report: pl.DataFrame) -> Iterator[Part]:
        yield "# Subgroups"
        yield from self._forests("subgroups", report)
        # With the ratios and the differences between models, the table would be too wide for paper.
        unshown = cs.by_name(*DELTA, DELTA_ADJUSTED, require_all=False) | cs.starts_with("ratio")
        compared = report.filter(pl.col("attribute") != OVERALL)
        yield from self._table("subgroups", "Performance in subgroups", compared.drop(unshown))

    def _forests(self, name: str, report: pl.DataFrame) -> Iterator[Part]:
        """Two metrics in a figure, stacked if they are short. More would be unreadable on paper."""

        def forest(rows: pl.DataFrame) -> Chart:
            chart = plot.forest(rows)
            return chart.properties(columns=1) if 0 < rows.height <= 4 * _MOST_IN_A_FOREST else chart

        shown = self._of_key(report)
        at_threshold = pl.col("metric").is_in(_AT_THRESHOLD)
        yield from self._chart(name, partial(forest, shown.filter(~at_threshold)))
        if name in self.charts and (rest := shown.filter(at_threshold)).height:
            yield from self._chart(f"{name}_at_threshold", partial(forest, rest))

    def _of_key(self, report: pl.DataFrame) -> pl.DataFrame:
        metric = pl.col("metric").cast(pl.String)
        return report.filter(metric.is_in(self._key)).sort(
            metric.cast(pl.Enum(self._key)), maintain_order=True
        )

    def _table(self, name: str, caption: str, report: pl.DataFrame) -> Iterator[Part]:
        """A long table shrinks to the key metrics, and a very long one stays off the page."""
        size = report.height
        if size > _MOST_IN_FULL:
            report = report.filter(pl.col("metric").is_in(self._key))
            held = "is left out" if report.height > _MOST_IN_A_TABLE else "shows the key metrics only"
            yield f"The table {held}, because it has {size:,} estimates. They are all in .tables[{name!r}]."
        if report.height > _MOST_IN_A_TABLE:
            return
        if "difference" in report and 1 < len(self.study.models) <= _FEW_MODELS:
            yield from ((f"{caption}: {model}", report.filter(model=model)) for model in self.study.models)
        else:
            yield caption, report

    def _chart(self, name: str, draw: Callable[[], alt.TopLevelMixin]) -> Iterator[Part]:
        try:
            self.charts[name] = draw()
        except TooLarge as limit:
            yield f"The chart is left out. {limit.reason}"
        else:
            yield self.charts[name]
