"""Any score, forecasts, gains, and the bounds of users' own metrics."""

import math

import numpy as np
import polars as pl
import pytest
import samples
from checklist import agree
from definitions import forecasts as defined
from definitions import limits
from sklearn.metrics import mean_pinball_loss, roc_curve

import polars_metrics as pm

P = pm.col("p").metrics
FRAME = samples.clean().with_columns(site=pl.int_range(pl.len()) % 6)
ASKED = [{"ci": 0.9}, {"ci": 0.9, "weight": "rate"}, {"ci": 0.9, "cluster": "site"}, {"versus": "other"}]


def value(metric, **columns):
    return pl.DataFrame(columns, strict=False).select(metric).item()


@pytest.mark.parametrize("asked", ASKED, ids=str)
def test_the_mean_of_a_boolean_and_coverage_are_an_accuracy(asked):
    frame = FRAME.with_columns(truth=True, p=pl.col("y") == 1, other=pl.col("label") == 1)
    expected = frame.select(P.accuracy("truth", **asked)).item()
    assert frame.select(P.mean(**asked)).item() == expected
    ends = frame.with_columns(
        pl.concat_list(-1, pl.col(name).cast(int)).alias(name) for name in ("p", "other")
    )
    assert agree(ends.select(P.coverage(pl.lit(1), **asked)).item(), expected)


@pytest.mark.parametrize(("own", "other"), ["pq", "qp"])
def test_a_boolean_pairs_with_a_number(own, other):
    paired, q = pm.col(own).metrics.mean(versus=other), [0.5, 0.25, 0.0]
    assert agree(value(paired, p=[True, False, True], q=q), value(paired, p=[1, 0, 1], q=q))


def test_bounds_keep_an_interval_inside_and_change_no_standard_error():
    scores = [1.0] * 29 + [0.01]
    for metric in (P.mean, lambda **options: P.mean_loss("p", lambda p, y: p, **options)):
        free, bounded, below, unbounded = (
            value(metric(ci=0.95, bounds=bounds), p=scores)
            for bounds in (None, (0, 1), (-math.inf, 1), (-math.inf, math.inf))
        )
        assert free == unbounded and free["upper"] > 1 and free["se"] == bounded["se"] == below["se"]
        expected = limits.logit(free["estimate"], free["upper"] - free["estimate"])
        assert bounded["upper"] == pytest.approx(expected["upper"])
        assert below["lower"] < below["estimate"] < below["upper"] <= 1
        with pytest.raises(
            pl.exceptions.InvalidOperationError, match=r"outside `bounds=\(0.5, 1.0\)`. Widen"
        ):
            value(metric(bounds=(0.5, 1)), p=scores)
    assert value(P.mean(bounds=(0, 0.1)), p=pl.Series([0.1], dtype=pl.Float32)) == 0.1


def test_a_bounded_odds_ratio_has_woolfs_interval():
    odds = P.from_confusion("y", lambda tp, fp, fn, tn: tp * tn / (fp * fn), bounds=(0, math.inf), ci=0.95)
    cells = [12, 3, 2, 20]
    found = value(odds, p=np.repeat([1, 1, 0, 0], cells), y=np.repeat([1, 0, 1, 0], cells))
    u = np.repeat(1 / np.array(cells), cells)
    margin = limits.margin(math.sqrt(sum(1 / cell for cell in cells) * 37 / 36), u, 37, 0.95)
    # The allowance for one more row is small beside this standard error.
    assert (found["lower"], found["upper"]) == pytest.approx(
        (40 / math.exp(margin), 40 * math.exp(margin)), 1e-3
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: P.mean(bounds=(1, 0)), "mean: `bounds` must be two numbers"),
        (lambda: P.mean(bounds=(0, None)), r"open end, give float\('inf'\)"),
        (lambda: P.mean(bounds=1), "`bounds`"),
        (lambda: P.crps("y", quantiles=[0.5, 0.5]), "crps: `quantiles` must be strictly increasing.*Sort"),
        (lambda: P.crps("y", quantiles=[10, 90]), r"`quantiles` must be a number in \(0, 1\)"),
        (lambda: P.interval_score("y", level=90), r"interval_score: `level` must be a number in \(0, 1\)"),
        (lambda: P.gains_curve("y", bins=0), "gains_curve: `bins`"),
    ],
)
def test_bad_options(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.mark.parametrize(
    ("metric", "p", "y", "words"),
    [
        (P.coverage("y"), [2, 1], 1, "reversed ends.*lower end first"),
        (P.interval_width(), [1], 1, "wrong length.*concat_arr"),
        (P.crps("y", quantiles=[0.1, 0.9]), [1, 2, 3], 1, "wrong length.*each of the 2 `quantiles`"),
        (P.crps("y", quantiles=[0.1, 0.9]), [], 1, "wrong length"),
        (P.gains_curve("y"), 1, -1, r"negative amount.*clip\(0\).*positive="),
        (P.mean_loss("y", lambda p, y: p.list.sum()), [math.inf], 1, "infinite"),
        (P.mean_loss("y", lambda p, y: y), {"a": math.nan}, 1, "NaN"),
    ],
)
def test_bad_values(metric, p, y, words, engine):
    query = pl.LazyFrame({"p": [p], "y": [y]}).group_by("y").agg(metric)
    with pytest.raises(pl.exceptions.InvalidOperationError, match=words):
        query.collect(engine=engine)


def test_coverage_takes_infinite_ends_and_ties_across_precisions():
    assert value(P.coverage("y"), p=[[-math.inf, 1], [0, math.inf], [1, 1]], y=[2, 2, 1]) == 2 / 3
    ends = pl.Series([[0.1, 0.7]] * 2, dtype=pl.Array(pl.Float32, 2))
    assert value(P.coverage("y"), p=ends, y=[0.1, 0.7]) == 1


def test_coverage_never_rounds_an_integer():
    assert value(P.coverage("y"), p=[[2**60, 2**60 + 1]] * 2, y=[2**60 + 1, 2**60 + 2]) == 0.5
    assert value(P.coverage("y"), p=pl.Series([[0, 2**24]], dtype=pl.List(pl.Float32)), y=[2**24 + 1]) == 0


@pytest.mark.parametrize("offset", [0, -1e12])
def test_crps_takes_any_number_of_draws_and_leaves_out_none(offset, engine):
    rng = np.random.default_rng(0)
    lists = [(rng.integers(-9, 9, size) / 4 + offset).tolist() for size in (1, 2, 0, 300, 7, 0, 64)]
    frame = pl.LazyFrame({"p": lists, "y": rng.normal(size=7).round() + offset, "g": [0, 0, 0, 1, 1, 2, 1]})
    frame = frame.with_columns(q=pl.col("p").reverse())
    query = frame.group_by("g").agg(P.crps("y"), P.crps("y", versus="q").struct["estimate"]).sort("g")

    def expected(rows, model="p"):
        return defined.crps(rows[model].to_list(), rows["y"], w=np.ones(rows.height))

    for g, alone, paired in query.collect(engine=engine).rows():
        rows = frame.filter(pl.col("p").list.len() > 0, g=g).collect()
        assert agree(alone, expected(rows))
        both = rows.filter(pl.col("q").list.len() > 0)
        assert agree(paired, expected(both) - expected(both, "q") if both.height else None)


def test_crps_of_quantiles_is_twice_the_pinball_loss_and_the_weighted_interval_score():
    rng, levels = np.random.default_rng(0), [0.1, 0.5, 0.9]
    q, y = np.sort(rng.normal(size=(50, 3))), rng.normal(size=50)
    found = value(P.crps("y", quantiles=levels), p=q, y=y)
    assert agree(found, 2 * np.mean([mean_pinball_loss(y, q[:, i], alpha=a) for i, a in enumerate(levels)]))
    winkler = value(P.interval_score("y", level=0.8), p=q[:, [0, 2]], y=y)
    assert agree(found, (np.abs(y - q[:, 1]).mean() / 2 + 0.1 * winkler) / 1.5)


def test_gains_are_the_roc_curve_by_share_selected():
    y, p, w = (FRAME[name].to_numpy() for name in ("y", "p", "rate"))
    fpr, tpr, _ = roc_curve(y, p, sample_weight=w)
    prevalence = np.average(y, weights=w)
    curve = FRAME.select(P.gains_curve("y", bins=49, weight="rate")).item().struct.unnest()
    expected = np.interp(curve["share"], prevalence * tpr + (1 - prevalence) * fpr, tpr)
    np.testing.assert_allclose(curve["captured"], expected)
    assert curve.row(-1) == (1, 1, 1)


@pytest.mark.parametrize("reads_more", [False, True])
@pytest.mark.parametrize(
    ("pred", "spread"),
    [
        (pl.concat_list("a", "b"), lambda pred: pred.list.get(1) - pred.list.get(0)),
        (pl.concat_arr("a", "b"), lambda pred: pred.arr.max() - pred.arr.min()),
        (pl.struct("a", "b"), lambda pred: pred.struct.field("b") - pred.struct.field("a")),
    ],
    ids=["List", "Array", "Struct"],
)
def test_a_loss_of_a_nested_prediction_gets_floats_and_complete_rows(pred, spread, reads_more, engine):
    def loss(pred, y):
        return spread(pred) * y * (pl.col("one") if reads_more else 1)

    frame = pl.LazyFrame({"a": [-100, 1, None], "b": [100, 2, 3], "y": [1, 4, 5], "one": 1}).cast(pl.Int8)
    query = frame.with_columns(p=pred).group_by("one").agg(P.mean_loss("y", loss))
    assert query.collect(engine=engine)["mean_loss"].item() == 102


def test_a_float32_truth_ties_with_decimal_ends():
    ends = pl.Series([[0.7, 0.9], [0.0, 0.1], [0.2, 0.3]]).cast(pl.List(pl.Decimal(4, 2)))
    frame = pl.DataFrame({"ends": ends, "y": pl.Series([0.7, 0.1, 0.4], dtype=pl.Float32)})
    assert frame.select(pl.col("ends").metrics.coverage("y")).item() == pytest.approx(2 / 3)
