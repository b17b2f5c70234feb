"""The smoother beyond the checklist: many rows, awkward predictions and bad options."""

import numpy as np
import polars as pl
import pytest
from checklist import agree
from definitions import clinical

import polars_metrics as pm

P = pm.col("p").metrics
SIZE = 3000
SHAPES = {
    "even": lambda rng: rng.random(SIZE),
    "rare": lambda rng: rng.beta(0.3, 20, SIZE),
    "two ends": lambda rng: rng.beta(0.1, 0.1, SIZE),
    "few levels": lambda rng: rng.choice([0, 0.1, 0.104, 0.5, 1], SIZE),
    "one heavy tie": lambda rng: np.where(rng.random(SIZE) < 0.7, 0.3, rng.random(SIZE)),
    "far apart": lambda rng: rng.choice([0.1, 0.9], SIZE) + rng.random(SIZE) / 200,
}


def sample(shape):
    rng = np.random.default_rng(list(SHAPES).index(shape))
    p = SHAPES[shape](rng)
    return pl.DataFrame({"p": p, "y": rng.random(SIZE) < p**1.4, "w": rng.lognormal(0, 1, SIZE)})


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("span", [2 / 3, 0.1])
def test_cells_of_many_rows_stay_close_to_the_exact_fit(span, weight):
    frame = pl.concat(sample(shape).with_columns(shape=pl.lit(shape)) for shape in SHAPES)
    options = {"span": span, "weight": weight}
    result = frame.group_by("shape").agg(
        P.smooth_calibration_curve("y", ci=0.95, **options), P.ici("y", **options)
    )
    for shape, curve, ici in result.rows():
        p, y, w = (column.to_numpy() for column in sample(shape))
        w = w if weight else np.ones(SIZE)
        exact = clinical.smooth_calibration_curve(p, y, w=w, span=span, ci=0.95)
        assert [point["predicted"] for point in curve] == [point["predicted"] for point in exact]
        assert len(curve) <= 101 and (curve[0]["predicted"], curve[-1]["predicted"]) == (p.min(), p.max())
        # Beside a heavy tie a window holds few rows, so the error is measured against the band's width.
        for point, ideal in zip(curve, exact, strict=True):
            assert agree(point, ideal, 0.03 * (ideal["upper"] - ideal["lower"])), shape
        assert ici == pytest.approx(clinical.ici(p, y, w=w, span=span), abs=1e-5), shape


def test_the_default_span_shrinks_with_each_groups_rarer_outcome():
    rows = sample("even").with_columns((pl.col("p") * 199).round() / 199)
    frame = pl.concat(rows.head(size).with_columns(size=size) for size in (900, SIZE))
    counted = frame.group_by("size", "p", "y").len()

    def fits(frame, **options):
        metrics = P.smooth_calibration_curve("y", **options), P.ici("y", **options)
        return [list(row) for row in frame.group_by("size").agg(metrics).sort("size").rows()]

    small, large = fits(frame)
    assert agree(small, fits(frame, span=2 / 3)[0])
    assert agree(large, fits(frame, span=2 / 3 * (500 / rows["y"].sum()) ** 0.5)[1])
    assert agree(fits(counted, weight=pm.frequency("len")), [small, large])


def test_500_distinct_predictions_are_fitted_exactly():
    frame = sample("even").with_columns((pl.col("p") * 499).round() / 499)
    p, y, w = (column.to_numpy() for column in frame)
    curve = frame.select(P.smooth_calibration_curve("y", weight="w")).item().to_list()
    assert agree(curve, clinical.smooth_calibration_curve(p, y, w=w))


def test_row_order_and_the_scale_of_the_weights_change_nothing():
    frame = sample("one heavy tie").with_columns(pl.col("p").round(3), pl.col("w").ceil())
    copies = pl.concat(
        frame.sample(fraction=1, shuffle=True, seed=seed).with_columns(pl.col("w") * factor, copy=seed)
        for seed, factor in enumerate([1, 0.1, 1e-200, 3e200])
    )
    metrics = P.smooth_calibration_curve("y", weight="w", ci=0.9), P.ici("y", weight="w", summary="p90")
    first, *others = copies.group_by("copy").agg(metrics).drop("copy").rows()
    assert all(agree(list(other), list(first)) for other in others)


def test_summaries_are_those_of_the_gaps_from_the_curve():
    frame = sample("even")
    curve = frame.select(P.smooth_calibration_curve("y")).item().struct.unnest()
    gaps = np.abs(np.interp(frame["p"], curve["predicted"], curve["observed"]) - frame["p"].to_numpy())
    expected = {
        "mean": gaps.mean(),
        "median": np.median(gaps),
        "p90": np.quantile(gaps, 0.9),
        "max": gaps.max(),
    }
    assert agree(
        frame.select(**{name: P.ici("y", summary=name) for name in expected}).to_dicts()[0], expected
    )


@pytest.mark.parametrize("span", [1, 2 / 3, 1e-300])
def test_degenerate_predictions_and_weights_give_a_curve(span):
    groups = {
        "constant": ([0.3] * 4, [1.0] * 4),
        "zeros": ([0.0, -0.0, 0.0, 0.0], [1.0] * 4),
        "certain": ([0.0, 0.0, 1.0, 1.0], [1.0] * 4),
        "subnormal": ([0.0, 5e-324, 1e-320, 1e-310], [1.0] * 4),
        "neighbours": ([1.0, 1 - 2**-53, 1 - 2**-52, 1.0], [1.0] * 4),
        "uneven": ([0.1, 0.4, 0.6, 0.9], [1e-60, 1.0, 1e60, 1e-30]),
    }
    frame = pl.concat(
        pl.DataFrame({"g": g, "p": p, "w": w, "y": [1, 0, 0, 0]}) for g, (p, w) in groups.items()
    )
    for weight in (None, "w"):
        options = {"span": span, "weight": weight}
        curve = P.smooth_calibration_curve("y", ci=0.95, **options)
        result = frame.group_by("g").agg(
            curve, P.ici("y", **options), e90=P.ici("y", summary="p90", **options)
        )
        for g, points, *summaries in result.rows():
            assert all(0 <= each["lower"] <= each["observed"] <= each["upper"] <= 1 for each in points), g
            assert all(each["lower"] < each["upper"] for each in points), g
            assert all(0 <= value <= 1 for value in summaries), g
        ici = dict(result.select("g", "ici").rows())
        assert (ici["constant"], ici["zeros"]) == pytest.approx((0.05, 0.25))


@pytest.mark.parametrize("method", [P.ici, P.smooth_calibration_curve])
@pytest.mark.parametrize("span", [0, 1.5, -1, float("nan")])
def test_a_span_must_be_a_share(method, span):
    with pytest.raises(ValueError, match=r"`span` must be a number in \(0, 1\]"):
        method("y", span=span)


def test_the_interval_of_the_ici_comes_from_the_bootstrap():
    with pytest.raises(ValueError, match="bootstrap"):
        P.ici("y", ci=0.95)
    frame = sample("even").head(400)
    (row,) = pm.bootstrap(frame, lambda w: P.ici("y", weight=w), replicates=40).to_dicts()
    assert row["n_valid"] == 40 and row["lower"] < row["estimate"] < row["upper"]
    assert row["estimate"] == pytest.approx(frame.select(P.ici("y")).item())
