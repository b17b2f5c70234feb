"""Which rows a chart counts: counted rows, and groups under `min_n`."""

import polars as pl
import pytest
from charts import ALL, DF, OF_PREDICTIONS, chart_of, texts
from polars.testing import assert_frame_equal

import polars_metrics as pm

BY_ONE = pm.event_by("t", "y", at=1)
# Rows that do not exist: they would add a group, stretch the axes, or be refused.
ABSENT = pl.DataFrame(
    {"y": [True, False], "a": [1.0, 7.0], "b": 1.0, "t": [99.0, -1.0], "g": ["U", "u"], "k": 0}
)
COUNTED = pl.concat(
    [DF.with_columns(pl.col("a", "b") * 0.7, k=pl.row_index() % 4, c=pl.row_index() % 15), ABSENT],
    how="diagonal_relaxed",
)
TALLIED = COUNTED.rename({"k": "tally_count"})
REPEATED = COUNTED.select(pl.all().gather(pl.row_index().repeat_by("k").explode(empty_as_null=False)))


def assert_same(ours, theirs):
    assert_frame_equal(ours.data, theirs.data, rel_tol=1e-4)
    specs = [{key: part for key, part in c.to_dict().items() if key[:4] != "data"} for c in (ours, theirs)]
    assert specs[0] == specs[1]


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("weight", [None, "w"])
def test_counted_rows_give_the_chart_of_the_repeated_rows(name, weight):
    # This hides one group as it is counted, and would hide both if the rows held were counted.
    shared = {
        "models": ["a"],
        "by": "g",
        "min_n": 20 if name == "trend" else REPEATED["g"].unique_counts().max(),
    }
    counted = chart_of(name, COUNTED, weight=pm.frequency("k", weight=weight), **shared)
    tallied = chart_of(name, TALLIED, weight=weight, **shared)
    repeated = chart_of(name, REPEATED, weight=weight, **shared)
    for chart in (counted, tallied):
        # The chart of a report prints its design, which names the counts.
        assert_same(chart, repeated) if name in OF_PREDICTIONS else assert_frame_equal(
            chart.data, repeated.data
        )


@pytest.mark.parametrize(
    ("name", "y", "chosen"),
    [
        ("roc", "y", {"ci": 0.95, "color": "g"}),
        ("roc", BY_ONE, {"ci": 0.95, "cluster": "c"}),
        ("calibration", "y", {"ci": 0.95, "distribution": True, "smooth": True}),
        ("calibration", "y", {"ci": 0.95, "cluster": "c", "smooth": True}),
        ("calibration", BY_ONE, {"ci": 0.95, "cluster": "c"}),
        ("calibration", BY_ONE, {"ci": 0.95, "observed": "kaplan_meier", "bins": 3}),
        ("decision", "y", {"ci": 0.95, "thresholds": [0, 0.2]}),
        ("decision", BY_ONE, {"ci": 0.95, "thresholds": [0.1, 0.2], "observed": "kaplan_meier"}),
    ],
)
def test_so_they_do_with_intervals(name, y, chosen):
    draw = getattr(pm.plot, name)
    assert_same(draw(TALLIED, "a", y, **chosen), draw(REPEATED, "a", y, **chosen))


def test_a_table_of_a_trillion_rows_shows_its_counts():
    table = pl.DataFrame({"y": [1, 1, 0, 0], "p": [0.9, 0.1, 0.9, 0.1], "n": [3, 1, 2, 10**12]})
    counts = pm.frequency("n")
    assert {"3", "1,000,000,000,000"} <= set(texts(pm.plot.confusion_matrix(table, "p", "y", weight=counts)))
    shown = texts(pm.plot.risk_distribution(table, "p", "y", weight=counts))
    assert {"Events (n = 4)", "Non-events (n = 1,000,000,000,002)"} <= set(shown)


@pytest.mark.parametrize("count", [-1, 0.5, None])
@pytest.mark.parametrize("name", ["roc", "brier_over_time"])
def test_a_bad_count_is_refused(name, count):
    with pytest.raises(pl.exceptions.PolarsError, match="has a count that is"):
        chart_of(name, DF.with_columns(k=pl.lit(count, pl.Float64)), weight=pm.frequency("k"), by="g")
    with pytest.raises(ValueError, match="there is no column 'nope'"):
        chart_of(name, DF, weight=pm.frequency("nope"))


@pytest.mark.parametrize("name", OF_PREDICTIONS)
def test_nothing_of_a_group_under_min_n_is_in_the_chart(name):
    # Rows with a null or no weight do not count towards a group's size.
    frame = DF.with_columns(g=pl.row_index() < 12, w=(pl.row_index() != 0) * 1.0, b=pl.col("b").shift())
    changed = frame.with_columns(
        pl.when("g").then(1 - pl.col("a", "b") / 9).otherwise(pl.col("a", "b")).name.keep()
    )
    chart = chart_of(name, frame, by="g", weight="w", min_n=12)
    assert_same(
        chart, chart_of(name, changed.with_columns(y=pl.col("y") ^ pl.col("g")), by="g", weight="w", min_n=12)
    )
    assert any("fewer than 12 rows" in text for text in texts(chart))
    assert_same(
        chart_of(name, frame, by="g", weight="w", min_n=11), chart_of(name, frame, by="g", weight="w")
    )
    with pytest.raises(ValueError, match="`min_n` must be an integer"):
        chart_of(name, frame, min_n=-1)
