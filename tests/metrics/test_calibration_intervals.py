"""The intervals of calibration curves with clusters, and those of Kaplan-Meier bins."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import polars_metrics as pm

RNG = np.random.default_rng(0)
N = 240
CLUSTER = RNG.integers(0, 15, N)
RISK = RNG.uniform(0.05, 0.95, N)
TRUE = np.clip(RISK + RNG.normal(0, 0.25, 15)[CLUSTER], 0.02, 0.98)
DF = pl.DataFrame(
    {
        "p": RISK,
        "y": RNG.random(N) < TRUE,
        "c": CLUSTER.astype(str),
        "w": RNG.uniform(0.5, 3, N),
        "k": RNG.integers(0, 4, N),
        "t": np.ceil(RNG.exponential(4 / TRUE)),
        "code": RNG.choice(3, N, p=[0.3, 0.5, 0.2]),
    }
)
P = pm.col("p").metrics
AT = {"at": 5, "predicts": "risk", "cause": 1, "bins": 3}
CURVES = {
    "bins": lambda **more: P.calibration_curve("y", bins=3, **more),
    "censored": lambda **more: P.calibration_curve(pm.event_by("t", "y", at=5), strategy="uniform", **more),
    "at": lambda **more: P.calibration_curve_at("t", "code", **AT, **more),
    "smooth": lambda **more: P.smooth_calibration_curve("y", **more),
}


def points(frame, curve):
    return frame.select(curve).item().struct.unnest()


def assert_limits(ours, expected):
    assert ours["observed", "lower", "upper"].rows() == [
        pytest.approx((each["estimate"], each["lower"], each["upper"])) for each in expected
    ]


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_clustered_bin_has_the_interval_of_the_rate_among_its_rows(weight):
    shared = {"ci": 0.9, "cluster": "c", "weight": weight}
    ours = points(DF, P.calibration_curve("y", bins=4, strategy="uniform", **shared))
    bins = DF.sort("p").group_by((pl.col("p") * 4).ceil().alias("bin"), maintain_order=True)
    assert_limits(ours, bins.agg(rate=P.ppv("y", threshold=0.01, **shared))["rate"])


@pytest.mark.parametrize("cluster", [None, "c"])
def test_a_bin_at_a_time_has_the_interval_of_its_cumulative_incidence(cluster):
    ours = points(DF, CURVES["at"](ci=0.9, cluster=cluster))
    incidence = pm.col("t").metrics.cumulative_incidence("code", cause=1, at=5, ci=0.9, cluster=cluster)
    assert_limits(ours, [rows.select(incidence).item() for rows in DF.sort("p").iter_slices(N // 3)])


def test_the_clustered_band_is_the_sandwich_of_a_weighted_line():
    ours = points(DF, P.smooth_calibration_curve("y", span=1, weight="w", ci=0.9, cluster="c"))
    x, y, w = DF["p", "y", "w"].to_numpy().T
    for knot, observed, lower, upper in ours.select("predicted", "observed", "lower", "upper")[
        ::9
    ].iter_rows():
        d = (x - knot) / np.abs(x - knot).max()
        design, kernel = np.column_stack([np.ones(N), d]), w * (1 - np.abs(d) ** 3) ** 3
        shares = np.linalg.solve(design.T * kernel @ design, design.T * kernel)
        terms = shares[0] * (y - np.clip(design @ (shares @ y), 0, 1))
        variance = (np.bincount(CLUSTER, terms) ** 2).sum() * 15 / 14
        t, size = stats.t.ppf(0.95, 14), 1 / (shares[0] ** 2).sum() / max(1, variance / (terms**2).sum())
        centre, half = observed * size + t**2 / 2, t * np.sqrt(size * observed * (1 - observed) + t**2 / 4)
        ends = [*((centre + sign * half) / (size + t**2) for sign in (-1, 1))]
        ends += [observed + sign * t * np.sqrt(variance) for sign in (-1, 1)]
        assert (lower, upper) == pytest.approx(np.clip([min(ends), max(ends)], 0, 1))


@pytest.mark.parametrize("name", CURVES)
def test_counts_small_groups_and_the_estimates_themselves(name):
    curve = CURVES[name]
    repeated = DF.select(pl.all().gather(pl.row_index().repeat_by("k").explode(empty_as_null=False)))
    # The other groups: one cluster, one row, and no complete row.
    groups = [repeated, DF.with_columns(c=pl.lit("one")), DF.head(1), DF.head(2).with_columns(p=None)]
    frame = pl.concat((rows.with_columns(g=g) for g, rows in enumerate(groups)), how="vertical_relaxed")
    result = (
        frame.lazy().group_by("g").agg(ours=curve(ci=0.95, cluster="c"), plain=curve()).sort("g").collect()
    )
    whole, alone = (result["ours"][place].struct.unnest() for place in (0, 1))
    assert_frame_equal(whole, points(DF, curve(ci=0.95, cluster="c", weight=pm.frequency("k"))))
    assert_frame_equal(whole.drop("lower", "upper"), result["plain"][0].struct.unnest())
    assert alone["observed"].count() and alone["lower"].count() == alone["upper"].count() == 0
    assert result["ours"].list.len().equals(result["plain"].list.len()) and result["ours"][3] is None
    with pytest.raises(ValueError, match="`cluster` changes only intervals"):
        curve(cluster="c")
    with pytest.raises(pl.exceptions.PolarsError, match="a null cluster"):
        DF.select(curve(ci=0.95, cluster=pl.col("c").replace("3", None)))
