"""An error leads to its cure: it can be read, and its advice works when it is followed."""

import io
import itertools
import math
import re
from datetime import timedelta

import polars as pl
import pytest
import samples
from checklist import CASES, PLAIN, case

import polars_metrics as pm

P, Y = pm.col("p").metrics, pl.col("y")
ERRORS = (TypeError, ValueError, pl.exceptions.PolarsError)
BASE = {"y": [0, 1, 0, 1], "p": [0.1, 0.4, 0.5, 0.8], "t": [1, 2, 3, 4]}
LISTS = [[0.9, 0.1], [0.6, 0.4], [0.5, 0.5], [0.2, 0.8]]
ARRAY = pl.Array(pl.Float64, 2)
DAYS = [timedelta(days) for days in BASE["t"]]


def error_of(run):
    with pytest.raises(ERRORS) as caught:
        run()
    return str(caught.value)


def printed(advice):
    """The prediction with the method calls of some advice applied, exactly as printed."""
    return pm.Metrics(eval(f"pl.col('p'){advice}"))


# The columns that differ from BASE, the call, the advice that it must give, and the call that follows it.
ADVICE = [
    (
        {},
        P.mae("y", ci=0.9, cluster=pl.col("y", "t")),
        "pl.struct",
        lambda _: P.mae("y", ci=0.9, cluster=pl.struct(pl.col("y", "t"))),
    ),
    (
        {},
        P.mae("y", versus=pl.col("y", "t")),
        "once for each",
        lambda _: P.mae("y", versus=pl.selectors.by_name("t")),
    ),
    ({"p": [0.1, 0.4, math.nan, 0.8]}, P.auc("y"), ".fill_nan(None)", lambda a: printed(a).auc("y")),
    (
        {"p": pl.Series([[math.nan, 0.5], *LISTS[1:]], dtype=ARRAY)},
        P.brier("y", classes=[0, 1]),
        ".arr.eval(pl.element().fill_nan(None))",
        lambda a: printed(a).brier("y", classes=[0, 1]),
    ),
    ({"p": [0.1, 0.4, 0.5, 1.0000001]}, P.brier("y"), ".clip(0, 1)", lambda a: printed(a).brier("y")),
    ({"p": [-1e-9, 0.4, 0.5, 0.8]}, P.f1("y"), ".clip(0, 1)", lambda a: printed(a).f1("y")),
    (
        {"p": [[1.0000001, 0.0], *LISTS[1:]]},
        P.log_loss("y", classes=[0, 1]),
        ".list.eval(pl.element().clip(0, 1))",
        lambda a: printed(a).log_loss("y", classes=[0, 1]),
    ),
    ({"p": [10.0, 40, 50, 80]}, P.brier("y"), "Convert percentages", lambda _: printed("/ 100").brier("y")),
    ({"p": [-2.0, 1, 0, 3]}, P.f1("y"), "give `threshold=`", lambda _: P.f1("y", threshold=0)),
    ({"p": [0, 4, 2, 9]}, P.f1("y"), "give `threshold=`", lambda _: P.f1("y", threshold=3)),
    ({"p": LISTS}, P.auc("y"), ".list.get(1)", lambda a: printed(a).auc("y")),
    ({"p": LISTS}, P.accuracy("y"), "`classes=`", lambda _: P.accuracy("y", classes=[0, 1])),
    ({"p": LISTS}, P.mcc("y", multiclass=True), "`classes=`", lambda _: P.mcc("y", classes=[0, 1])),
    ({"y": [1, 2, 1, 2]}, P.auc("y"), "`positive=`", lambda _: P.auc("y", positive=2)),
    ({"y": list("abab")}, P.auc("y"), "`positive=`", lambda _: P.auc("y", positive="b")),
    ({"y": list("abcb")}, P.auc("y", positive="b"), "pl.col(name) == label", lambda _: P.auc(Y == "b")),
    ({}, pm.col("y").metrics.auc("p"), "swap the two", lambda _: P.auc("y")),
    (
        {"y": [1, 2, 1, 2], "p": [1.0, 2, 2, 2]},
        P.f1("y", positive=2),
        "cast them to integers",
        lambda _: printed(".cast(int)").f1("y", positive=2),
    ),
    ({"p": [0, 1, 2, 1]}, P.mcc("y"), "`multiclass=True`", lambda _: P.mcc("y", multiclass=True)),
    ({"p": [0, 1, 2, 1]}, P.mcc("y"), "`classes=`", lambda _: P.mcc("y", classes=[0, 1, 2])),
    (
        {"p": [0, 1, 2, 1]},
        P.f1("y"),
        "with `average=`",
        lambda _: P.f1("y", classes=[0, 1, 2], average="macro"),
    ),
    ({"p": [0, 1, 2, 1]}, P.mcc("y", classes=[0, 1]), "Add them to", lambda _: P.mcc("y", classes=[0, 1, 2])),
    (
        {"p": ["1", "4", "5", "8"]},
        P.auc("y"),
        "Cast it to a number",
        lambda _: printed(".cast(int)").auc("y"),
    ),
    (
        {},
        P.brier("y", classes=[0, 1]),
        "pl.concat_arr(columns)",
        lambda _: pm.Metrics(pl.concat_arr(1 - pl.col("p"), "p")).brier("y", classes=[0, 1]),
    ),
    ({"y": [1, 2, 1, 2]}, P.c_index("t", "y"), "pl.col('status') == 2", lambda _: P.c_index("t", Y == 2)),
    ({"y": [1, 2, 0, 2]}, P.auc_at("t", "y", at=2), "`cause=`", lambda _: P.auc_at("t", "y", at=2, cause=2)),
    ({"t": DAYS}, P.auc_at("t", "y", at=2), "as timedelta", lambda _: P.auc_at("t", "y", at=timedelta(2))),
    (
        {"p": DAYS},
        P.c_index("t", "y"),
        "`predicts='survival'`",
        lambda _: P.c_index("t", "y", predicts="survival"),
    ),
    (
        {"c": [1, 2, None, 3]},
        P.mae("y", ci=0.95, cluster="c"),
        "Give each of those rows a cluster",
        lambda _: P.mae("y", ci=0.95, cluster=pl.col("c").fill_null(9)),
    ),
    (
        {"c": [1.0, 2, math.nan, 3]},
        P.mae("y", ci=0.95, cluster=pl.struct("c", "t")),
        "has NaN. Give each of those rows a cluster",
        lambda _: P.mae("y", ci=0.95, cluster=pl.col("c").fill_nan(9)),
    ),
    (
        {"n": [1.0, 2, math.nan, 3]},
        P.count(weight=pm.frequency("n")),
        "or 0 to leave it out",
        lambda _: P.count(weight=pm.frequency(pl.col("n").fill_nan(0))),
    ),
    (
        {"g": [1.0, 1, math.nan, math.nan]},
        P.demographic_parity("g"),
        "use .fill_nan(None).",
        lambda _: P.demographic_parity(pl.col("g").fill_nan(None)),
    ),
    *(
        (
            {"p": pl.Series([[0.9, 0.9], *LISTS[1:]], dtype=dtype)},
            P.log_loss("y", classes=[0, 1]),
            f"pl.col(name) / pl.col(name).{items}.sum()",
            lambda a: pm.Metrics(eval(a.replace("name", "'p'"))).log_loss("y", classes=[0, 1]),
        )
        for dtype, items in ((ARRAY, "arr"), (pl.List(pl.Float64), "list"))
    ),
    (
        {},
        P.mean_loss("y", lambda p, y: p / y),
        "as with .clip()",
        lambda _: P.mean_loss("y", lambda p, y: (p / y).clip(0, 9)),
    ),
]


@pytest.mark.parametrize(("columns", "metric", "advice", "cure"), ADVICE, ids=[row[2] for row in ADVICE])
def test_the_advice_works(columns, metric, advice, cure):
    frame = pl.DataFrame(BASE | columns)
    assert advice in error_of(lambda: frame.select(metric)).split("This error occurred in")[0]
    assert frame.select(cure(advice)).item() is not None


def test_an_error_shows_no_cure_for_another_fault():
    frame = pl.DataFrame(BASE).with_columns(c=math.nan)
    assert "fill_nan" not in error_of(lambda: frame.select(P.mae("y", ci=0.9, cluster="c")))


def test_an_interval_of_a_function_of_the_cells_needs_its_range():
    def odds(tp, fp, fn, tn):
        return tp * tn / (fp * fn)

    frame, entry = samples.clean(), pm.metric("from_confusion", function=odds)
    assert "`bounds`" in error_of(lambda: P.from_confusion("y", odds, ci=0.9))
    assert "`bounds`" in error_of(lambda: pm.classification_report(frame, "p", "y", metrics=entry, ci=0.9))
    assert frame.select(P.from_confusion("y", odds, ci=0.9, versus="q")).item()["p_value"] > 0


def test_an_endless_option_is_refused_before_it_is_listed():
    for thresholds in (range(10**30), itertools.count()):
        assert "100,000 values" in error_of(lambda each=thresholds: P.confusion_curve("y", thresholds=each))


def test_percentages_are_not_told_to_clip():
    frame = pl.DataFrame({"y": [0, 1], "p": [1.0000001, 90.0]})
    assert "clip" not in error_of(lambda: frame.select(P.brier("y"))).split("This error occurred in")[0]


@pytest.mark.parametrize("column", ["y", "p", "t", "w"])
def test_numbers_read_as_text_are_sent_to_the_reader(column):
    spoiled = {name: "NA" if name == column else "1" for name in "yptw"}
    text = f"y,p,t,w\n1,0.8,1,1\n0,0.3,2,1\n{','.join(spoiled.values())}\n"
    metrics = [P.c_index("t", "y", weight="w")]
    if column != "t":
        metrics += [P.f1("y", weight="w"), P.auc("y", weight="w"), P.mae("y", weight="w")]
    for metric in metrics:
        message = error_of(lambda metric=metric: pl.read_csv(io.StringIO(text)).select(metric))
        call = re.search(r"pl\.read_csv\(file, null_values=.*?\)", message)[0]
        assert eval(call, {"pl": pl, "file": io.StringIO(text)}).select(metric).item() is not None


ROUGH = [each for each in PLAIN if each.declaration.shape is None and each.declaration.gives != "curve"]


@pytest.mark.parametrize(
    "each", [each for each in ROUGH if each.declaration.task not in ("ranking", "any")], ids=str
)
def test_a_metric_without_an_influence_prints_a_bootstrap_that_works(each):
    frame = samples.clean().with_columns(
        rival=pl.col(each.columns[0]).reverse(), site=pl.int_range(pl.len()) % 8
    )
    frame = frame.with_columns(sex=pl.col("site") % 2)
    weight = "w" if each.takes_weight else None
    rival = None if each.declaration.distance == "alone" else "rival"
    for asked in ({"ci": 0.9}, {"ci": 0.9, "versus": rival, "cluster": "site"}):
        message = error_of(lambda asked=asked: each.expr(weight, **asked))
        assert message.startswith(f"{each.method}: ")
        call = message[message.index("pm.bootstrap(") : -1] + ", replicates=20)"
        result = eval(call, {"pl": pl, "pm": pm, "df": frame, **each.options})
        assert result["se"].max() > 0


@pytest.mark.parametrize(
    "each", [each for each in CASES if isinstance(each.dtype(), pl.List | pl.Int64)], ids=str
)
def test_a_curve_does_not_point_to_the_bootstrap(each):
    assert "bootstrap" not in error_of(lambda: each.expr(versus="q"))


@pytest.mark.parametrize("each", [each for each in ROUGH if each.declaration.task == "ranking"], ids=str)
def test_a_metric_of_one_query_says_how_to_get_the_interval_of_its_mean(each):
    call = error_of(lambda: each.expr(ci=0.95)).partition("as in ")[2].rstrip(".")
    assert pl.DataFrame({each.method: [0.5, 0.7]}).select(eval(call)).item()["se"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    "each",
    [
        case("f1", "p y"),
        case("calibration_slope", "p y"),
        case("c_index", "p time event", versus="q", cluster="g"),
    ],
    ids=str,
)
def test_both_ends_of_an_error_name_the_metric_and_the_cause(each, engine):
    frame, metric = samples.clean().with_columns(p=math.nan).lazy(), each.expr("w")
    for query in (frame.select(metric), frame.group_by("g").agg(metric), frame.select(metric.over("g"))):
        with pl.Config(fmt_table_cell_list_len=0, fmt_str_lengths=3):
            message = error_of(lambda query=query: query.collect(engine=engine))
        for end in (message[:400], message[-400:]):
            assert f"{each.method}: " in end
            assert "NaN" in end
