"""Validate two models of recurrence where death competes with it. The patients are simulated."""

import cohorts
from cohorts import HORIZON
from output import chart_folder, save, show

import polars_metrics as pm

folder = chart_folder(__doc__)
# Neither scikit-learn nor lifelines ships a data set with enough competing events.
patients = cohorts.simulated_elderly()
models = ["competing", "naive"]
follow_up = ("years", "status")
recurrence = pm.event_by(*follow_up, at=HORIZON, cause=1)

years = pm.col("years").metrics
observed = patients.group_by("age").agg(
    recurrence=years.cumulative_incidence("status", cause=1, at=HORIZON),
    death=years.cumulative_incidence("status", cause=2, at=HORIZON),
)
show("Risks by five years in the simulated patients (Aalen-Johansen)", observed.sort("age"))

binary = pm.classification_report(
    patients,
    models,
    recurrence,
    threshold=0.2,
    metrics=["calibration_intercept", "calibration_slope", "ici", "net_benefit"],
    ci=0.95,
)
show("Calibration and net benefit at five years, with 95% intervals", pm.format_report(binary))

# Wolbers' concordance keeps those who died among the patients who never have a recurrence.
report = pm.survival_report(
    patients,
    *follow_up,
    risk=models,
    incidence={model: {HORIZON: model} for model in models},
    cause=1,
    tau=HORIZON,
    metrics={
        "Wolbers' C": pm.metric("uno_c", cause=1),
        **{name: pm.metric(name) for name in ("auc_at", "scaled_brier_at", "oe_ratio_at")},
    },
    ci=0.95,
)
show("Discrimination, overall error and mean calibration", pm.format_report(report))

plotted = (patients, models, recurrence)
calibration = pm.plot.calibration(*plotted, smooth=True, ci=0.95, distribution=True, by="age")
save(calibration, folder / "competing_calibration.png")
decision = pm.plot.decision(*plotted)
save(decision, folder / "competing_decision.png")

pm.write_html(
    folder / "competing.html",
    "Two models predict recurrence within five years, where death competes. The patients are simulated.",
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
