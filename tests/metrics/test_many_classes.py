"""Metrics of several classes: peers, sizes, ties and bad input."""

import math

import numpy as np
import polars as pl
import pytest
from checklist import agree
from scipy import stats
from sklearn import metrics as peer

import polars_metrics as pm

P = pl.col("p").metrics


def sample(width, size):
    rng = np.random.default_rng(width)
    y, scores = rng.integers(width, size=size), rng.normal(size=(size, width))
    scores[np.arange(size), y] += 2.5
    return pl.DataFrame({"y": y, "p": scores, "label": scores.argmax(1), "w": rng.random(size)})


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_thousand_classes_agree_with_scikit_learn(weight):
    frame, classes = sample(1000, 1500), list(range(1000))
    options = {"classes": classes, "weight": weight}
    found = frame.select(
        P.confusion_matrix("y", **options),
        P.f1("y", average="macro", **options),
        P.top_k_accuracy("y", k=5, **options),
        *(P.cohen_kappa("y", penalty=name, **options).alias(name) for name in ("linear", "quadratic")),
    )
    labels, shared = (
        (frame["y"], frame["label"]),
        {"labels": classes, "sample_weight": weight and frame[weight]},
    )
    counts = found["confusion_matrix"].item().struct["n"].to_numpy().reshape(1000, 1000)
    np.testing.assert_allclose(counts, peer.confusion_matrix(*labels, **shared))
    expected = [
        peer.f1_score(*labels, average="macro", zero_division=0, **shared | {"labels": None}),
        peer.top_k_accuracy_score(frame["y"], frame["p"].to_numpy(), k=5, **shared),
        *(peer.cohen_kappa_score(*labels, weights=name, **shared) for name in ("linear", "quadratic")),
    ]
    assert agree(list(found.row(0)[1:]), expected)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("confusion_matrix", {}),
        ("f1", {"average": "macro", "ci": 0.95}),
        ("top_k_accuracy", {"k": 2, "ci": 0.95}),
        ("cohen_kappa", {"penalty": "linear", "ci": 0.95}),
    ],
)
def test_the_plan_does_not_grow_with_the_classes(method, options):
    def size(width):
        metric = getattr(P, method)("y", classes=range(width), **options)
        return len(sample(width, 1).lazy().select(metric).explain())

    assert size(1000) < 1.1 * size(10)


def test_the_limits_of_classes():
    with pytest.raises(ValueError, match=r"^confusion_matrix: `classes` .* 3,000 values, not more"):
        P.confusion_matrix("y", classes=range(3001))
    with pytest.raises(ValueError, match=r"^top_k_accuracy: `classes` .* 10,000 values, not more"):
        P.top_k_accuracy("y", classes=range(10_001), k=1)


@pytest.mark.parametrize(
    ("classes", "dtype"),
    [
        ([True, False], pl.Boolean),
        ([1.5, 0.5], pl.Float32),
        ([-128, 127], pl.Int8),
        ([254, 255], pl.UInt8),
        ([2**62, 2**62 + 1], pl.UInt64),
        (["{}", "^b$"], pl.Enum(["^b$", "other", "{}"])),
    ],
    ids=str,
)
def test_the_matrix_carries_its_labels(classes, dtype):
    a, b = classes
    frame = pl.DataFrame({"y": [a, a, a, b], "p": [b, b, a, b]}).cast(dtype)
    cells = frame.select(P.confusion_matrix("y", classes=classes)).item().struct.unnest()
    assert cells.rows() == [(a, a, 1), (a, b, 2), (b, a, 0), (b, b, 1)]


@pytest.mark.parametrize(
    ("scores", "dtype", "share"),
    [
        ([math.inf, math.inf, math.inf, 0], pl.Float64, 2 / 3),
        ([-math.inf, -math.inf, -math.inf, 0], pl.Float32, 1 / 3),
        ([-1e308, 1e308, 1e308, -math.inf], pl.Float64, 0),
        ([0.0, -0.0, 5e-324, -5e-324], pl.Float64, 1 / 2),
        ([1, 255, 1, 0], pl.UInt8, 1 / 2),
        ([2**63 - 2, 2**63 - 1, 2**63 - 3, -(2**63)], pl.Int64, 1),
    ],
)
def test_ties_in_the_top_k(scores, dtype, share):
    frame = pl.DataFrame({"y": [0], "p": pl.Series([scores], dtype=pl.Array(dtype, 4), strict=False)})
    assert agree(frame.select(P.top_k_accuracy("y", classes=range(4), k=2)).item(), share)


@pytest.mark.parametrize("options", [{}, {"weight": pl.lit(0.1)}], ids=["plain", "weighted"])
@pytest.mark.parametrize(("y", "hits"), [(0, 20), (2, 0)])
def test_top_k_has_wilsons_interval_when_all_rows_agree(y, hits, options):
    frame = pl.DataFrame({"y": y, "p": [[3, 2, 1]] * 20})
    found = frame.select(P.top_k_accuracy("y", classes=range(3), k=2, ci=0.9, **options)).item()
    lower, upper = stats.binomtest(hits, 20).proportion_ci(0.9, "wilson")
    assert agree(found, {"estimate": hits / 20, "se": 0, "lower": lower, "upper": upper})


def test_top_k_is_an_entry_of_a_report():
    frame = sample(4, 50)
    entry = pm.metric("top_k_accuracy", k=2)
    report = pm.classification_report(frame, "p", "y", classes=range(4), metrics=[entry], ci=0.95)
    assert agree(report["estimate"].item(), peer.top_k_accuracy_score(frame["y"], frame["p"].to_numpy()))


@pytest.mark.parametrize(
    ("method", "options"),
    [("confusion_matrix", {}), ("top_k_accuracy", {"k": 1}), ("cohen_kappa", {"penalty": "linear"})],
)
@pytest.mark.parametrize(
    ("y", "p", "words"),
    [
        (2, [0, 1], "`y`.*not in `classes`, such as 2"),
        (-1, [0, 1], "such as -1"),
        (1, [0, 1, 2], "wrong length"),
        (1, [], "wrong length"),
    ],
)
def test_bad_rows(method, options, y, p, words, engine):
    frame = pl.LazyFrame({"y": [0, y], "p": [[1, 0], p]})
    metric = getattr(P, method)("y", classes=[0, 1], **options)
    with pytest.raises(pl.exceptions.PolarsError, match=f"{method}: .*{words}"):
        frame.select(metric).collect(engine=engine)


def test_a_penalty_needs_the_order():
    with pytest.raises(ValueError, match=r"^cohen_kappa: `penalty` needs .*`classes=`"):
        P.cohen_kappa("y", multiclass=True, penalty="linear")


@pytest.mark.parametrize("options", [{}, {"ci": 0.9, "weight": "w"}, {"versus": "p"}], ids=str)
def test_top_k_streams(options):
    query = sample(3, 5).lazy().group_by("label").agg(P.top_k_accuracy("y", classes=range(3), k=2, **options))
    assert "in-memory-map" not in query.show_graph(plan_stage="physical", engine="streaming", raw_output=True)
