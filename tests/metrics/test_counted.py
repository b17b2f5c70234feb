"""With `pm.frequency`, every method gives what it gives on the repeated rows."""

import functools
import math
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
import samples
from censored import BINARY, with_event_by
from checklist import CASES, PLAIN, agree

import polars_metrics as pm

P, N = pm.col("p").metrics, pm.frequency("n")
COUNTED = [each for each in CASES if "weight" in each.parameters]
COUNTED += [with_event_by(each) for each in BINARY if each in PLAIN]
ASKED = {"ci": {"ci": 0.9}, "versus": {"versus": "rival"}, "cluster": {"ci": 0.9, "cluster": "site"}}


def counted(frame):
    rng = np.random.default_rng(frame.height)
    return frame.with_columns(n=rng.integers(4, size=frame.height), site=rng.integers(5, size=frame.height))


def repeated(frame):
    return frame[np.repeat(np.arange(frame.height), frame["n"])]


@functools.cache
def sample():
    return counted(samples.awkward().filter(pl.col("g") % 3 == 2)).filter(pl.col("n").sum().over("g") > 0)


def variants(each):
    """Sampling weights and options. Every method meets all the options, and its other forms take turns."""
    if each.has_interval or not each.declaration.shape or each.dtype() != pl.Float64:
        return [(None, {}), ("w", {})][: 1 + (each in PLAIN and each.method != "count")]
    asked = [options for name, options in ASKED.items() if name in each.parameters]
    asked = [{}, *asked] if each in PLAIN else [{}, asked[each.turn % len(asked)]]
    return [("w" if (each.turn + index) % 3 == 0 else None, options) for index, options in enumerate(asked)]


@pytest.mark.parametrize("each", COUNTED, ids=str)
def test_equals_the_repeated_rows(each):
    frame = sample().with_columns(rival=pl.col(each.columns[0]).reverse().over("g"))
    if each.turn // 2 % 2:
        frame = frame.with_columns(pl.col("time").floor().cast(pl.Int32))
    for weight, options in variants(each):
        sides = []
        for prepare, given in ((pl.DataFrame, pm.frequency("n", weight=weight)), (repeated, weight)):
            training = (
                {"censoring": prepare(counted(samples.TRAINING))} if "censoring" in each.options else {}
            )
            query = prepare(frame).lazy().group_by("g").agg(value=each.expr(given, **options, **training))
            sides.append(query.sort("g").collect(engine="streaming" if each.turn % 2 else "in-memory"))
        found, wanted = sides
        assert found.schema == wanted.schema
        pairs = zip(found.rows(), wanted["value"].to_list(), strict=True)
        wrong = [(g, value, other) for (g, value), other in pairs if not agree(value, other, 1e-6)]
        assert wrong[:1] == [], (options, weight)


def test_a_row_of_zero_is_neither_counted_nor_checked(engine):
    frame = pl.LazyFrame({"p": [0.2, 0.7, math.nan, 1.5], "y": [0, 1, 1, 7], "n": [2, 1, 0, 0]})
    query = frame.select(P.auc("y", weight=N), P.count("y", weight=N), P.confusion_matrix("y", weight=N))
    assert query.collect(engine=engine).row(0) == (1.0, 3, {"tp": 1, "fp": 0, "fn": 0, "tn": 2})


@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt64, pl.Int128, pl.Float16, pl.Float32, pl.Decimal(9, 2)])
def test_counts_of_any_numeric_dtype(dtype):
    frame = pl.DataFrame({"p": [0.7, 0.8], "n": pl.Series([120, 127]).cast(dtype)})
    assert frame.select(P.count(weight=N)).item() == 247


@pytest.mark.parametrize("count", [-1, None, 1.5, math.nan, math.inf, 2.0**63, Decimal("0.5"), "2", True])
def test_a_bad_count_is_refused_even_beside_a_null(count, engine):
    frame = pl.LazyFrame({"p": [None], "y": [1], "n": [count]})
    with pytest.raises(
        (TypeError, pl.exceptions.InvalidOperationError), match=r"\(column 'n'\) has .* count"
    ):
        frame.select(P.brier("y", weight=N)).collect(engine=engine)


def test_frequency_goes_in_weight_alone():
    for call in (
        lambda: P.auc(N),
        lambda: P.auc("y", ci=0.9, cluster=N),
        lambda: pm.frequency("n", weight=N),
    ):
        with pytest.raises(TypeError, match=r"Give the counts as `weight=pm.frequency"):
            call()
    with pytest.raises(ValueError, match="count: `weight` takes only a pm"):
        P.count("y", weight="w")


def test_counts_stay_exact_up_to_their_limits():
    a, b = 2**31 + 1, 2**31 + 3
    frame = pl.DataFrame({"p": [0.9, 0.1], "t": [1, 2], "y": [1, 0], "n": [a, b]})
    found = frame.select(
        P.concordance_counts("t", "y", weight=N), P.median_absolute_error(pl.lit(0), weight=N)
    )
    assert found.row(0) == ({"concordant": a * b, "discordant": 0, "tied_risk": 0}, 0.1)
    with pytest.raises(pl.exceptions.InvalidOperationError, match="pairs is beyond Int64"):
        frame.select(P.concordance_counts("t", "y", weight=pm.frequency(pl.col("n") * 2)))
    with pytest.raises(pl.exceptions.InvalidOperationError, match=r"more than 2\^53 rows"):
        frame.select(P.count(weight=pm.frequency(pl.col("n") * 2**22)))


def test_a_trillion_rows_shrink_the_standard_error():
    frame = counted(samples.clean())
    for method in (P.accuracy, P.f1, P.auc, P.brier, P.average_precision, P.rmse):
        small, large = (
            frame.select(method("y", ci=0.95, weight=pm.frequency(pl.col("n") * factor))).item()
            for factor in (10**4, 10**10)
        )
        assert agree(large["estimate"], small["estimate"])
        assert large["se"] == pytest.approx(small["se"] / 1000, rel=1e-4)
