"""What we assume of Polars beyond its stable, documented behaviour. A failure here says what broke."""

import copy
import subprocess
import sys
from importlib.metadata import requires

import polars as pl
import pytest
import samples
from checklist import PLAIN
from polars.io.plugins import register_io_source

import polars_metrics as pm
from polars_metrics._core.binding import holds_unless, last_words, plain_errors

FRAME = pl.DataFrame({"g": [1, 1, 2], "a": [1, 2, 3], "b": [0.5, 1.5, 2.5]})


def test_pipe_with_dtype_calls_back_once_for_each_selected_column():
    seen = []

    def note(inputs):
        seen.append([dtype for _, dtype in inputs])
        return inputs[0][0]

    FRAME.lazy().select(pl.pipe_with_dtype([pl.col("a", "b"), pl.col("g")], note)).collect_schema()
    assert seen == [[pl.Int64, pl.Int64], [pl.Float64, pl.Int64]], "Dtype checks and output names rely on it."


def test_bin_intervals_numbers_the_bins_from_zero():
    bins = FRAME.select(pl.col("a").bin_intervals([1, 2], labels=False, right_closed=True)).to_series()
    assert bins.to_list() == [0, 1, 2], "Uniform bins and a training set's censoring curve rely on it."


def test_an_io_source_is_told_which_columns_are_needed():
    asked = []
    source = register_io_source(lambda columns, *_: iter(asked.append(columns) or ()), schema=FRAME.schema)
    source.select(pl.col("b").sum()).collect()
    assert asked == [["b"]], "The bootstrap and Spark would read every column."


def test_an_integer_cum_sum_wraps_around():
    sums = pl.Series([2**63, 2**63, 5], dtype=pl.UInt64).cum_sum()
    assert sums.to_list() == [2**63, 0, 5], "The pair counts of the C-index would be wrong."


def test_an_unparsable_duration_is_quoted_and_the_expression_ends_the_error(engine):
    checked = pl.when(holds_unless(pl.when(pl.col("a").max() > 0).then(pl.lit("the 'cause'")))).then(1)
    query = FRAME.lazy().group_by("g").agg(checked.otherwise(last_words("last words")))
    with pytest.raises(pl.exceptions.InvalidOperationError) as caught:
        query.collect(engine=engine)
    assert "last words" in str(caught.value)[-80:], "The end of an error no longer names the metric."
    with pytest.raises(pl.exceptions.InvalidOperationError) as caught, plain_errors():
        query.collect(engine=engine)
    assert str(caught.value) == "the 'cause'", "Our messages no longer reach the user."


def test_expressions_copy_with_the_required_dependencies():
    assert any(need.startswith("cloudpickle") and "extra" not in need for need in requires("polars-metrics"))
    assert FRAME.select(copy.deepcopy(pm.col("b").metrics.mae("a"))).item() == 0.5


def holds_rows(query):
    graph = query.show_graph(raw_output=True, plan_stage="physical", engine="streaming")
    # A curve implodes its own few points, which are the elements of a list.
    return "implode" in graph.replace("element().implode", "") or "in-memory-map" in graph


def test_a_sort_would_show_in_a_plan():
    assert holds_rows(FRAME.lazy().group_by("g").agg(pm.col("b").metrics.auc(pl.col("a") > 1)))


@pytest.mark.parametrize("each", [each for each in PLAIN if each.declaration.streams], ids=str)
def test_the_plans_of_sums_stay_on_the_streaming_engine(each):
    frame, weight = samples.clean().lazy(), "w" if each.takes_weight else None
    metrics = [each.expr(), each.expr(weight)]
    if each.declaration.shape and each.declaration.interval_streams:
        rival = pl.col(each.columns[0]) * 0.5
        metrics += [each.expr(ci=0.95), each.expr(weight, ci=0.95), each.expr(weight, versus=rival)]
    metrics = [metric.alias(str(index)) for index, metric in enumerate(metrics)]
    assert not holds_rows(frame.group_by("g").agg(metrics))
    assert not holds_rows(frame.select(metrics))


OVER = """
i, p = pl.int_range(8000), pm.col("p").metrics
frame = pl.select(g=i % 2, p=i * 37 % 1009 / 1009, y=i % 3 == 0, t=i % 97).lazy()
metrics = p.auc("y"), p.auc("y", ci=0.9), p.average_precision("y"), p.ks("y"), p.c_index("t", "y")
for metric in metrics:
    frame.select(metric.over("g")).collect()
"""
AGAINST_EVERYONE = """
i = pl.int_range(20_000)
frame = pl.select(g=i % 1000, p=i * 37 % 1009 / 1009, y=i % 3 == 0)
pm.fairness_table(frame, "p", "y", sensitive="g", metrics="auc", reference="overall")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize(
    "program", [OVER, AGAINST_EVERYONE], ids=["a lazy over", "subgroups against everyone"]
)
def test_a_list_of_rows_is_not_copied_for_each_row_or_group(program):
    program = f"""
import polars as pl, polars_metrics as pm
{program}
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""
    peak = int(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout)
    assert peak < 300_000, "Kilobytes. The square of the rows is back."


@pytest.mark.parametrize("weight", [None, "w", pm.frequency("copies", weight="w")])
def test_few_fixed_bins_stay_on_the_streaming_engine(weight):
    p, frame = pm.col("p").metrics, samples.clean().lazy()
    curves = [
        p.calibration_curve("y", strategy="uniform", weight=weight, ci=0.95),
        p.confusion_curve("y", thresholds=[0.2, 0.1], weight=weight),
    ]
    assert not holds_rows(frame.group_by("g").agg(curves)) and not holds_rows(frame.select(curves))


def test_a_label_with_a_blank_line_and_a_quote_does_not_cut_an_error_short():
    frame = pl.DataFrame({"y": ["a", "b\n\n'c"], "p": "a"})
    with pytest.raises(
        pl.exceptions.InvalidOperationError, match=r"b\\n\\n'c\. Add them to `classes`.*rows\.$"
    ):
        pm.classification_report(frame, "p", "y", classes=["a", "b"])


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Int128, pl.Boolean], ids=str)
@pytest.mark.parametrize("width", [2, 3, 17, 300])
def test_the_arg_max_of_a_list_is_the_first_of_a_tie(dtype, width, engine):
    """Polars promises only some place of the maximum. The predicted class relies on the first."""
    lists = [
        [int(place >= first and (place - first) % 3 < 2) for place in range(width)] for first in range(width)
    ]
    frame = pl.LazyFrame({"x": [*lists, [0] * width]}).cast(pl.List(dtype))
    x = pl.col("x")
    places = frame.select(
        x.list.arg_max(), ascending=x.list.sort().list.arg_max(), ones=x.cast(pl.List(pl.Int64)).list.sum()
    )
    places = places.collect(engine=engine)
    assert places["x"].to_list() == [*range(width), 0]
    assert places["ascending"].to_list() == ((width - places["ones"]) % width).to_list()
