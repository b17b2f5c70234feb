"""Every cell of every layout equals its expression on the filtered rows."""

import itertools

import polars as pl
import pytest
from checklist import agree
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from report_data import CLASSES, DELTA, sample

import polars_metrics as pm
from polars_metrics._core.declarations import DECLARATIONS
from polars_metrics._reports import stacking

# A value for each option that some method requires.
REQUIRED = {
    "beta": 2,
    "max_fpr": 0.4,
    "specificity": 0.7,
    "sensitivity": 0.7,
    "top": 0.3,
    "quantile": 0.3,
    "k": 2,
    "loss": lambda pred, y: (pred - y).abs().sqrt(),
    "function": lambda tp, fp, fn, tn: tp / (tp + fp + fn),
}
# Each attribute as a report takes it, with its label and that of each row's group.
ATTRIBUTES = [
    ("sex", "sex", pl.col("sex")),
    ("old", "old", pl.col("old").cast(pl.String)),
    ((pl.col("i") > pl.col("i").median()).alias("late"), "late", pl.col("late").cast(pl.String)),
    (("old", "sex"), "old & sex", pl.format("{} & {}", "old", pl.col("sex").fill_null("null"))),
]


def required(name):
    """The options that a method cannot do without."""
    given = {key: REQUIRED[key] for key in REQUIRED.keys() & DECLARATIONS[name].arguments}
    return given | ({"bounds": (-9, 9)} if "function" in given else {})


def methods(task, test=lambda method: True):
    return [m.name for m in DECLARATIONS.values() if (m.task, m.gives) == (task, "number") and test(m)]


def some(values, least=1, most=3):
    return st.lists(st.sampled_from(values), min_size=least, max_size=most, unique_by=str)


@st.composite
def layouts(draw, models):
    chosen = draw(some(models))
    options = {
        "by": draw(st.sampled_from([None, "fold"])),
        "weight": draw(st.sampled_from([None, "w"])),
        "ci": draw(st.sampled_from([0.9, None])),
        "versus": draw(st.sampled_from([*chosen, None])),
        "rows": draw(st.sampled_from(["common", "each"])),
        "min_n": draw(st.sampled_from([0, 12])),
    }
    options["cluster"] = draw(st.sampled_from([None, "ward"])) if options["ci"] or options["versus"] else None
    attributes = [ATTRIBUTES[k] for k in draw(some(range(len(ATTRIBUTES)), 0))]
    engine = draw(st.sampled_from(["streaming", "in-memory"]))
    return Layout(sample(draw(st.integers(0, 99))), chosen, attributes, options, engine)


class Layout:
    def __init__(self, frame, models, attributes, options, engine="streaming"):
        self.frame, self.models, self.options, self.engine = frame, models, options, engine
        self.shared = options | {"subgroups": [given for given, *_ in attributes]}
        self.groups = {"overall": pl.lit("overall")} | {label: group for _, label, group in attributes}
        self.expected = {}

    def __repr__(self):
        return f"Layout({self.models}, {self.shared}, {self.engine})"

    def expect(self, key, name, predict, arguments, needs, events=None, columns=lambda model: [model]):
        """Evaluate a cell of each model. `key` follows `model`, and `needs` must have no null."""
        o = self.options
        arguments = arguments | required(name) | {"weight": o["weight"]}
        tested = DECLARATIONS[name].shape is not None
        inference = {"ci": o["ci"], "cluster": o["cluster"]}
        parts = pl.concat(
            self.frame.with_columns(attribute=pl.lit(label), group=group)
            for label, group in self.groups.items()
        )
        keys = [*filter(None, [o["by"]]), "attribute", "group"]
        sizes = {row[:-1]: row[-1] for row in parts.group_by(keys).len().rows()}
        for model in self.models:
            method = getattr(predict(model).metrics, name)
            exprs = {"n": pl.len(), "events": pl.lit(None) if events is None else events.sum()}
            exprs["value"] = method(**arguments, **(inference if tested and o["ci"] else {}))
            if tested and o["versus"] not in (None, model):
                exprs["delta"] = method(**arguments, **inference, versus=predict(o["versus"]))
                exprs["paired"] = predict(model).metrics.count(predict(o["versus"]))
            own = [c for m in (self.models if o["rows"] == "common" else [model]) for c in columns(m)]
            kept = parts.drop_nulls([*own, *needs]).filter(pl.col("w") > 0 if o["weight"] else True)
            found = kept.group_by(keys).agg(**exprs).rows_by_key(keys, named=True, unique=True)
            for group, size in sizes.items():
                row = found.get(group, {"n": 0, "events": None if events is None else 0})
                values = {"n": row["n"], "n_missing": size - row["n"], "events": row["events"]}
                if row["n"] >= max(1, o["min_n"]):
                    values |= row["value"] if isinstance(row["value"], dict) else {"estimate": row["value"]}
                if row.get("paired", 0) >= max(1, o["min_n"]):
                    values |= dict(zip(DELTA[1:], (row["delta"] or {}).values(), strict=False))
                values["versus"] = o["versus"] if "delta" in exprs else None
                self.expected[*group, model, *key] = values

    def check(self, plan):
        report = plan.collect(engine=self.engine)
        assert report.schema == plan.collect_schema()
        level = self.options["ci"] or (self.options["versus"] and 0.95)
        assert set(report["ci_level"]) == {level} if level else "ci_level" not in report
        report = report.drop("ci_level", "design", strict=False)
        start = report.columns.index("n")
        values = ["n", "n_missing", *["events"] * ("events" in report), "estimate"]
        values += ["se", "lower", "upper"] * bool(self.options["ci"]) + DELTA * bool(self.options["versus"])
        assert report.columns[start:] == values
        actual = {row[:start]: row[start:] for row in report.rows()}
        assert report.height == len(actual) and actual.keys() == self.expected.keys()
        for key, row in actual.items():
            for name, value in zip(values, row, strict=True):
                wanted = self.expected[key].get(name)
                assert value == wanted or agree(value, wanted), (key, name)
        return report


def classification(layout, names, thresholds, outcome):
    y, needs, events = {
        "binary": ("y", ["y"], pl.col("y") == 1),
        "censored": (
            pm.event_by("time", "code", at=6, cause=2),
            ["time", "code"],
            (pl.col("time") <= 6) & (pl.col("code") == 2),
        ),
        "trained": (
            pm.event_by("time", pl.col("code") > 0, at=6, censoring=sample(100)),
            ["time", "code"],
            (pl.col("time") <= 6) & (pl.col("code") > 0),
        ),
    }[outcome]
    for name in names:
        method = DECLARATIONS[name]
        truth = (y, needs) if method.needs_outcome else ("old", [])
        for cut in thresholds if method.reads == "decision" and method.needs_threshold else [None]:
            arguments = {"y": truth[0]} | ({} if cut is None else {"threshold": cut})
            layout.expect((name, cut), name, pl.col, arguments, truth[1], events)
    metrics = {name: pm.metric(name, **required(name)) for name in names}
    return layout.check(
        pm.classification_report(
            layout.frame.lazy(), layout.models, y, threshold=thresholds, metrics=metrics, **layout.shared
        )
    )


def regression(layout, names):
    for name in names:
        truth = {"y": "cost"} if "y" in DECLARATIONS[name].arguments else {}
        layout.expect((name,), name, pl.col, truth, list(truth.values()))
    metrics = {name: pm.metric(name, **required(name)) for name in names}
    return layout.check(
        pm.regression_report(layout.frame.lazy(), layout.models, "cost", metrics=metrics, **layout.shared)
    )


def survival(layout, names, cause):
    """Each model is a risk, and a forecast at two times: `early`, which they share, and the risk itself."""
    event = "code" if cause else "y"
    case = pl.col(event) == (cause or 1)
    common = {"needs": ["time", event], "events": case, "columns": lambda model: [model, "early"]}
    metrics = {name: name for name in names}
    for name in names:
        arguments = {"time": "time", "event": event, "cause": cause, "predicts": "risk"}
        if "cause" not in DECLARATIONS[name].arguments:
            arguments = {"time": "time", "event": case, "predicts": "risk", "tau": 9}
            metrics[name] = pm.metric(name, event=case, predicts="risk")
        if "threshold" in DECLARATIONS[name].required:
            arguments["threshold"], metrics[name] = 0.3, pm.metric(name, threshold=0.3)
        if DECLARATIONS[name].reads == "risk":
            layout.expect((name, None), name, pl.col, arguments | {"tau": 9}, **common)
        elif DECLARATIONS[name].reads == "forecasts":
            layout.expect(
                (name, None),
                name,
                lambda m: pl.concat_list("early", m),
                arguments | {"times": [4, 8]},
                **common,
            )
        else:
            layout.expect((name, 4), name, lambda _: pl.col("early"), arguments | {"at": 4}, **common)
            layout.expect((name, 8), name, pl.col, arguments | {"at": 8}, **common)
    predictions = {"risk": layout.models, "incidence": {m: {8: m, 4: "early"} for m in layout.models}}
    return layout.check(
        pm.survival_report(
            layout.frame.lazy(),
            "time",
            event,
            tau=9,
            cause=cause,
            metrics=metrics,
            **predictions,
            **layout.shared,
        )
    )


PLAIN = dict.fromkeys(["by", "weight", "ci", "cluster", "versus"]) | {"rows": "common", "min_n": 0}
# Intervals and distributions need columns of lists, which test_report_scores.py has.
REGRESSION = methods("regression", lambda method: method.reads not in ("interval", "distribution"))
BINARY = methods("classification", lambda method: "classes" not in method.required)
few = settings(max_examples=12, deadline=None, derandomize=True, database=None, phases=[Phase.generate])


@settings(few, max_examples=14)
@given(
    layouts("abc"),
    some(BINARY),
    some([0.3, 0.5, 0.7]),
    st.sampled_from(["binary", "binary", "censored", "trained"]),
)
def test_classification(layout, names, thresholds, outcome):
    classification(layout, names, thresholds, outcome)


@few
@given(layouts("abc"), some(REGRESSION))
def test_regression(layout, names):
    regression(layout, names)


@settings(few, max_examples=4)
@given(layouts("abc"), some(methods("survival"), most=2), st.sampled_from([None, 2]))
def test_survival(layout, names, cause):
    survival(layout, names, cause)


@pytest.mark.parametrize("task", ["classification", "regression", "survival"])
def test_every_method_of_one_number_is_taken(task):
    layout = Layout(sample(0), ["a"], [], PLAIN)
    report = {
        "classification": lambda: classification(layout, BINARY, [0.3, 0.5], "binary"),
        "regression": lambda: regression(layout, REGRESSION),
        "survival": lambda: survival(layout, methods(task), None),
    }[task]()
    assert report["estimate"].null_count() == 0


@settings(few, max_examples=4)
@given(st.one_of(layouts(["odds", "evens"]), layouts(["guess", "animal"])))
def test_classes(layout):
    lists = layout.models[0] in ("odds", "evens")

    def label(model):
        return pl.col(model).arr.arg_max().replace_strict(range(3), CLASSES) if lists else pl.col(model)

    for (index, name), metric in itertools.product(
        enumerate(CLASSES), ["sensitivity", "ppv", "f1", *["auc"] * lists]
    ):

        def predict(model, index=index, name=name, metric=metric):
            return pl.col(model).arr.get(index) if metric == "auc" else label(model) == name

        actual = pl.col("animal") == name
        layout.expect((metric, name, None), metric, predict, {"y": actual}, ["animal"], actual)
    together = {"accuracy": {}, "f1_macro": {"average": "macro"}, "f1_weighted": {"average": "weighted"}}
    for key, options in (together | ({"log_loss": {}} if lists else {})).items():
        arguments = {"y": "animal", "classes": CLASSES, **options}
        layout.expect((key, None, None), "f1" if options else key, pl.col, arguments, ["animal"])
    layout.check(
        pm.classification_report(
            layout.frame.lazy(), layout.models, "animal", classes=CLASSES, **layout.shared
        )
    )


@pytest.mark.parametrize(("weight", "thresholds"), [(None, [0.3]), ("w", [0.3, 0.7])])
def test_every_metric_at_a_threshold_with_its_interval_and_test(weight, thresholds):
    """These run on merged rows, which must hold all that their standard errors need."""
    layout = Layout(sample(1), ["c", "b"], [], PLAIN | {"weight": weight, "ci": 0.9, "versus": "b"})
    names = methods("classification", lambda method: method.reads == "decision")
    assert classification(layout, names, thresholds, "binary")["se"].null_count() == 0


def test_groups_that_span_batches(monkeypatch):
    monkeypatch.setattr(stacking, "_BATCH_ROWS", 50)
    layout = Layout(sample(2), ["a", "b"], ATTRIBUTES, PLAIN | {"by": "fold"})
    classification(layout, ["auc", "ppv"], [0.3, 0.5], "censored")
