"""Thresholds beyond the checklist: exact targets, equal optima, censored rows and bad options."""

import polars as pl
import pytest

import polars_metrics as pm

P = pm.col("p").metrics
# Scores from 20 down to 1 with alternating outcomes, so that round targets are met exactly and optima tie.
ALTERNATING = pl.DataFrame({"p": range(20, 0, -1), "y": [1, 0] * 10})


@pytest.mark.parametrize(
    ("criterion", "threshold"),
    [
        ({"sensitivity": 0.7}, 8),
        ({"sensitivity": 1}, 2),
        ({"sensitivity": 0}, 20),
        ({"specificity": 0.7}, 14),
        ({"specificity": 1}, 20),
        ({"ppv": 0.6}, 16),
        ({"ppv": 0.5}, 2),
        ({"top": 0.35}, 14),
        ({"top": 1}, 1),
        ({"top": 0.04}, None),
        ({"maximize": "youden"}, 20),
        ({"costs": (0.1, 0.1)}, 20),
        ({"costs": (0, 1)}, 2),
    ],
    ids=str,
)
def test_rounding_does_not_move_the_threshold(criterion, threshold):
    frame = ALTERNATING.join(
        pl.DataFrame({"w": [1, 0.1, 1 / 3, 0.7, 1e-200, 1e200]}, strict=False), how="cross"
    )
    points = (
        frame.group_by("w").agg(P.operating_point("y", weight="w", **criterion)).unnest("operating_point")
    )
    assert points["threshold"].to_list() == [threshold] * 6


def test_exact_targets_hold_over_many_rows():
    size = 400_000
    frame = pl.select(p=-pl.int_range(size), y=pl.int_range(size) % 2 == 0, w=0.1)
    criteria = {"sensitivity": 0.7, "specificity": 0.7, "top": 0.7, "maximize": "youden", "costs": (1, 1)}
    for weight in (None, "w"):
        points = {name: P.operating_point("y", weight=weight, **{name: v}) for name, v in criteria.items()}
        chosen = [point["threshold"] for point in frame.select(**points).row(0)]
        assert chosen == [-279_998, -120_000, -279_999, 0, 0]


def test_a_row_censored_early_is_selected_but_is_no_threshold():
    frame = pl.DataFrame({"p": [0.9, 0.8, 0.7, 0.2], "t": [2, 1, 9, 9], "e": [1, 0, 0, 0]})
    outcome = pm.event_by("t", "e", at=5)
    half, most, curve = frame.select(
        half=P.operating_point(outcome, top=0.5),
        most=P.operating_point(outcome, top=0.75),
        curve=P.confusion_curve(outcome),
    ).row(0)
    assert (half["threshold"], half["selection_rate"]) == (0.9, 0.25)
    assert (most["threshold"], most["selection_rate"], most["ppv"]) == (0.7, 0.75, 0.5)
    assert [point["threshold"] for point in curve] == [0.9, 0.7, 0.2]


def test_a_horizon_past_follow_up_is_null():
    frame = pl.DataFrame({"p": [0.9, 0.8, 0.2], "t": [2, 1, 3], "e": [1, 0, 0]})
    outcome = pm.event_by("t", "e", at=5)
    point, *others = frame.select(
        P.operating_point(outcome, top=1),
        P.confusion_curve(outcome, thresholds=[0.5]),
        P.smooth_calibration_curve(outcome),
        P.ici(outcome),
    ).row(0)
    assert set(point.values()) == set(others) == {None}


@pytest.mark.parametrize(
    ("scores", "thresholds"),
    [
        (pl.Series([0.7, 0.6], dtype=pl.Float32), [0.7]),
        (pl.Series([2**60 + 1, 2**60]), [2**60 + 1]),
        (pl.Series([2**60 + 1, 2**60]), [2**60 + 1, 0.5]),
        (pl.Series([3, 2], dtype=pl.UInt8), [2.5, -1, 300, float("inf")]),
        (pl.Series(["0.7", "0.6"]).cast(pl.Decimal(3, 1)), [0.7]),
        (pl.Series([True, False]), [1]),
    ],
)
def test_thresholds_cut_as_in_a_confusion_matrix(scores, thresholds):
    frame = pl.DataFrame({"p": scores, "y": [1, 0]})
    expected = [
        {"threshold": float(cut)} | frame.select(P.confusion_matrix("y", threshold=cut)).item()
        for cut in thresholds
    ]
    assert frame.select(P.confusion_curve("y", thresholds=thresholds)).item().to_list() == expected
    assert expected[0]["tp"] == expected[0]["tn"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one criterion of `sensitivity`, .* not none"),
        ({"top": 0.1, "ppv": 0.5}, "exactly one criterion .* not `ppv` and `top`"),
        ({"sensitivity": 90}, r"`sensitivity` must be a number in \[0, 1\]"),
        ({"maximize": "mcc"}, "`maximize` must be one of 'youden', 'f1'"),
        ({"costs": 3}, "`costs` must be a list"),
        ({"costs": (1, 2, 3)}, "`costs` must be a pair"),
        ({"costs": (0, 0)}, "not both 0"),
        ({"costs": (1, -2)}, r"`costs` must be a number in \[0, inf\)"),
    ],
)
def test_bad_criteria(options, message):
    with pytest.raises(ValueError, match=f"operating_point: .*{message}"):
        P.operating_point("y", **options)
