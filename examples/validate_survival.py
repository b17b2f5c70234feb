"""Validate models of breast cancer recurrence: two Cox models at five years, and a forest's whole curves."""

import cohorts
import numpy as np
import pandas as pd
import polars as pl
import predictions
from cohorts import HORIZON
from lifelines import CoxPHFitter
from output import chart_folder, save, show

import polars_metrics as pm

folder = chart_folder(__doc__)
women = cohorts.recurrences()
models = ["full", "nodes"]
follow_up = ("years", "recurred")
five_years = pm.event_by(*follow_up, at=HORIZON)

report = pm.survival_report(
    women,
    *follow_up,
    risk=models,
    incidence={model: {HORIZON: model} for model in models},
    tau=HORIZON,
    ci=0.95,
)
show("Discrimination, overall error and mean calibration, with 95% intervals", pm.format_report(report))

# With `event_by` as the outcome, every binary metric allows for censoring.
binary = pm.classification_report(
    women, models, five_years, threshold=0.5, metrics=["calibration_slope", "ici", "net_benefit"], ci=0.95
)
show("Calibration and net benefit at five years", pm.format_report(binary))

subgroups = pm.classification_report(
    women,
    "full",
    five_years,
    threshold=0.5,
    subgroups=["menopause", "therapy"],
    metrics=["auc", "oe_ratio", "sensitivity", "ppv"],
    ci=0.95,
)
show("The full model in subgroups, at five years", pm.format_report(subgroups))

plotted = (women, models, five_years)
yearly = {model: {year: f"{model}_{year}" for year in predictions.YEARS} for model in models}
calibration = pm.plot.calibration(*plotted, smooth=True, ci=0.95, distribution=True)
save(calibration, folder / "survival_calibration.png")
decision = pm.plot.decision(*plotted)
save(decision, folder / "survival_decision.png")
forest = pm.plot.forest(subgroups)
save(forest, folder / "survival_subgroups.png")
save(pm.plot.brier_over_time(women, *follow_up, incidence=yearly), folder / "brier_over_time.png")

# Survival papers give the slope of a Cox fit to the predictions.
slopes = pm.survival_report(
    women,
    *follow_up,
    risk=models,
    tau=HORIZON,
    metrics={"cox_slope": pm.metric("cox_slope", predicts="risk")},
    ci=0.95,
)
show("Calibration over the first five years", pm.format_report(slopes))

curves = pm.survival_report(
    predictions.recurrence_curves(),
    *follow_up,
    survival=["cox", "forest"],
    times=predictions.QUARTERS,
    tau=HORIZON,
    metrics=["antolini_c", "integrated_auc", "integrated_brier"],
    versus="cox",
    ci=0.95,
)
show("A forest against the full Cox model, on whole curves", pm.format_report(curves))

# A Cox model of censoring: being censored is its event.
factors = women.select(
    "years",
    "full",
    treated=pl.col("therapy") == "yes",
    censored=~pl.col("recurred"),
)
factors = pd.DataFrame(factors.to_dict(as_series=False))
dropout = CoxPHFitter().fit(factors, "years", "censored")

relative = dropout.predict_partial_hazard(factors).to_numpy()
steps = dropout.baseline_cumulative_hazard_
baseline = np.append(0, steps)
before_own = baseline[steps.index.searchsorted(factors["years"], side="left")]
by_horizon = baseline[steps.index.searchsorted(HORIZON, side="right")]
women = women.with_columns(
    g_own=np.exp(-relative * before_own),
    g_at=np.exp(-relative * by_horizon),
)

chances = pm.uncensored(own="g_own", at="g_at")
adjusted = pm.classification_report(
    women,
    models,
    pm.event_by(*follow_up, at=HORIZON, censoring=chances),
    metrics=["auc", "oe_ratio", "calibration_slope"],
    ci=0.95,
)
show("At five years, with a Cox model of censoring", pm.format_report(adjusted))

pm.write_html(
    folder / "survival.html",
    "Two Cox models predict recurrence or death within five years of breast cancer.",
    "# Discrimination and overall error",
    report,
    "# Calibration and net benefit",
    binary,
    calibration,
    decision,
    "# The full model in subgroups",
    subgroups,
    forest,
    title="Validation of two survival models",
)
