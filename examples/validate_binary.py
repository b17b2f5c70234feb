"""Validate two models of whether diabetes progresses: discrimination, calibration, net benefit."""

import cohorts
import polars as pl
from output import chart_folder, save, show

import polars_metrics as pm

folder = chart_folder(__doc__)
patients = cohorts.progressions()
models = ["logistic", "bayes"]

points = [
    patients.select(
        model=pl.lit(model), point=pm.col(model).metrics.operating_point("progressed", sensitivity=0.9)
    )
    for model in models
]
show("The highest threshold that finds 90% of the progressions", pl.concat(points).unnest("point"))

# The ICI has no formula for its interval. `pm.bootstrap` gives it one.
report = pm.classification_report(
    patients,
    models,
    "progressed",
    threshold=0.2,
    metrics=[
        *("auc", "scaled_brier"),
        *("oe_ratio", "calibration_intercept", "calibration_slope", "ici"),
        *("sensitivity", "specificity", "net_benefit"),
    ],
    ci=0.95,
)
show("Validation, with 95% intervals", pm.format_report(report))

plotted = (patients, models, "progressed")
roc = pm.plot.roc(*plotted, ci=0.95)
save(roc, folder / "binary_roc.png")
calibration = pm.plot.calibration(*plotted, smooth=True, ci=0.95, distribution=True)
save(calibration, folder / "binary_calibration.png")
decision = pm.plot.decision(*plotted)
save(decision, folder / "binary_decision.png")
save(pm.plot.risk_distribution(*plotted), folder / "binary_risks.png")

pm.write_html(
    folder / "binary.html",
    "A logistic regression and naive Bayes predict whether diabetes progresses within a year.",
    "# Performance",
    report,
    roc,
    "# Calibration",
    calibration,
    "# Net benefit",
    decision,
    title="Validation of two risk models",
)
