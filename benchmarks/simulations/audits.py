"""Simulate the error rates of comparisons between subgroups, and time the tests.

    python -m benchmarks.simulations.audits [alarms] [power] [clusters] [overall] [speed]

Every figure comes from seeded rows that go through a report, with each repetition as one of its `by` groups.
"""

import sys
from functools import partial

import numpy as np
import polars as pl
from scipy import special, stats

import polars_metrics as pm
from benchmarks.workloads import ms, table, timed

AUDITS, TRIALS = 300, 1000
# The reference, and 19 groups of 5 to 200 rows.
SIZES = np.array([400, *np.geomspace(5, 200, 19).round().astype(int)])
P_VALUE, ADJUSTED = pl.col("difference_p_value"), pl.col("difference_p_adjusted")
RATES = ["selection_rate", "sensitivity", "fpr", "ppv", "npv", "accuracy"]


def percent(share):
    return f"{100 * share:.1f}"


def audits(prevalence, worse=(), repetitions=AUDITS):
    """Predictions of an outcome, an amount, a cost and a time. In `worse` groups they are half noise."""
    rng = np.random.default_rng(0)
    group = np.tile(np.repeat(np.arange(len(SIZES)), SIZES), repetitions)
    n, x = len(group), rng.normal(size=len(group))
    seen = np.where(np.isin(group, worse), 0.5 * x + 0.75**0.5 * rng.normal(size=n), x)
    offset = {0.3: -1.2, 0.03: -4.4}[prevalence]
    onset, lost = rng.exponential(np.exp(-x) * 0.6 / prevalence), rng.exponential(1, n)
    return pl.DataFrame(
        {
            "audit": np.repeat(np.arange(repetitions), SIZES.sum()),
            "g": group,
            "p": special.expit(offset + 1.5 * seen),
            "y": rng.random(n) < special.expit(offset + 1.5 * x),
            "x": seen,
            "amount": x + rng.standard_t(5, n),
            "time": np.minimum(onset, lost),
            "event": onset <= lost,
            "w": rng.lognormal(0, 0.5, n),
            "site": rng.integers(30, size=n),
            "forecast": np.exp(seen),
            "cost": np.exp(x + rng.normal(size=n)),
        }
    )


def families(prevalence):
    """Each family of tests, as a function from the rows and the shared options to a report."""
    binary = partial(pm.classification_report, pred="p", y="y")
    yield "the six rates", partial(binary, threshold=prevalence, metrics=RATES)
    for name in ("f1", "mcc"):
        yield f"`{name}`", partial(binary, threshold=prevalence, metrics=name)
    for name in ("auc", "average_precision", "brier", "log_loss", "oe_ratio", "calibration_slope"):
        yield f"`{name}`", partial(binary, metrics=name)
    # A third class splits the non-events. The model predicts an event only for the highest risks.
    kind = pl.when("y").then(2).otherwise(pl.col("amount") > 0)
    said = pl.when(pl.col("p") > 0.5).then(2).otherwise(pl.col("x") > 0)

    def of_classes(frame, **options):
        frame = frame.with_columns(kind=kind, said=said)
        return pm.classification_report(frame, "said", "kind", classes=[0, 1, 2], **options)

    yield "`f1_macro`, `ppv_macro`", partial(of_classes, metrics=["f1_macro", "ppv_macro"])
    yield "`c_index`", partial(pm.survival_report, time="time", event="event", risk="x", metrics="c_index")
    censored = partial(pm.classification_report, pred="p", y=pm.event_by("time", "event", at=0.5))
    yield (
        "`auc`, `brier`, `ppv` of `event_by`",
        partial(censored, threshold=prevalence, metrics=["auc", "brier", "ppv"]),
    )
    if prevalence == 0.3:
        for name in ("mae", "mse", "r2"):
            yield f"`{name}`", partial(pm.regression_report, pred="x", y="amount", metrics=name)
        for name in ("mae", "wape", "r2"):
            yield (
                f"`{name}`, log-normal",
                partial(pm.regression_report, pred="forecast", y="cost", metrics=name),
            )


DESIGNS = {
    "largest": {},
    "overall": {"reference": "overall"},
    "a reference of 5 rows": {"reference": {"g": 1}},
    "weights": {"weight": "w"},
    "30 clusters": {"cluster": "site"},
}


def flagged(report):
    alarms = report.group_by("audit").agg((ADJUSTED < 0.05).any())
    return alarms.select(ADJUSTED.mean()).item()


def alarms():
    def rows():
        for prevalence in (0.3, 0.03):
            frame = audits(prevalence)
            for name, report in families(prevalence):
                found = (
                    report(frame, by="audit", subgroups="g", test="holm", **each) for each in DESIGNS.values()
                )
                yield name, f"{prevalence:.0%}", *(percent(flagged(each)) for each in found)

    table("Audits with no true gap that Holm flags (%)", ["family", "events", *DESIGNS], rows())


def power():
    """Groups 13, 16 and 19, of 58, 108 and 200 rows, have worse predictions."""
    worse = ["13", "16", "19"]

    def rows():
        frame = audits(0.3, list(map(int, worse)))
        for name in ("sensitivity", "auc", "brier"):
            options = {"metrics": name, "threshold": 0.3, "by": "audit", "subgroups": "g"}
            tests = pm.classification_report(frame, "p", "y", test="holm", **options)
            for method in ("holm", "bh"):
                alarm = (pm.adjust_p(P_VALUE, method=method).over("audit") < 0.05).fill_null(False)
                found = tests.select("audit", "group", alarm=alarm, true=pl.col("group").is_in(worse))
                false = (pl.col("alarm") & ~pl.col("true")).sum()
                errors = found.group_by("audit").agg(
                    any=false > 0, share=false / pl.col("alarm").sum().clip(lower_bound=1)
                )
                shares = [found.filter(group=group)["alarm"].mean() for group in worse]
                shares += [errors["any"].mean(), errors["share"].mean()]
                yield f"`{name}`", method, *map(percent, shares)

    found = [f"found, {SIZES[int(group)]:,} rows" for group in worse]
    header = ["metric", "method", *found, "any false alarm", "false discovery rate"]
    table("Audits in which three groups are worse (%)", header, rows())


def hospitals(link, gap):
    """30 hospitals with 40 rows of each group. A hospital's two group effects have correlation `link`."""
    rng = np.random.default_rng(1)
    effects = rng.multivariate_normal([0, 0], [[1, link], [link, 1]], (TRIALS, 30))
    trial, site, g = (np.repeat(index.ravel(), 40) for index in np.indices(effects.shape))
    chance = 0.15 + 0.5 * stats.norm.cdf(np.repeat(effects.ravel(), 40)) + gap * g
    chosen = rng.random(len(g)) < chance
    error = chance * rng.exponential(size=len(g))
    return pl.DataFrame({"trial": trial, "site": site, "g": g, "chosen": chosen, "error": error, "zero": 0.0})


def coverage(report, name, truth):
    """A missing interval counts as a miss, but a ratio's upper limit is null where it is unbounded."""
    upper = pl.col(f"{name}_upper").fill_null(np.inf)
    return percent(
        report.select(((pl.col(f"{name}_lower") <= truth) & (upper >= truth)).fill_null(False).mean()).item()
    )


def clusters():
    def rows():
        for link, gap in ((1, 0), (0, 0), (-1, 0), (1, 0.05), (0, 0.05)):
            frame = hospitals(link, gap)
            options = {"by": "trial", "cluster": "site", "reference": {"g": 0}, "test": "holm", "ci": 0.95}
            for name, column, report in (
                ("selection_rate", "chosen", pm.fairness_table(frame, "chosen", sensitive="g", **options)),
                (
                    "mae",
                    "error",
                    pm.regression_report(frame, "error", "zero", subgroups="g", metrics="mae", **options),
                ),
            ):
                own = report.filter(group="1")
                means = frame[column].to_numpy().reshape(TRIALS, 30, 2, 40).mean(3)
                paired = stats.ttest_rel(means[..., 0], means[..., 1], axis=1).pvalue
                yield (
                    *(
                        f"`{name}`",
                        link,
                        gap,
                        coverage(own, "difference", gap),
                        coverage(own, "ratio", 1 + gap / 0.4),
                    ),
                    percent((own["difference_p_value"] < 0.05).mean()),
                    percent((paired < 0.05).mean()),
                )

    header = [
        "metric",
        "correlation",
        "gap",
        "difference",
        "ratio",
        "p < 0.05",
        "paired t",
    ]
    table("30 clusters that hold both groups: coverage and rejections (%)", header, rows())


def overall():
    def rows():
        rng = np.random.default_rng(2)
        p = special.expit(rng.normal(-1, 1.5, 1000 * TRIALS))
        frame = pl.DataFrame({"p": p, "y": rng.random(len(p)) < p}).with_columns(
            trial=pl.int_range(len(p)) // 1000
        )
        frame = frame.with_columns(g=(pl.int_range(len(p)) % 1000).bin_intervals([50, 250], labels=False))
        report = pm.classification_report(
            frame,
            "p",
            "y",
            by="trial",
            subgroups="g",
            metrics=["ppv", "f1", "auc", "brier", "log_loss"],
            ci=0.95,
            reference="overall",
        )
        for (name,), part in report.group_by("metric", maintain_order=True):
            groups = (part.filter(group=group) for group in "012")
            yield (
                f"`{name}`",
                *(f"{coverage(g, 'difference', 0)} / {coverage(g, 'ratio', 1)}" for g in groups),
            )

    header = ["metric", "5% of the rows", "20%", "75%"]
    table("Against everyone, 1,000 rows: coverage of the difference / the ratio (%)", header, rows())


def speed():
    rng, n = np.random.default_rng(3), 1_000_000
    p = rng.beta(2, 4, n)
    groups = {
        "sex": rng.choice(["f", "m"], n),
        "race": rng.choice(list("abcdef"), n),
        "age": rng.integers(5, size=n),
    }
    frame = pl.DataFrame({"p": p, "y": rng.random(n) < p, "w": rng.lognormal(0, 0.5, n), **groups})

    def rows():
        for name, options in {"unweighted": {}, "weighted": {"weight": "w"}}.items():
            audit = partial(pm.fairness_table, frame, "p", "y", sensitive=[*groups, tuple(groups)], **options)
            # The two take turns, which cancels most of the machine's noise.
            rounds = [[timed(partial(audit, test=test), 1)[0] for test in (None, "holm")] for _ in range(7)]
            plain, tested = np.min(rounds, axis=0)
            yield name, ms(plain), ms(tested), f"{tested / plain:.2f}x"

    table("A fairness table of a million rows and 73 groups", ["rows", "ms", "with `test`", "ratio"], rows())


if __name__ == "__main__":
    for section in sys.argv[1:] or ["alarms", "power", "clusters", "overall", "speed"]:
        globals()[section]()
