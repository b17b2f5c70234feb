"""`pm.validate`: arrange the reports and charts of a validation on one page."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.frames import AnyFrame
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import EventBy, Outcome
from polars_metrics._inputs.weights import Weight
from polars_metrics._pages import page
from polars_metrics._pages.study import Study, Task
from polars_metrics._reports.attributes import Subgroups
from polars_metrics._reports.stand_ins import Columns

if TYPE_CHECKING:
    import altair as alt

_P = ParamSpec("_P")
_R = TypeVar("_R")
_TASKS = (
    "Give task='classification' for labels, probabilities or a censored outcome from pm.event_by, and "
    "task='regression' for a number."
)


class Validation:
    """What `pm.validate` gives. A notebook shows it as its page.

    Attributes
    ----------
    tables
        DataFrames by name: `"missing"` and `"performance"`, and where they apply `"concordance"`, `"by"` and
        `"subgroups"`.
    charts
        Altair charts, each named after its function in `pm.plot`, such as `"roc"`, or after its table.
        Changing the two dicts does not change the page.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [1.0, 2.0, 4.0, 7.0] * 5, "p": [1.5, 2.0, 3.0, 5.0] * 5})
    >>> pm.validate(df, "p", "y", task="regression")
    Validation(tables=['missing', 'performance'], charts=['residuals'])
    """

    def __init__(
        self,
        tables: dict[str, pl.DataFrame],
        charts: dict[str, alt.TopLevelMixin],
        parts: Sequence[page.Part],
        title: str,
    ) -> None:
        self.tables, self.charts, self._parts, self._title = tables, charts, parts, title

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Write the page, as `pm.write_html` does. It needs the `html` extra."""
        page.write(path, self._parts, self._title, ours=True)

    def _repr_html_(self) -> str:
        # In a frame, the page's styles and the notebook's leave each other alone.
        source = (
            page.document(self._parts, self._title, "", ours=True)
            .replace("&", "&amp;")
            .replace('"', "&quot;")
        )
        return f'<iframe sandbox style="width: 100%; height: 80vh; border: 0" srcdoc="{source}"></iframe>'

    def __repr__(self) -> str:
        return f"Validation(tables={list(self.tables)}, charts={list(self.charts)})"


def _asks_for_task(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Python's own error for a missing argument would not list the choices."""

    @functools.wraps(function)
    def checked(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        if "task" not in kwargs:
            raise TypeError(f"validate needs the keyword `task`. {_TASKS}")
        return function(*args, **kwargs)

    return checked


@_asks_for_task
def validate(
    frame: AnyFrame,
    pred: Columns,
    y: Outcome,
    *,
    task: Task,
    by: Columns | None = None,
    subgroups: Subgroups | None = None,
    versus: str | None = None,
    threshold: float | None = None,
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
    weight: Weight | None = None,
    cluster: IntoColumn | None = None,
    ci: float | None = 0.95,
    title: str | None = None,
) -> Validation:
    """The tables, charts and methods of a validation, and a page that holds them.

    Every number comes from a report or from `pm.plot`, and all get the same weights, clusters and level. What
    does not apply to the predictions, such as calibration for scores outside 0 to 1, is left out, and the
    page says why. It needs the `plot` extra, and the page needs `html`. The columns that it reads are held in
    memory. The arguments not listed here are those of `classification_report`.

    Parameters
    ----------
    y
        The truth: a label, a number, or a censored outcome from `pm.event_by`, which adds a table of
        concordance.
    task
        `"classification"` or `"regression"`. Only the first takes `threshold`, `positive`, `classes` and
        `pm.event_by`.
    by
        Columns or expressions, such as the centre or the week, whose groups get a table and a chart.
    subgroups
        Columns or expressions whose groups are each tested against the largest, with Holm's adjustment.
    versus
        One of the models, against which the others are tested.
    threshold
        The score from which a row is predicted positive. Without it, a probability is cut at 0.5, and any
        other score gets no metric that needs a threshold.
    title
        The title of the page.

    Examples
    --------
    >>> df = pl.DataFrame({"y": [0, 1, 1, 0, 1] * 20, "p": [0.1, 0.8, 0.4, 0.6, 0.9] * 20})
    >>> result = pm.validate(df, "p", "y", task="classification", threshold=0.3)
    >>> round(result.tables["performance"].filter(metric="auc")["estimate"].item(), 3)
    0.833
    >>> list(result.charts)
    ['roc', 'calibration', 'decision', 'confusion_matrix']
    """
    if not isinstance(task, str) or task not in ("classification", "regression"):
        raise ValueError(f"`task` cannot be {task!r}. {_TASKS}")
    of_classes: dict[str, Any] = {"threshold": threshold, "positive": positive, "classes": classes}
    given = [f"`{name}`" for name, value in of_classes.items() if value is not None]
    for name in [*given, *["pm.event_by"] * isinstance(y, EventBy)] if task == "regression" else []:
        raise ValueError(
            f"{name} does not go with task='regression'. Leave it out, or give task='classification'."
        )
    page.check_title(title)
    from polars_metrics._pages.sections import Sections

    of_classes["threshold"] = None if threshold is None else options.number("threshold", threshold)
    of_classes["classes"] = None if classes is None else options.classes(classes)
    groups = {
        name: list(v) if isinstance(v, Iterator) else v for name, v in (("by", by), ("subgroups", subgroups))
    }
    study = Study.of(
        frame,
        pred,
        y=y,
        task=task,
        versus=versus,
        weight=weight,
        cluster=cluster,
        ci=ci,
        **groups,
        **of_classes,
    )
    sections = Sections(study)
    parts = list(sections.parts())
    return Validation(sections.tables, sections.charts, parts, sections.title if title is None else title)
