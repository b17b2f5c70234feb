"""Validate two models of diabetes: discrimination, calibration and net benefit."""

import polars as pl
import polars_metrics as pm

import cohorts

pl.Config(tbl_cols=-1, float_precision=3)
patients = cohorts.progressions()
models = ["logistic", "bayes"]

points = patients.select(
    pl.col(models).metrics.operating_point("progressed", sensitivity=0.9)
)
print("The highest threshold that finds 90% of the progressions")
print(points.unpivot(variable_name="point").unnest("value"))

report = pm.classification_report(
    patients,
    models,
    "progressed",
    threshold=0.2,
    metrics=[
        "auc",
        "scaled_brier",
        "oe_ratio",
        "calibration_intercept",
        "calibration_slope",
        "ici",  # has no formula for an interval, but pm.bootstrap gives it one
        "sensitivity",
        "specificity",
        "net_benefit",
    ],
    ci=0.95,
)
print("Validation, with 95% intervals")
print(pm.format_report(report))

roc = pm.plot.roc(patients, models, "progressed", ci=0.95)
roc.save("binary_roc.svg")

calibration = pm.plot.calibration(
    patients, models, "progressed", smooth=True, ci=0.95, distribution=True
)
calibration.save("binary_calibration.svg")

decision = pm.plot.decision(patients, models, "progressed")
decision.save("binary_decision.svg")

pm.plot.risk_distribution(patients, models, "progressed").save("binary_risks.svg")

pm.write_html(
    "binary.html",
    "A logistic regression and naive Bayes predict whether diabetes worsens in a year.",
    "# Performance",
    report,
    roc,
    "# Calibration",
    calibration,
    "# Net benefit",
    decision,
    title="Validation of two risk models",
)
