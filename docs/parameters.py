"""The documentation of every method's arguments, kept once. Run this file to write it into the docstrings.

It stands in the source so that editors can show it, and a test fails if the two differ. A key
`method.argument` overrides `Annotation.argument`, which overrides `argument`.
"""

import ast
import re
import textwrap
from pathlib import Path

SOURCES = sorted(
    (Path(__file__).parents[1] / "polars_metrics" / "_namespace").glob("*.py")
)
_TREATMENT_THRESHOLD = """The risk at which one would start to treat, strictly between 0 and 1.
    A row is treated when its predicted risk is at least this."""

PARAMETERS = {
    "y": "The truth: a column name or an expression.",
    "Outcome.y": "The truth: a column name, an expression, or for a censored outcome a `pm.event_by`.",
    "time": "The time from the start of follow-up to the event or to censoring: a number or a Duration.",
    "event": "Whether the event was observed: Boolean or 0/1. With `cause`, integer codes, 0 for censored.",
    "Outcome.columns": "Further columns, expressions or a `pm.event_by` that must be complete.",
    "kaplan_meier.event": "Whether the event was observed: Boolean or 0/1.",
    "sensitive": """The subgroup of each row; null is a subgroup too. For an intersection, give
    `pl.struct("sex", "age_band")`.""",
    "threshold": """A row is predicted positive when `score >= threshold`. Without it, a float prediction is
    a probability, cut at 0.5, and any other dtype is a predicted label, read like `y`. A column name or an
    expression gives each row its own threshold, which intervals count as fixed.""",
    "net_benefit.threshold": f"{_TREATMENT_THRESHOLD} A column or an expression gives each row its own.",
    "net_benefit_at.threshold": _TREATMENT_THRESHOLD,
    "thresholds": "The risks at which one might start to treat, each at least 0 and below 1.",
    "positive": """The label of the positive class, needed unless the labels are Boolean or 0/1. All other
    labels in a group must be one and the same.""",
    "multiclass": "Compare predicted labels of any number of classes.",
    "average": """Compare predicted labels of any number of classes, and average over those seen in the
    group's truth or predictions: equally (`"macro"`), by their share of the truth (`"weighted"`) or by
    pooling their counts (`"micro"`). A class's undefined rate counts 0.""",
    "average_precision.average": """Required with `classes`. Average each class against the rest, equally
    (`"macro"`, null if a class is absent from the group) or by its share of the truth (`"weighted"`).""",
    "auc.average": """Required with `classes`. `"macro"` and `"weighted"` average each class against the
    rest, equally or by its share of the truth; `"hand_till"` averages over pairs of classes. `"macro"` is
    null if a class is absent from the group, and the others use the classes present.""",
    "classes": """The labels of several classes; any other label is an error. The prediction is a label, or
    a List or Array of scores in this order. The class with the highest score is predicted, or the first of
    them if several tie. A macro average is then over all of `classes`.""",
    **dict.fromkeys(
        ("auc.classes", "average_precision.classes"),
        """The labels of several classes. The prediction is then a List or Array of their scores, in this
    order.""",
    ),
    **dict.fromkeys(
        ("brier.classes", "log_loss.classes"),
        """The labels of several classes. The prediction is then a List or Array of their probabilities, in
    this order, used as given and not rescaled to sum to 1.""",
    ),
    **dict.fromkeys(
        ("c_index.cause", "uno_c.cause", "concordance_counts.cause"),
        """The event code of interest among competing risks. An event of it is then also compared with every
    row that had a competing event at or before its time, as in Wolbers' concordance.""",
    ),
    "strata": "Compare only the rows that share this value, and pool the pairs of all the strata.",
    "span": "The share of the rows (by weight), in (0, 1], used for each local fit. Larger is smoother.",
    "smooth_calibration_curve.ci": "A confidence level. Adds `lower, upper`, an interval at each point.",
    "summary": """Which summary of the gaps: `"mean"` (the ICI), `"median"` (E50), `"p90"` (E90) or `"max"`
    (Emax).""",
    "confusion_curve.thresholds": "The thresholds, in any order. By default, all the scores, descending.",
    "sensitivity": "Take the highest threshold with at least this sensitivity.",
    "specificity": "Take the lowest threshold with at least this specificity.",
    "ppv": "Take the lowest threshold with at least this PPV.",
    "top": "Take the lowest threshold that selects at most this share of the rows.",
    "maximize": "Take the threshold with the best Youden's index or F1. If several tie, take the highest.",
    "costs": """The costs of a false positive and of a false negative. Take the threshold with the least
    total cost. If several tie, take the highest.""",
    "k": """How many of the highest scores count. Scores that tie at rank `k` get partial credit, as if the
    ties were broken at random.""",
    "top_k_accuracy.classes": "The labels of the classes, in the order of the scores in each List or Array.",
    "penalty": """For ordered `classes`: the cost of an error is the distance between the true and the
    predicted class in that order, or the square of that distance.""",
    "ndcg.y": "The gain of each row, 0 or more.",
    "reference": "The values to compare this column with, such as those of the training set.",
    "psi.bins": "The number of quantile bins into which a numeric reference is cut.",
    "psi.eps": "The least share that a bin is given, so that an empty one has a logarithm.",
    "confusion_matrix.classes": """The labels of several classes, in the order of the table; any other label
    is an error. The prediction is a label, or a List or Array of scores in this order. The class with the
    highest score is predicted, or the first of them if several tie.""",
    "loss": "A function from the prediction and the truth to an element-wise expression: each row's loss.",
    "function": "A function from the shares `tp, fp, fn, tn` to an element-wise expression.",
    "entry": "The time after which a row is at risk, for delayed entry. It must be below the row's time.",
    "cumulative_incidence.event": "Integer codes: 0 for censored, and 1, 2, ... for the causes.",
    "cumulative_incidence.cause": "The code of the cause whose risk is wanted.",
    "cumulative_incidence.at": "Give the risk by this time instead of the whole curve.",
    "beta": "How many times more sensitivity matters than PPV; positive.",
    "max_fpr": "The false positive rate up to which the area is taken, in (0, 1].",
    "standardize": "Rescale the area so that chance is 0.5 and a perfect model 1.",
    "eps": "Probabilities are clipped to [eps, 1 - eps], whatever their dtype.",
    "bins": "The number of bins. Empty bins are left out.",
    "strategy": """`"quantile"` gives bins of about equal weight and never splits tied predictions.
    `"uniform"` gives bins of equal width, each closed on the right.""",
    "quantile": "The quantile that the prediction aims at, in [0, 1].",
    "predicts": """`"risk"` if a higher prediction means an earlier event, `"survival"` if it means a later
    one, as a survival probability or time does.""",
    "tau": "Use only the pairs whose earlier event is at or before this time.",
    "ties": """`"half"`: a pair with tied scores earns 1/2, and an event is compared with the rows censored
    at its time. `"strict"`: a tied pair earns 0, and the times must differ.""",
    "at": "The time that the prediction is about; a `timedelta` if the times are Durations.",
    "kaplan_meier.at": "Give the survival at this time instead of the whole curve.",
    "times": """At least two strictly increasing times. The prediction is a List or Array with one
    probability for each.""",
    "integrated_auc.times": """At least two strictly increasing times. The prediction is a List or Array with
    one score for each. Only the order of the rows' scores at each time matters.""",
    "antolini_c.times": """Strictly increasing times. The prediction is a List or Array with one score for
    each. Only the order of the rows' scores at each time matters.""",
    **dict.fromkeys(
        ("antolini_c.event", "cox_slope.event"),
        "Whether the event was observed: Boolean or 0/1.",
    ),
    "cox_slope.predicts": """`"score"` for a linear predictor, which is a log hazard ratio. `"risk"` or
    `"survival"` for a probability at one time, which is read as log(-log(survival)).""",
    "cox_slope.tau": "Cut follow-up at this time. Events at this time count.",
    "cause": """The event code of interest among competing risks. The prediction is then the cumulative
    incidence of that cause, and `predicts` must be `"risk"`.""",
    "censoring": """A training set from which to estimate G, the probability of being still uncensored. The
    same `time`, `event` and `weight` are evaluated on it. By default G comes from each group's own rows.""",
    "IntoCensoring | None.censoring": """The source of G, the probability of being still uncensored. By
    default it is the Kaplan-Meier estimate from each group's own rows. Give a DataFrame, such as the training
    set, to estimate it there from the same `time`, `event` and `weight`. Give a `pm.uncensored` to supply
    each row's own G from your model of censoring.""",
    "convention": """Whose conventions to follow for an event at time T. `"standard"` follows R: the weight is
    1/G just before T, and events at `tau` (if the method has one) count. `"sksurv"` follows scikit-survival:
    the weight is 1/G at T, and events at `tau` are left out.""",
    "bounds": """The range `(low, high)` of a row's value; an end may be infinite. A value outside is an
    error. The interval is computed on the logit scale, or on the log scale if one end is infinite, so it
    stays inside the range.""",
    "from_confusion.bounds": """The range `(low, high)` of the function; an end may be infinite. The interval
    is computed on the logit scale, or on the log scale if one end is infinite, so it stays inside the range.
    It is null unless the estimate is
    strictly inside.""",
    "level": "The nominal coverage of the intervals, such as 0.9 for those from the 5% to the 95% quantile.",
    "quantiles": """The levels of the quantiles in each list, strictly increasing and strictly between 0 and
    1. Quantiles that have crossed are scored as given.""",
    "gains_curve.y": """The truth: a binary label, an amount of 0 or more such as revenue, or for a censored
    outcome a `pm.event_by`.""",
    "gains_curve.bins": "The number of bins of equal weight: 10 gives deciles.",
    "min_n": "Leave out the subgroups with fewer rows than this.",
    "weight": """Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with
    a null in any input. For frequency weights (counts of identical rows), give `pm.frequency`.""",
    "count.weight": "A `pm.frequency`. Each row then counts as many times as its frequency.",
    "ci": "A confidence level, such as 0.95. The result is then a Struct `estimate, se, lower, upper`.",
    "versus": """Another model's prediction. The result is then the paired difference, this model minus that
    one, on the rows complete for both: a Struct `estimate, se, lower, upper, p_value`.""",
    "cluster": """Rows that share this value, such as a patient's visits, may be correlated. It needs `ci`
    or `versus`, which then use cluster-robust standard errors and Student's t, with one degree of
    freedom fewer than there are clusters. A null in it is an error.""",
    "interval": """`"normal"` is symmetric, as in R. `"logit"` covers better near the ends of the range. The
    interval of a difference is always symmetric.""",
    "calibration_curve.ci": "A confidence level. Adds `lower, upper`: Wilson's interval for each bin.",
    "calibration_curve_at.ci": """A confidence level. Adds `lower, upper`: the interval of each bin's
    Kaplan-Meier or Aalen-Johansen risk, which is null at a risk of 0 or 1.""",
    **dict.fromkeys(
        (
            f"{name}.cluster"
            for name in (
                "calibration_curve",
                "calibration_curve_at",
                "smooth_calibration_curve",
            )
        ),
        """Rows that share this value may be correlated. It needs `ci`, which then uses Student's t, with one
    degree of freedom fewer than the number of clusters behind each point. A point that rests on one cluster
    has null limits.""",
    ),
}


def section(method):
    lines = ["Parameters", "----------"]
    for argument in filter(
        None, [*method.args.args[1:], method.args.vararg, *method.args.kwonlyargs]
    ):
        keys = (
            f"{owner}.{argument.arg}"
            for owner in (method.name, ast.unparse(argument.annotation))
        )
        text = " ".join(
            PARAMETERS[
                next((key for key in keys if key in PARAMETERS), argument.arg)
            ].split()
        )
        lines += [
            argument.arg,
            *(
                f"    {line}"
                for line in textwrap.wrap(text, 98, break_on_hyphens=False)
            ),
        ]
    return textwrap.indent("\n".join(lines), " " * 8) + "\n\n"


def documented(source):
    """The source of a module, with a fresh section in the docstring of each declared method."""
    for node in ast.walk(ast.parse(source)):
        if any(
            ast.unparse(each).startswith("metric(")
            for each in getattr(node, "decorator_list", ())
        ):
            start = source.index(f"def {node.name}(")
            old = re.compile(
                r"( +Parameters\n.*?)?(?= {8}(References|Examples)\n)", re.DOTALL
            ).search(source, start)
            source = source[: old.start()] + section(node) + source[old.end() :]
    return source


if __name__ == "__main__":
    for path in SOURCES:
        path.write_text(documented(path.read_text("utf-8")), "utf-8")
