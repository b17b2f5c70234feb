"""The arguments that several methods share: their docs, and the checks that are the same in all of them."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any

from polars_metrics._inputs import options

COLUMNS = ("y", "time", "event", "sensitive", "strata", "entry")
"""The arguments that name the columns of a formula, besides a `threshold` that differs by row."""

CHECKS: dict[str, Callable[[Any], Any]] = {
    "at": partial(options.time, "at"),
    "bins": options.bins,
    "bounds": options.bounds,
    "cause": partial(options.integer, "cause", low=1, note="The code 0 means censored."),
    "ci": partial(options.fraction, "ci"),
    "min_n": partial(options.integer, "min_n", low=0),
    "positive": options.positive,
    "span": partial(options.number, "span", low=0, high=1, ends="(]"),
    "tau": partial(options.time, "tau"),
}
"""A method's body gets these options already checked, as plain Python values."""

OUTCOME = "The truth: a column name, an expression, or for a censored outcome a `pm.event_by`."
DOCS = {
    "y": "The truth: a column name or an expression.",
    "time": "The time from the start of follow-up to the event or to censoring: a number or a Duration.",
    "event": """Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for
    censored.""",
    "sensitive": """The subgroup of each row; null is a subgroup too. For an intersection, give
    `pl.struct("sex", "age_band")`.""",
    "threshold": """A row is predicted positive when `score >= threshold`. Without it, a float prediction is a
    probability, cut at 0.5, and any other dtype is a predicted label, read like `y`. A column name or an
    expression gives each row its own threshold, which intervals count as fixed.""",
    "positive": """The label of the positive class, needed unless the labels are Boolean or 0/1. All other
    labels in a group must be one and the same.""",
    "multiclass": "Compare predicted labels of any number of classes.",
    "average": """Compare predicted labels of any number of classes, and average over those seen in the
    group's truth or predictions: equally (`"macro"`), by their share of the truth (`"weighted"`) or by
    pooling their counts (`"micro"`). A class's undefined rate counts 0.""",
    "classes": """The labels of several classes; any other label is an error. The prediction is a label, or a
    List or Array of scores in this order. The class with the highest score is predicted, or the first of them
    if several tie.""",
    "strata": "Compare only the rows that share this value, and pool the pairs of all the strata.",
    "span": """The share of the rows (by weight), in (0, 1], used for each local fit. Larger is smoother. The
    default is R's 2/3 up to 500 rows of the rarer outcome. With m such rows it is 2/3 sqrt(500 / m), so that
    the curve approaches the truth.""",
    "k": """How many of the highest scores count. Scores that tie at rank `k` get partial credit, as if the
    ties were broken at random.""",
    "entry": "The time after which a row is at risk, for delayed entry. It must be below the row's time.",
    "eps": "Probabilities are clipped to [eps, 1 - eps], whatever their dtype.",
    "bins": "The number of bins. Empty bins are left out.",
    "predicts": """`"risk"` if a higher prediction means an earlier event, `"survival"` if it means a later
    one, as a survival probability or time does.""",
    "tau": "Use only the pairs whose earlier event is at or before this time.",
    "at": "The time that the prediction is about; a `timedelta` if the times are Durations.",
    "cause": """The event code of interest among competing risks. The prediction is then the cumulative
    incidence of that cause, and `predicts` must be `"risk"`.""",
    "censoring": """The source of G, the probability of being still uncensored. By default it is the
    Kaplan-Meier estimate from each group's own rows. Give a DataFrame, such as the training set, to estimate
    it there from the same `time`, `event` and `weight`. Give a `pm.uncensored` to supply each row's own G
    from your model of censoring.""",
    "convention": """Whose conventions to follow for an event at time T. `"standard"` follows R: the weight is
    1/G just before T, and events at `tau` (if the method has one) count. `"sksurv"` follows scikit-survival:
    the weight is 1/G at T, and events at `tau` are left out.""",
    "bounds": """The range `(low, high)` of a row's value; an end may be infinite. A value outside is an
    error. The interval then stays inside the range.""",
    "min_n": "Leave out the subgroups with fewer rows than this.",
    "weight": """Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a
    null in any input. For counts of identical rows, give `pm.frequency`; a tally counts itself.""",
    "ci": "A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.",
    "versus": """Another model's prediction. The result is then the paired difference, this model minus that
    one, on the rows complete for both: a Struct `estimate, se, lower, upper, p_value`.""",
    "cluster": """Rows that share this value, such as a patient's visits, may be correlated. It needs `ci` or
    `versus`, which then use cluster-robust standard errors and Student's t. A null in it is an error.""",
    "interval": """The default holds its level in small samples. `"normal"` gives the symmetric limits and
    the p-values of R's pROC, survival and riskRegression. `"logit"` makes the limits of one model symmetric
    on the logit scale instead.""",
}

# A docstring's own section of arguments, if it has one, and otherwise the place for it.
_SECTION = re.compile(r"(?:^Parameters\n-+\n(.*?))?(?=^(?:References|Examples)\n)", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"^(\w+)\n((?: {4}.*\n)+)", re.MULTILINE)


@cache
def _wrapped(text: str) -> str:
    lines = textwrap.wrap(" ".join(text.split()), 98, break_on_hyphens=False)
    return "".join(f"    {line}\n" for line in lines)


def documented(docstring: str, arguments: Iterable[str], docs: Mapping[str, str]) -> str:
    """A docstring with all its arguments in order. Its own text wins over `docs`, and that over `DOCS`."""
    text = inspect.cleandoc(docstring)
    section = _SECTION.search(text)
    assert section is not None, "A method's docstring needs an example."
    own = dict(_ENTRY.findall(section[1] or ""))
    entries = "".join(
        f"{name}\n{own.get(name) or _wrapped(docs.get(name) or DOCS[name])}" for name in arguments
    )
    return f"{text[: section.start()]}Parameters\n----------\n{entries}\n{text[section.end() :]}"
