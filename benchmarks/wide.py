"""Race the metrics of rankings, of many classes, of draws and of survival curves on large data.

python benchmarks/wide.py [METRIC ...]

Every value is checked first.
"""

import argparse
from functools import partial
from itertools import product

import curves
import numpy as np
import polars as pl
import scoringrules
from sklearn import metrics as peer
from workloads import evaluate, in_turns, spread, table

import polars_metrics as pm

P = pm.col("p").metrics
# Consecutive codes need no look-up, in scikit-learn or here.
CODINGS = [list(range(20)), [code**2 for code in range(20)]]


def rankings(rng):
    """The rows of a query lie together and its scores are distinct, unless the label says otherwise."""
    gain = rng.integers(4, size=(100_000, 20))
    exact = gain + rng.normal(0, 2, gain.shape)
    for label, score in {"continuous": exact, "one decimal": exact.round(1), "shuffled rows": exact}.items():
        frame = pl.DataFrame({"g": np.arange(len(gain)).repeat(20), "y": gain.ravel(), "p": score.ravel()})
        frame = frame.sample(fraction=1, shuffle=label == "shuffled rows", seed=0)
        yield (
            lambda frame=frame: evaluate(frame, P.ndcg("y", k=10), len(gain)).mean(),
            lambda score=score: peer.ndcg_score(gain, score, k=10),
        )


def matrices(rng, size=2_000_000):
    """scikit-learn is called once for each group. Splitting the data for it is not timed."""
    y = rng.integers(20, size=size)
    p = np.where(rng.random(size) < 0.7, y, rng.integers(20, size=size))
    for groups, classes in product((1, 100), CODINGS):
        labels = np.array(classes)
        frame = pl.DataFrame({"g": rng.integers(groups, size=size), "y": labels[y], "p": labels[p]})
        parts = [(part["y"].to_numpy(), part["p"].to_numpy()) for part in frame.sort("g").partition_by("g")]

        def ours(frame=frame, groups=groups, classes=classes):
            return evaluate(frame, P.confusion_matrix("y", classes=classes), groups).explode().struct["n"]

        def theirs(parts=parts, classes=classes):
            return np.ravel([peer.confusion_matrix(*part, labels=classes) for part in parts])

        yield ours, theirs


def top_classes(rng, size=1_000_000):
    y, scores = rng.integers(20, size=size), rng.normal(size=(size, 20))
    scores[np.arange(size), y] += 1.5
    for classes in CODINGS:
        labels = np.array(classes)[y]
        frame, metric = pl.DataFrame({"y": labels, "p": scores}), P.top_k_accuracy("y", classes=classes, k=3)
        yield (
            lambda frame=frame, metric=metric: evaluate(frame, metric, 1).item(),
            partial(peer.top_k_accuracy_score, labels, scores, k=3, labels=classes),
        )


def draws(rng):
    """Of the peer's estimators that use all m² pairs, "qd" with numba is the fastest."""
    y, values = rng.normal(size=100_000), rng.normal(size=(100_000, 100))
    frame = pl.DataFrame({"y": y, "p": values})
    for held in (frame, frame.with_columns(pl.col("p").arr.to_list())):
        yield (
            lambda held=held: evaluate(held, P.crps("y"), 1).item(),
            lambda: scoringrules.crps_ensemble(y, values, estimator="qd", backend="numba").mean(),
        )


def of_curves(method, rows, width, prepare, rng):
    frame = curves.cohort(rows, width)
    yield partial(curves.ours, frame, method), prepare(frame)


# Each is the data, the peer, and a function that gives both calls for each form of the data.
RACES = {
    "ndcg": ("100,000 queries of 20 rows", "scikit-learn", rankings),
    "confusion_matrix": ("2 million rows, 20 classes", "scikit-learn", matrices),
    "top_k_accuracy": ("a million rows, 20 classes", "scikit-learn", top_classes),
    "crps": ("100,000 rows, 100 draws", "scoringrules", draws),
    "integrated_auc": (
        "100,000 rows, 50 times",
        "scikit-survival",
        partial(of_curves, "integrated_auc", 100_000, 50, curves.scikit_survival),
    ),
    "antolini_c": (
        "20,000 rows, 100 times",
        "a compiled loop",
        partial(of_curves, "antolini_c", 20_000, 100, curves.loop_over_pairs),
    ),
}


def race(name):
    data, library, forms = RACES[name]
    ratios = []
    for ours, theirs in forms(np.random.default_rng(0)):
        (own, other), (found, expected) = in_turns(ours, theirs, budget=4, repeats=7)
        np.testing.assert_allclose(np.asarray(found), expected, rtol=1e-9, err_msg=name)
        ratios.append(other / own)
    return f"`{name}`", data, library, spread(ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="METRIC", default=list(RACES))
    table("Lists and many classes", ("work", "data", "peer", "ratio"), map(race, parser.parse_args().names))
