"""Validate two models of recurrence, in simulated patients who may die first."""

import polars as pl
import polars_metrics as pm

import cohorts

pl.Config(float_precision=3)
# Neither scikit-learn nor lifelines ships a data set with enough competing events.
patients = cohorts.simulated_elderly()
models = ["competing", "naive"]
recurrence = pm.event_by("years", "status", at=5, cause=1)

observed = patients.group_by("age").agg(
    recurrence=pl.col("years").metrics.cumulative_incidence("status", cause=1, at=5),
    death=pl.col("years").metrics.cumulative_incidence("status", cause=2, at=5),
)
print("Risks by five years in the simulated patients (Aalen-Johansen)")
print(observed.sort("age"))

binary = pm.classification_report(
    patients,
    models,
    recurrence,
    threshold=0.2,
    metrics=["calibration_intercept", "calibration_slope", "ici", "net_benefit"],
    ci=0.95,
)
print("Calibration and net benefit at five years, with 95% intervals")
print(pm.format_report(binary))

# Wolbers' concordance counts those who died as patients who never have a recurrence.
report = pm.survival_report(
    patients,
    "years",
    "status",
    risk=models,
    incidence={model: {5: model} for model in models},
    cause=1,
    tau=5,
    metrics={
        "Wolbers' C": "uno_c",
        "auc_at": "auc_at",
        "scaled_brier_at": "scaled_brier_at",
        "oe_ratio_at": "oe_ratio_at",
    },
    ci=0.95,
)
print("Discrimination, overall error and mean calibration")
print(pm.format_report(report))

calibration = pm.plot.calibration(
    patients, models, recurrence, smooth=True, ci=0.95, distribution=True, by="age"
)
calibration.save("competing_calibration.svg")

decision = pm.plot.decision(patients, models, recurrence)
decision.save("competing_decision.svg")

pm.write_html(
    "competing.html",
    "Two models predict recurrence within five years, with death as a competing risk.",
    "The patients are simulated.",
    "# Observed risks",
    observed.sort("age"),
    "# Discrimination and overall error",
    report,
    "# Calibration and net benefit",
    binary,
    calibration,
    decision,
    title="Validation with a competing risk",
)
