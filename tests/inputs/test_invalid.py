"""Invalid inputs are errors that say what is wrong and where."""

import math
import re
from datetime import date, timedelta

import polars as pl
import pytest
import samples
from checklist import CASES, PLAIN, agree, case

import polars_metrics as pm

AMOUNTS = {"forecast", "change", "rate", "visits", "cost"}
LISTED = {
    each.method: each
    for each in CASES[::-1]
    if each.columns[0] in ("ps", "shares") and each.method != "count" and not each.has_interval
}
PAIRED = {each.method: each for each in CASES if "versus" in each.options and "classes" not in each.options}


def message(query, error=pl.exceptions.PolarsError):
    """What the user is told, without the expression that Polars appends."""
    with pytest.raises(error) as caught:
        query()
    return str(caught.value).split("This error occurred in")[0]


def assert_names(text, each, role, column, *words):
    subject = "prediction" if role == "prediction" else f"`{role}"
    assert re.search(rf"\b{each.method}[:,] ", text)
    for word in (subject, repr(column), *words):
        assert word in text


def spoiled(column, bad):
    frame = samples.clean()
    values = frame[column].to_list()
    values[17] = bad
    return frame.with_columns(pl.Series(column, values, strict=False))


def faults(each):
    """Every `(role, column, bad value, words)` that applies to a metric."""
    for role, column in each.roles.items():
        if column in ("ps", "shares"):
            yield role, column, [0.1, math.nan, 0.1], "NaN"
            if each.declaration.reads == "probability" or each.method == "integrated_brier":
                yield role, column, [0.1, 1.5, 0.1], "probability outside [0, 1]"
            yield role, column, [0.5, 0.5], "length"
            if column == "shares":
                yield role, column, [0.5, 0.3, 0.251], "do not sum to 1"
        elif column in ("ends", "draws"):
            yield role, column, [0.1, math.nan], "NaN"
            if each.method != "coverage":
                yield role, column, [0.1, math.inf], "infinite"
            if column == "ends":
                yield role, column, [0.2, 0.1], "lower > upper"
                yield role, column, [0.1, 0.2, 0.3], "length"
        elif samples.clean().schema[column].is_numeric():
            yield role, column, math.nan, "NaN"
        if column in ("p", "interior") and each.declaration.reads not in ("score", "any"):
            yield role, column, (1.01, -0.01)[len(each.method) % 2], "probability outside [0, 1]"
        if column in AMOUNTS:
            yield role, column, math.inf, "infinite"
        if column == "time":
            yield role, column, -1.0, "negative"
            yield role, column, math.inf, "infinite"
        if column in ("y", "event") and each.method != "count":
            yield role, column, 7, "7"
    if each.takes_weight:
        yield from (
            ("weight", "w", bad, word)
            for bad, word in [(-1.0, "negative"), (math.inf, "infinite"), (math.nan, "NaN")]
        )


def refuses(each, role, column, bad, *words):
    frame, metric = spoiled(column, bad), each.expr("w" if role == "weight" else None)
    assert_names(message(lambda: frame.select(metric)), each, role, column, *words)


@pytest.mark.parametrize("each", dict.fromkeys([*PLAIN, *LISTED.values()]), ids=str)
def test_every_fault_in_values(each):
    for role, column, bad, word in faults(each):
        refuses(each, role, column, bad, word)


@pytest.mark.parametrize(
    "each", [c for c in dict.fromkeys([*PLAIN, *LISTED.values()]) if c.declaration.task != "ranking"], ids=str
)
def test_rows_that_are_left_out_are_not_checked(each):
    weight = "w" if each.takes_weight else None
    bad_rows = [spoiled(column, bad)[17] for role, column, bad, _ in faults(each) if role != "weight"]
    leave_out = {"w": 0.0} if weight else {each.columns[1]: None}
    frame = pl.concat(
        [samples.clean(), *(row.with_columns(**leave_out) for row in bad_rows)], how="vertical_relaxed"
    )
    result = frame.select(each.expr(weight)).to_series().to_list()[0]
    assert agree(result, each.expected(samples.clean(), weight)[0])


@pytest.mark.parametrize(
    "each", [c for c in dict.fromkeys([*PLAIN, *LISTED.values()]) if c.method != "count"], ids=str
)
def test_a_wrong_dtype_is_raised_when_the_plan_is_resolved(each):
    for role, column in (each.roles | ({"weight": "w"} if each.takes_weight else {})).items():
        if role not in ("sensitive", "strata"):
            query = samples.clean().clear().with_columns(pl.lit(date(2020, 1, 1)).alias(column)).lazy()
            text = message(
                query.select(each.expr("w" if each.takes_weight else None)).collect_schema,
                (TypeError, pl.exceptions.PolarsError),
            )
            assert_names(text, each, role, column, "dtype", "Date")


@pytest.mark.parametrize("each", PAIRED.values(), ids=str)
def test_the_other_model_is_checked_too(each):
    refuses(each, "versus", each.options["versus"], math.nan, "NaN")
    if "brier" in each.method:
        refuses(each, "versus", "q", 1.5, "probability outside [0, 1]")


@pytest.mark.parametrize(
    "each", [case("f1", "p y"), case("auc", "p y"), case("c_index", "p time event")], ids=str
)
def test_faults_are_found_in_every_context(each, engine):
    frame = spoiled("p", math.nan).with_columns(g=pl.int_range(pl.len()) // 10).lazy()
    metric = each.expr()
    for query in (
        frame.select(metric),
        frame.group_by("g").agg(metric),
        frame.select(metric.over("g")),
        frame.group_by_dynamic("g", every="1i").agg(metric),
        frame.rolling("g", period="1i").agg(metric),
    ):
        assert_names(
            message(lambda q=query: q.collect(engine=engine)), each, "prediction", "p", "NaN", "fill_nan"
        )
    assert frame.filter(pl.col("p").is_not_nan()).select(metric).collect(engine=engine).item() > 0


@pytest.mark.parametrize(
    "each", [case("auc", "p y"), case("mcc", "p y"), case("c_index", "p time y")], ids=str
)
def test_a_fault_is_found_where_the_metric_is_undefined(each):
    frame = pl.DataFrame({"p": [math.nan], "y": [0], "time": [1]})
    assert_names(message(lambda: frame.select(each.expr())), each, "prediction", "p", "NaN")


@pytest.mark.parametrize(
    ("each", "role", "column", "bad", "words"),
    [
        (case("f1", "p y"), "prediction", "p", 2.5, ["threshold="]),
        (case("f1", "label y"), "prediction", "label", 9, ["9", "threshold="]),
        (case("f1", "label y"), "y", "y", 2, ["average="]),
        (case("accuracy", "label y"), "y", "y", 2, ["multiclass=True"]),
        (case("auc", "p y"), "y", "y", -1, ["-1", "positive="]),
        (case("auc", "p y"), "y", "y", 0.5, ["0.5", "the prediction comes first"]),
        (case("auc", "p word", positive="ill"), "y", "word", "ILL", ["ILL", "well"]),
        (case("auc", "p word", positive="il"), "y", "word", "ill", ["ill", "well"]),
        (case("auc", "p y", positive=1), "y", "y", 2, ["positive=1"]),
        (case("f1", "said_word word", positive="ill"), "prediction", "said_word", "Well", ["Well"]),
        (case("mcc", "said_word word", positive="ill"), "y", "word", "x", ["multiclass=True"]),
        (case("mcc", "label code", multiclass=True), "prediction", "label", 0.3, ["0.3"]),
        (case("brier", "shares kind", classes=samples.CLASSES), "y", "kind", "elk", ["elk", "classes"]),
        (case("brier", "shares kind", classes=samples.CLASSES), "prediction", "shares", [], ["length"]),
        (
            case("brier", "shares kind", classes=samples.CLASSES),
            "prediction",
            "shares",
            [0.25] * 4,
            ["length"],
        ),
        (case("rmsle", "rate visits"), "prediction", "rate", -1.0, ["-1"]),
        (case("rmsle", "rate visits"), "y", "visits", -1, ["-1"]),
        (case("poisson_deviance", "rate visits"), "prediction", "rate", 0.0, []),
        (case("poisson_deviance", "rate visits"), "y", "visits", -1, ["negative"]),
        (case("gamma_deviance", "rate cost"), "prediction", "rate", 0.0, []),
        (case("gamma_deviance", "rate cost"), "y", "cost", 0.0, []),
        (case("mae", "rate cost"), "y", "cost", -math.inf, ["infinite"]),
        (case("auc_at", "p time code", at=3, cause=1), "event", "code", -1, ["negative"]),
        (case("auc_at", "p time code", at=3, cause=1), "event", "code", 1.5, ["1.5"]),
        (case("auc_at", "p time event", at=3), "event", "event", 2, ["cause="]),
        (case("demographic_parity", "p time"), "sensitive", "time", math.nan, ["NaN"]),
    ],
    ids=str,
)
def test_particular_faults_in_values(each, role, column, bad, words):
    refuses(each, role, column, bad, *words)


@pytest.mark.parametrize(
    ("each", "role", "words"),
    [
        (case("auc", "p word"), "y", ["String", "positive="]),
        (case("auc", "p word", positive=1), "y", ["String"]),
        (case("auc", "p y", positive="1"), "y", ["Int64"]),
        (case("auc", "word y"), "prediction", ["String"]),
        (case("auc", "ps y"), "prediction", ["List", "classes=", ".list.get(1)"]),
        (case("f1", "pair y"), "prediction", ["Array", ".arr.get(1)"]),
        (case("c_index", "p word event"), "time", ["String", "Cast"]),
        (case("f1", "said_word y", threshold=0.5), "prediction", ["String"]),
        (case("accuracy", "label kind", multiclass=True), "prediction", ["Int64"]),
        (case("brier", "p kind", classes=samples.CLASSES), "prediction", ["Float64", "List or Array"]),
        (case("brier", "pair kind", classes=samples.CLASSES), "prediction", ["Array", "length"]),
        (
            case("integrated_brier", "pair time y", times=[1, 2, 3], predicts="risk"),
            "prediction",
            ["`times`"],
        ),
        (case("c_index", "p flag event"), "time", ["Boolean"]),
        (case("c_index", "p time word"), "event", ["String"]),
        (case("c_index", "span time event"), "prediction", ["Duration", "predicts="]),
        (case("c_index", "p span event", tau=3), "time", ["Duration", "`tau`"]),
        (case("auc_at", "p time event", at=timedelta(3)), "time", ["Float64", "`at`"]),
    ],
    ids=str,
)
def test_particular_faults_in_dtypes(each, role, words):
    frame = samples.clean().with_columns(pair=pl.concat_arr("p", "q"), flag=True, span=timedelta(1))
    text = message(frame.lazy().select(each.expr()).collect_schema, (TypeError, pl.exceptions.PolarsError))
    assert_names(text, each, role, each.roles[role], *words)


def test_a_training_set_is_checked():
    each = case("uno_c", "p time event", censoring=spoiled("time", -1.0))
    text = message(lambda: samples.clean().select(each.expr()), (ValueError, pl.exceptions.PolarsError))
    assert_names(text, each, "time", "time", "negative", "`censoring`")


def test_braces_in_a_name_reach_the_message():
    frame = pl.DataFrame({"p": [0.5], "{} {y}": [3]})
    each = case("brier", "p y")
    assert_names(message(lambda: frame.select(pl.col("p").metrics.brier("{} {y}"))), each, "y", "{} {y}", "3")


@pytest.mark.parametrize(("positive", "said"), [(0, [0, 1, 1]), (2, [1, 1, 1]), (-1, [1, 1, 1])])
def test_float_labels_are_not_taken_for_probabilities_of_another_class(positive, said, engine):
    frame = pl.LazyFrame({"y": [positive, 1, 1], "p": pl.Series(said, dtype=pl.Float64)})

    def accuracy(prediction, **options):
        metric = prediction.metrics.accuracy("y", positive=positive, **options)
        return frame.group_by(pl.lit(0)).agg(metric).collect(engine=engine)["accuracy"].item()

    text = message(lambda: accuracy(pl.col("p")))
    assert_names(text, case("accuracy", "p y"), "prediction", "p", "cast them to integers", "threshold=0.5")
    right = 1 if positive == 0 else 2 / 3
    assert accuracy(pl.col("p").cast(pl.Int64)) == pytest.approx(right)
    assert accuracy(pl.col("p"), threshold=0.5) == pytest.approx(1 - right)
    assert accuracy(pl.col("p") * 0.9) == pytest.approx(1 - right)


@pytest.mark.parametrize(("dtype", "items"), [(pl.List(float), "list"), (pl.Array(float, 2), "arr")])
def test_the_cure_for_nan_in_lists_works(dtype, items):
    frame = pl.DataFrame({"p": pl.Series([[0.5, 0.5], [math.nan, 0.5]], dtype=dtype), "y": [0, 1]})
    text = message(lambda: frame.select(pl.col("p").metrics.brier("y", classes=[0, 1])))
    assert f".{items}.eval(pl.element().fill_nan(None))" in text
    cured = getattr(pl.col("p"), items).eval(pl.element().fill_nan(None))
    assert frame.select(cured.metrics.brier("y", classes=[0, 1])).item() == 0.5


def test_a_report_gives_the_message_alone():
    with pytest.raises(pl.exceptions.InvalidOperationError, match=r"^c_index: .* has NaN\. .* rows out\.$"):
        pm.survival_report(spoiled("p", math.nan), time="time", event="event", risk="p", metrics="c_index")
