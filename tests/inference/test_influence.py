"""Every standard error, against central differences of the weights in the metric's brute-force twin."""

import functools

import numpy as np
import polars as pl
import pytest
import samples
from censored import BINARY, with_event_by
from checklist import CASES, agree

SMOOTH = [
    each for each in CASES if each.declaration.shape and not each.has_interval and each.dtype() == pl.Float64
]
# A matched point takes its slope over a stretch of the curve. `test_matched.py` checks that.
SMOOTH = [each for each in SMOOTH if not each.declaration.required & {"specificity", "sensitivity", "top"}]
SMOOTH += [with_event_by(each) for each in BINARY if each in SMOOTH]
STEP, LEVEL = 1e-5, 0.9
# These have no factor m / (m - 1).
AS_IN_R_SURVIVAL = ("c_index", "uno_c", "antolini_c", "kaplan_meier", "cumulative_incidence")


@functools.cache
def sample():
    """Rows with ties and uneven weights, in 7 clusters. One has a null and one no weight."""
    frame = samples.stack([samples.ordinary(34, 24, holes=False)])
    w = np.random.default_rng(0).lognormal(0, 0.5, frame.height)
    place = pl.int_range(pl.len())
    frame = frame.with_columns(
        pl.col("change") + 0.05, w=pl.Series(w) * (place != 3), site=(place % 7).cast(pl.String)
    )
    return frame.with_columns(pl.when(place != 5).then(pl.exclude("site", "g", "w")))


def with_rival(each):
    """The sample with a second model: the first's predictions, half of them on other rows."""
    own, place = pl.col(each.columns[0]), pl.int_range(pl.len())
    return sample().with_columns(rival=own.gather(pl.when(place < 17).then(place).otherwise(50 - place)))


@functools.cache
def influence(each, model):
    """The estimate, and each row's weight times the derivative in it."""
    frame = (
        with_rival(each)
        .with_columns(pl.col(model).alias(each.columns[0]))
        .filter(pl.col("w") > 0)
        .drop_nulls("y")
    )
    w = frame["w"].to_numpy()
    if each.method == "uno_c" and "censoring" not in each.options:
        # Uno's censoring weights count as fixed.
        each = each.having(censoring=frame)
    nudges = np.concatenate([np.zeros((1, len(w))), np.eye(len(w)), -np.eye(len(w))])
    copies = pl.concat(frame.with_columns(w=w * (1 + STEP * nudge), g=g) for g, nudge in enumerate(nudges))
    values = np.array(list(each.expected(copies, "w").values()), float)
    up, down = np.split(values[1:], 2)
    return values[0], (up - down) / (2 * STEP), frame["site"].to_numpy()


def expected(each, versus, cluster):
    estimate, u, site = influence(each, each.columns[0])
    if versus:
        other, other_u, _ = influence(each, "rival")
        estimate, u = estimate - other, u - other_u
    if cluster:
        u = np.array([u[site == name].sum() for name in np.unique(site)])
    m = len(u)
    se = np.sqrt(u @ u * (1 if each.method in AS_IN_R_SURVIVAL else m / (m - 1)))
    return {"estimate": estimate, "se": se}


@pytest.mark.parametrize("each", SMOOTH, ids=str)
def test_influence(each):
    """Clusters hold the rows and pairs of models stream, if they can; the cases take turns with the rest."""
    turn, pairs = each.turn % 2 == 0, "versus" in each.parameters
    for versus, cluster in ((False, turn), (pairs, not turn)):
        options = {"versus": "rival"} if versus else {}
        metric = each.expr("w", ci=LEVEL, cluster="site" if cluster else None, **options)
        found = with_rival(each).lazy().group_by("g").agg(value=metric).collect()["value"].item()
        wanted = expected(each, versus, cluster)
        assert agree({name: found[name] for name in wanted}, wanted, 1e-7), (versus, cluster, found, wanted)
        if not versus and found["se"] > 0:
            low, high = (
                (0, 2) if "classes" in each.options and each.method == "brier" else each.declaration.bounds
            )
            assert low <= found["lower"] < found["estimate"] < found["upper"] <= high
