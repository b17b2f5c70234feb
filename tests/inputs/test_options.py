"""A bad option is a ValueError at the call, before any data is seen."""

import inspect
import math
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import samples
from checklist import PLAIN, agree, case

BAD = {
    "threshold": [math.nan, True, [0.5]],
    "thresholds": [[], [math.nan], 0.5, "0.5"],
    "positive": [[1], math.nan],
    "multiclass": ["yes", 1, None],
    "average": ["binary", "Macro", True],
    "classes": [[], ["a"], ["a", "a"], ["a", 1], "abc", {"a", "b"}, ["a", None]],
    "beta": [0, -1, math.inf, math.nan, None],
    "max_fpr": [0, 1.1, math.nan, None],
    "standardize": ["no", None],
    "eps": [-1e-9, 0.6, math.nan],
    "bins": [0, -1, 2.5, True, None],
    "strategy": ["equal", None],
    "quantile": [-0.1, 90, math.nan, None],
    "quantiles": [[], [0.5, 0.1], [0, 0.5], 0.5],
    "level": [0, 1, 90, None],
    "bounds": [(1, 0), (0, 0), (0,), (0, math.nan), 1],
    "predicts": ["hazard", None],
    "tau": [-1, math.nan, "3", timedelta(-1)],
    "at": [-1, math.inf, math.nan, "3", timedelta(-1), [1, 2]],
    "times": [[], [2, 1], [1, 1], [-1, 1], [1, math.inf], [1, timedelta(2)], 3, None],
    "ties": ["ignore", None],
    "cause": [0, -1, 1.5, "1", True],
    "censoring": ["train", 3],
    "convention": ["R", None],
    "min_n": [-1, 1.5, None],
    "interval": ["wald", True],
    "k": [0, -1, 2.5, True, "3"],
    "penalty": ["square", 2],
    "span": [0, 1.1, math.nan],
    "summary": ["p95", None],
    **dict.fromkeys(["sensitivity", "specificity", "ppv", "top"], (-0.1, 90, math.nan)),
    "maximize": ["auc", True],
    "costs": [1, [1], [-1, 1], [1, math.nan]],
    "ci": [0, 1, 95, -0.5, math.nan, True, "95%"],
}
every_method = pytest.mark.parametrize("each", PLAIN, ids=str)


def options_of(each):
    return [name for name, p in each.parameters.items() if p.kind is inspect.Parameter.KEYWORD_ONLY]


@every_method
def test_options_are_keyword_only(each):
    assert set(each.parameters) - set(options_of(each)) <= {
        "self",
        "y",
        "time",
        "event",
        "sensitive",
        "columns",
        "reference",
        "loss",
        "function",
    }
    assert ("weight" in options_of(each)) == (each.declaration.task != "ranking")


@every_method
def test_a_metric_with_an_influence_takes_every_option_of_uncertainty(each):
    expected = {"ci", "cluster", "versus"} - ({"versus"} if each.declaration.reads == "time" else set())
    if each.declaration.shape is None:
        has_band = each.declaration.gives == "curve" and "ci" in each.parameters
        expected = {"ci", "cluster"} if has_band else set()
    assert {"ci", "cluster", "versus"} & set(each.parameters) == expected


@pytest.mark.parametrize("each", [each for each in PLAIN if set(options_of(each)) - {"weight"}], ids=str)
def test_bad_values(each):
    for option in set(options_of(each)) - {"weight", "versus", "cluster", "entry", "strata"}:
        # Each of these excludes the others.
        criteria = ("sensitivity", "specificity", "ppv", "top", "maximize", "costs")
        needed = dict.fromkeys(set(criteria) & set(each.options) - {option}) if option in criteria else {}
        if option == "classes" and "average" in each.parameters:
            needed = {"average": "macro"}
        elif option == "penalty":
            needed = {"classes": [0, 1]}
        for bad in BAD[option]:
            with pytest.raises(ValueError, match=rf"^{each.method}: .*`{option}`"):
                each.expr(**{option: bad}, **needed)


@pytest.mark.parametrize("each", [each for each in PLAIN if each.declaration.shape], ids=str)
def test_clusters_need_an_interval_or_a_test(each):
    with pytest.raises(ValueError, match=rf"^{each.method}: `cluster` .* Give `ci=0.95`"):
        each.expr(cluster="g")


@pytest.mark.parametrize(
    ("each", "option"),
    [
        (case("accuracy", "label y", multiclass=True, threshold=0.5), "threshold"),
        (case("mcc", "label y", multiclass=True, positive=1), "positive"),
        (case("f1", "label y", average="macro", threshold=0.5), "threshold"),
        (case("ppv", "label y", average="macro", positive=1), "positive"),
        (case("brier", "ps y", classes=[0, 1], positive=1), "positive"),
        (case("auc", "ps y", classes=[0, 1]), "average"),
        (case("auc", "ps y", classes=[0, 1], average="micro"), "average"),
        (case("auc", "p y", average="macro"), "classes"),
        (case("f1", "label y", classes=[0, 1]), "average"),
        (case("decision_curve", "p y", thresholds=[0.5, 1]), "thresholds"),
        (case("kaplan_meier", "time event", ci=0.95), "at"),
        (case("net_benefit", "p y", threshold=1), "threshold"),
        (case("net_benefit", "p y", threshold=None), "threshold"),
        (case("net_benefit_at", "p time y", at=1, predicts="risk", threshold=0), "threshold"),
        (case("brier_at", "p time code", at=1, predicts="survival", cause=1), "cause"),
        (case("oe_ratio_at", "p time code", at=1, predicts="survival", cause=1), "cause"),
    ],
    ids=str,
)
def test_options_that_do_not_fit(each, option):
    with pytest.raises(ValueError, match=f"`{option}`"):
        each.expr()


@pytest.mark.parametrize("each", [each for each in PLAIN if "predicts" in each.options], ids=str)
def test_a_probability_must_say_what_it_predicts(each):
    options = {key: value for key, value in each.options.items() if key != "predicts"}
    with pytest.raises(TypeError, match="predicts"):
        case(each.method, " ".join(each.columns), **options).expr()


def test_data_must_be_a_column():
    with pytest.raises(TypeError, match="`y`"):
        pl.col("p").metrics.auc([0, 1])


@pytest.mark.parametrize(
    ("each", "changes"),
    [
        (
            case("f1", "p y", threshold=0.25, positive=0),
            {"threshold": np.float32(0.25), "positive": np.int8(0)},
        ),
        (case("ece", "p y", bins=4), {"bins": np.int64(4)}),
        (case("decision_curve", "p y", thresholds=[0.2, 0.4]), {"thresholds": iter([0.2, 0.4])}),
        (case("brier", "shares kind", classes=samples.CLASSES), {"classes": np.array(samples.CLASSES)}),
        (case("integrated_brier", "ps time y", times=[1, 2, 3], predicts="risk"), {"times": np.arange(1, 4)}),
    ],
    ids=lambda value: getattr(value, "method", ""),
)
def test_options_may_come_from_numpy_or_an_iterator(each, changes):
    result = samples.clean().select(each.expr(**changes)).to_series().to_list()[0]
    assert agree(result, each.expected(samples.clean())[0])
