"""`pm.metric`, `classes`, `versus`, subgroups from expressions, and the errors that lead to them."""

from datetime import timedelta

import polars as pl
import pytest
from checklist import agree
from polars.testing import assert_frame_equal
from report_data import CLASSES, DELTA, sample
from sklearn import datasets
from sklearn import metrics as sk
from sklearn.naive_bayes import GaussianNB

import polars_metrics as pm

FRAME = sample(0)
A = pm.col("a").metrics
ERROR = pl.exceptions.InvalidOperationError


def test_own_options_win_and_are_in_the_label():
    metrics = [
        pm.metric("f1"),
        pm.metric("fbeta", beta=2),
        pm.metric("ppv", threshold=[0.6, 0.7], weight=None),
        pm.metric("auc", y="old", ci=0.5),
    ]
    report = pm.classification_report(FRAME, "a", "y", threshold=0.3, weight="w", metrics=metrics)
    auc = FRAME.select(A.auc("old", weight="w", ci=0.5)).item()
    expected = [
        ("auc(y='old', ci=0.5)", None, auc["estimate"], auc["lower"]),
        ("f1", 0.3, FRAME.select(A.f1("y", threshold=0.3, weight="w")).item(), None),
        ("fbeta(beta=2)", 0.3, FRAME.select(A.fbeta("y", beta=2, threshold=0.3, weight="w")).item(), None),
        *(
            (
                "ppv(threshold=[0.6, 0.7], weight=None)",
                cut,
                FRAME.select(A.ppv("y", threshold=cut)).item(),
                None,
            )
            for cut in (0.6, 0.7)
        ),
    ]
    report = report.sort("metric", "threshold")
    assert_frame_equal(
        report.select("metric", "threshold", "estimate", "lower"),
        pl.DataFrame(expected, ["metric", "threshold", "estimate", "lower"], orient="row"),
    )
    weighs = pl.col("w") > 0
    counts = [
        FRAME.drop_nulls(["a", y]).filter(w).height for y, w in [("old", weighs), ("y", weighs), ("y", True)]
    ]
    assert report["n"].gather([0, 1, 3]).to_list() == counts


def test_an_entry_can_have_a_test_of_its_own():
    report = pm.regression_report(
        FRAME, ["a", "b"], "cost", metrics={"mae": pm.metric("mae", versus="b"), "r2": "r2"}
    )
    assert report["versus"].to_list() == ["b", None, None, None]
    assert agree(
        list(report.select(DELTA[1:]).row(0)), list(FRAME.select(A.mae("cost", versus="b")).item().values())
    )


def test_a_test_is_null_where_there_is_none():
    frame = FRAME.with_columns(label=pl.col("b") > 0.5)
    report = pm.classification_report(frame, ["a", "label"], "y", versus="label").filter(model="a")
    assert report.filter(pl.col("delta").is_not_null()).equals(report.filter(threshold=0.5))
    metrics = {"ks": "ks", "mine": lambda p, _: p.mean()}
    report = pm.classification_report(FRAME, ["a", "b"], "y", versus="b", metrics=metrics)
    assert report.select(DELTA).count().row(0) == (0,) * 6


def test_subgroups_from_expressions():
    band = (pl.col("i") // 50).alias("band")
    given = pm.fairness_table(FRAME, "a", "y", sensitive=[band, (band, pl.col("sex")), pl.col("old", "late")])
    stored = pm.fairness_table(
        FRAME.with_columns(band), "a", "y", sensitive=["band", ("band", "sex"), "old", "late"]
    )
    assert_frame_equal(given, stored)
    with pytest.raises(ValueError, match=r"'i' is taken.*\.alias"):
        pm.regression_report(FRAME, "a", "cost", subgroups=["i", pl.col("i") > 3])


@pytest.mark.parametrize("lists", [False, True])
def test_classes_agree_with_scikit_learn(lists):
    features, y = datasets.load_wine(return_X_y=True)
    scores = GaussianNB().fit(features[:, :2], y).predict_proba(features[:, :2])
    frame = pl.DataFrame({"y": y, "p": scores if lists else scores.argmax(axis=1)})
    report = pm.classification_report(frame, "p", "y", classes=[0, 1, 2])
    assert report.columns[3:6] == ["metric", "class_label", "threshold"]
    theirs = sk.classification_report(y, scores.argmax(axis=1), output_dict=True)
    expected = {("accuracy", None): [None, theirs["accuracy"]]}
    expected |= {
        (f"f1_{kind}", None): [None, theirs[f"{kind} avg"]["f1-score"]] for kind in ("macro", "weighted")
    }
    for label in "012":
        for mine, other in {"sensitivity": "recall", "ppv": "precision", "f1": "f1-score"}.items():
            expected[mine, label] = [theirs[label]["support"], theirs[label][other]]
        if lists:
            expected["auc", label] = [
                theirs[label]["support"],
                sk.roc_auc_score(y == int(label), scores[:, int(label)]),
            ]
            expected["log_loss", None] = [None, sk.log_loss(y, scores)]
    actual = {
        row[:2]: list(row[2:]) for row in report.select("metric", "class_label", "events", "estimate").rows()
    }
    assert actual.keys() == expected.keys()
    assert all(agree(actual[key], expected[key]) for key in expected)


def test_chosen_metrics_with_classes():
    metrics = {"tnr": "specificity", "mcc": "mcc", "ovr": "auc_macro", "mine": lambda p, _: p.len()}
    report = pm.classification_report(
        FRAME, "odds", "animal", classes=CLASSES, metrics=metrics, subgroups="old", reference={"old": False}
    )
    rows = report.filter(group="overall")
    assert rows["class_label"].to_list() == [*CLASSES, None, None, None]
    odds = pm.col("odds").metrics
    expected = FRAME.select(
        odds.mcc("animal", classes=CLASSES), odds.auc("animal", classes=CLASSES, average="macro")
    )
    assert agree(rows["estimate"].gather([3, 4]).to_list(), list(expected.row(0)))
    compared = report.filter(metric="tnr")
    gaps = compared.filter(group="true")["estimate"] - compared.filter(group="false")["estimate"]
    assert compared.filter(group="true")["difference"].to_list() == gaps.to_list()


def test_the_advice_for_a_third_label_works_in_a_report():
    frame = pl.DataFrame({"y": [0, 1, 2], "p": [0, 1, 1]})
    for metrics in (None, "accuracy", "f1", "mcc"):
        with pytest.raises(ERROR, match="give `classes=`"):
            pm.classification_report(frame, "p", "y", metrics=metrics)
        assert pm.classification_report(frame, "p", "y", metrics=metrics, classes=[0, 1, 2])[
            "estimate"
        ].count()


@pytest.mark.parametrize("metrics", ["auc", "brier", "ppv"])
def test_an_error_is_short_and_names_the_model_at_fault(metrics):
    frame = FRAME.with_columns(pl.col("b").replace(0.5, float("nan")))
    options = {"metrics": metrics, "subgroups": ["sex", "old"], "threshold": [0.2, 0.4]}
    with pl.Config(fmt_table_cell_list_len=1, fmt_str_lengths=5), pytest.raises(ERROR) as caught:
        pm.fairness_table(frame, ["a", "b", "early"], "y", sensitive="late", **options)
    assert str(caught.value).startswith(f"{metrics}: the prediction (column 'b') has NaN")
    assert len(str(caught.value)) < 200
    with pytest.raises(ERROR, match=r"\(column 'b'\) has NaN"):
        pm.classification_report(frame.lazy(), ["a", "b"], "y", versus="a", **options).collect()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"versus": "b"}, ValueError, r"`versus`: 'b' is not a model of this report. Choose from \['a'\]"),
        ({"versus": pl.col("a")}, ValueError, "is not a model of this report"),
        ({"cluster": "ward"}, ValueError, "Give `ci`, `versus` or `test`"),
        ({"cluster": "sex", "ci": 0.9}, ERROR, r"column 'sex'\) has a null cluster"),
        ({"metrics": "fbeta"}, ValueError, r"needs `beta`. Give it as pm.metric\('fbeta', beta=...\)"),
        ({"metrics": pm.metric("mae")}, ValueError, "mae is not a metric of this report. Choose from"),
        ({"metrics": pm.metric("fbeta", beta=-1)}, ValueError, "`beta` must be"),
        ({"metrics": pm.metric("auc", weight="nope")}, ValueError, "`weight`: there is no column 'nope'"),
        (
            {"metrics": [pm.metric("auc", y=pl.col("old")), pm.metric("auc", y=pl.col("old"))]},
            ValueError,
            "two entries",
        ),
        ({"metrics": "net_benefit", "threshold": [0.5, 1.5]}, ValueError, "`threshold` must be"),
        ({"threshold": "b"}, ValueError, "takes numbers"),
        ({"y": None}, ValueError, "needs the true labels"),
        ({"y": pl.col("y", "old")}, ValueError, "one output"),
        ({"y": pm.event_by("time", "y", at=5), "positive": 1}, ValueError, "`positive` does not go with"),
        (
            {"y": pm.event_by("time", "y", at=5, censoring=FRAME.drop("y"))},
            ValueError,
            "`censoring` must have",
        ),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        pm.classification_report(FRAME, "a", **{"y": "y", "metrics": "ppv"} | options)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"classes": CLASSES[:2], "metrics": "ppv"}, ERROR, "'animal'.* not in `classes`, such as eel"),
        ({"pred": "sex", "metrics": "ppv"}, ERROR, "'sex'.* not in `classes`, such as m"),
        ({"pred": "odds", "classes": [*CLASSES, "fox"]}, TypeError, "one score for each of the 4 `classes`"),
        ({"metrics": "auc"}, ValueError, "needs a list of scores"),
        ({"metrics": "net_benefit"}, ValueError, "`threshold` does not go with `classes`"),
        ({"threshold": 0.5}, ValueError, "`threshold` does not go with `classes`"),
        ({"positive": "cat"}, ValueError, "`positive` does not go with `classes`"),
        ({"y": pm.event_by("time", "y", at=5)}, ValueError, "needs the true labels"),
    ],
)
def test_bad_classes(options, error, message):
    with pytest.raises(error, match=message):
        pm.classification_report(FRAME, **{"pred": "guess", "y": "animal", "classes": CLASSES} | options)


def test_an_unknown_method_or_option_lists_the_choices():
    with pytest.raises(
        ValueError, match=r"'roc_curve' is not a metric that a report takes. Choose from .*'auc'"
    ):
        pm.metric("roc_curve")
    with pytest.raises(ValueError, match=r"fbeta has no option 'b'. Choose from .*'beta'"):
        pm.metric("fbeta", b=2)


def test_too_many_cells_are_refused_before_any_row_is_read():
    models = [f"p{k}" for k in range(200)]
    frame = pl.LazyFrame(schema=dict.fromkeys([*models, "y"], pl.Int64))
    for options in ({"threshold": range(1000)}, {"classes": range(10_000)}):
        with pytest.raises(ValueError, match="more than 1,000,000 cells"):
            pm.classification_report(frame, models, "y", **options)


def test_sums_stream_and_other_metrics_are_planned_once():
    def plan(metrics, models, subgroups, threshold):
        report = pm.classification_report(
            FRAME.lazy(), models, "y", subgroups=subgroups, threshold=threshold, metrics=metrics, ci=0.9
        )
        return report.show_graph(engine="streaming", plan_stage="physical", raw_output=True)

    # Labels of text would add a check that holds the finished table.
    small, large = (["a"], ["old"], 0.5), (["a", "b", "early"], ["fold", "old", "ward"], [0.2, 0.5, 0.7])
    for metric in ("ppv", "brier"):
        assert "in-memory-map" not in plan(metric, *large)
    # Where rows are shared between two readers, Polars may buffer them all.
    assert "multiplexer" not in plan("brier", *large)
    # A sorted group-by frees each group's rows when the next one starts.
    assert plan("auc", *small).count("sorted-group-by") == plan("auc", *large).count("sorted-group-by") == 2


def test_survival_options_that_are_columns():
    frame = FRAME.with_columns(start=pl.col("time") * pl.col("ward") / 12)
    metrics = {
        "entry": pm.metric("c_index", entry="start", strata=pl.col("i") > pl.col("i").median()),
        "wolbers": pm.metric("c_index", event="code", cause=2),
    }
    report = pm.survival_report(
        frame, "time", "y", risk=["a", "b"], rows="each", subgroups="old", metrics=metrics
    )
    rows = frame.filter("old")
    expected = rows.select(
        A.c_index("time", "y", entry="start", strata="late").alias("entry"),
        A.c_index("time", "code", cause=2),
    )
    assert agree(report.filter(model="a", group="true")["estimate"].to_list(), list(expected.row(0)))
    assert (
        report.filter(model="a", group="true")["events"][1]
        == rows.drop_nulls(["a", "time"]).filter(code=2).height
    )

    report = pm.survival_report(frame, "time", "y", risk="a", strata="late", entry="start").filter(
        metric="c_index"
    )
    assert agree(
        report["estimate"].to_list(),
        [frame.select(A.c_index("time", "y", entry="start", strata="late")).item()],
    )
    with pytest.raises(ValueError, match="`entry` does not go with auc_at"):
        pm.survival_report(frame, "time", "y", incidence={4: "a"}, entry="start")


@pytest.mark.parametrize("metrics", ["auc", {"mine": lambda p, _: p.metrics.auc("y")}])
def test_a_wrong_dtype_is_refused_briefly(metrics):
    with pytest.raises(
        TypeError, match=r"^auc: the prediction \(column 'sex'\) has the wrong dtype"
    ) as caught:
        pm.fairness_table(FRAME, ["a", "sex"], "y", sensitive="old", metrics=metrics)
    assert "\n" not in str(caught.value)


def test_a_time_of_its_own_finds_its_forecast():
    forecasts = {"incidence": {4: "early", 6: "b", 8: "a"}}
    metrics = [pm.metric("auc_at", at=8), pm.metric("integrated_brier", times=[4, 8])]
    report = pm.survival_report(FRAME.drop_nulls("b"), "time", "y", metrics=metrics, **forecasts)
    fewer = pm.survival_report(
        FRAME.drop_nulls("b"),
        "time",
        "y",
        incidence={4: "early", 8: "a"},
        metrics=["auc_at", "integrated_brier"],
    )
    assert_frame_equal(report.drop("metric"), fewer.slice(1).drop("metric"))
    of_risk = pm.survival_report(FRAME, "time", "y", risk="a", metrics=metrics[0])
    assert agree(
        list(of_risk.select("at", "estimate").row(0)), [8, FRAME.select(A.auc_at("time", "y", at=8)).item()]
    )
    for entry in (pm.metric("brier_at", at=5), pm.metric("integrated_brier", times=[4, 5])):
        with pytest.raises(ValueError, match=r"Choose from .*\[4.0, 6.0, 8.0\]"):
            pm.survival_report(FRAME, "time", "y", metrics=entry, **forecasts)


def test_a_censored_outcome_on_durations():
    timed = FRAME.with_columns(time=pl.duration(days="time", time_unit="ms"))
    assert_frame_equal(
        pm.fairness_table(
            timed, "a", pm.event_by("time", "y", at=timedelta(6)), sensitive="old", metrics="ppv"
        ),
        pm.fairness_table(FRAME, "a", pm.event_by("time", "y", at=6), sensitive="old", metrics="ppv"),
    )


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("p", float("nan"), "has NaN"),
        ("p", float("inf"), "outside"),
        ("p", 1 + 1e-9, "clip"),
        ("p", -1e-9, "clip"),
        ("p", -3.0, "give `threshold=`"),
        ("w", -1.0, "a negative weight"),
        ("w", float("nan"), "has NaN"),
        ("w", float("inf"), "an infinite value"),
    ],
)
def test_one_bad_value_is_found_among_rows_that_are_merged(column, value, message):
    frame = pl.DataFrame({"p": [0.0, 0.2, 0.9, 1.0] * 3, "w": 5.0, "y": 1})
    frame[2, column] = value
    with pytest.raises(ERROR, match=message):
        pm.classification_report(frame, "p", "y", weight="w", metrics="ppv")


@pytest.mark.parametrize(
    ("scores", "thresholds"),
    [
        (pl.Series([2**60, 2**60 + 1, 0]), [2**60 + 1, 0.5, 2**60]),
        (pl.Series([-float("inf"), -0.0, 1e308, float("inf")]), [-float("inf"), 0, 1e308, float("inf")]),
        (pl.Series([0.1, 0.7, 0.8], dtype=pl.Float32), [0.1, 0.7, 0.7000000001, 1e300]),
        (pl.Series([-3, -2, 2, 3], dtype=pl.Int8), [-2, 2.5, 1000]),
        (pl.Series([0.1, 0.2, 0.3]).cast(pl.Decimal(4, 2)), [0.2, 0.3]),
    ],
)
def test_thresholds_are_met_as_by_the_expression(scores, thresholds):
    frame = pl.DataFrame({"a": scores, "y": 1})
    report = pm.classification_report(frame, "a", "y", threshold=thresholds, metrics="sensitivity")
    expected = [(float(cut), frame.select(A.sensitivity("y", threshold=cut)).item()) for cut in thresholds]
    assert sorted(report.select("threshold", "estimate").rows()) == sorted(expected)


def test_one_column_as_labels_and_as_a_score():
    frame = pl.DataFrame({"p": [2, 3, 3, 2], "y": [2, 3, 2, 2]})
    report = pm.classification_report(
        frame, "p", "y", positive=3, metrics=["ppv", pm.metric("ppv", threshold=2)]
    )
    assert report["estimate"].to_list() == [0.5, 0.25]


def test_by_takes_expressions_and_pred_a_selector():
    frame = pl.DataFrame({"p_a": [0.1, 0.8, 0.4, 0.7], "p_b": 0.5, "y": [0, 1, 1, 0], "day": [1, 2, 8, 9]})
    by = [pl.col("day") // 7, (pl.col("day") > pl.col("day").median()).alias("late")]
    metrics = {"brier": "brier", "days": lambda pred, weight: pl.col("day").sum()}
    report = pm.classification_report(frame, pl.selectors.starts_with("p_"), "y", by=by, metrics=metrics)
    keys = ["day", "late", "model"]
    assert report.filter(metric="days").select(*keys, "estimate").rows() == [
        (week, bool(week), model, days) for week, days in enumerate([3, 17]) for model in ("p_a", "p_b")
    ]
    plain = pm.classification_report(
        frame.with_columns(by), ["p_a", "p_b"], "y", by=keys[:2], metrics="brier"
    )
    assert report.filter(metric="brier").equals(plain)
