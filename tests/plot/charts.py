"""What the tests of the charts share."""

import functools
import json
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
import vl_convert

import polars_metrics as pm

CURVES = ["roc", "precision_recall", "calibration", "decision", "gains"]
OF_PREDICTIONS = [*CURVES, "confusion_matrix", "risk_distribution", "brier_over_time"]
ALL = [*OF_PREDICTIONS, "forest", "trend"]
AWKWARD = ["a.b[0]", "^x.*$", 'it\'s "{q}"', "<b>é:Q</b>", "back\\slash\\", "constructor", "*", "mean(y)"]


def sample(n):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=n)
    risk = 1 / (1 + np.exp(1 - signal))
    return pl.DataFrame(
        {
            "y": rng.random(n) < risk,
            "a": risk,
            "b": (risk + rng.random(n)) / 2,
            "t": rng.exponential(np.exp(-signal)),
            "w": rng.integers(1, 4, n),
            "g": rng.choice(["u", "v"], n),
        }
    )


DF = sample(200)


def chart_of(name, frame, models=("a", "b"), by=None, y="y", **more):
    """Any of the charts, from the same arguments."""
    if name == "forest":
        return pm.plot.forest(
            pm.classification_report(frame, models, y, by=by, metrics="auc", ci=0.95, **more)
        )
    if name == "trend":
        keys = ["w", *([by] if by else [])]
        report = pm.classification_report(frame, models, y, by=keys, metrics="auc", ci=0.95, **more)
        return pm.plot.trend(report, over="w")
    if name == "brier_over_time":
        incidence = {model: {0.5: model, 1: model} for model in models}
        return pm.plot.brier_over_time(frame, "t", y, incidence=incidence, by=by, **more)
    return getattr(pm.plot, name)(frame, models, y, by=by, **more)


@functools.cache
def in_two_panels(name):
    return chart_of(name, DF, by="g")


def rendered(chart):
    """The SVG of a chart, whose spec must be valid and strict JSON."""
    return ElementTree.fromstring(vl_convert.vegalite_to_svg(json.dumps(chart.to_dict(), allow_nan=False)))


def texts(chart):
    return ["".join(node.itertext()) for node in rendered(chart).findall(".//{*}text")]


def line(chart, series, panel=""):
    return chart.data.filter(series=series, panel=panel).row(0, named=True)


def close(expected):
    return pytest.approx(expected, rel=1e-4, abs=1e-9)


def marks(chart, kind):
    """The rendered marks of one kind, such as "rule" or "area", without those of axes and legends."""
    groups = rendered(chart).findall(".//{*}g")
    return [node for group in groups if f"mark-{kind} role-mark" in group.get("class", "") for node in group]
