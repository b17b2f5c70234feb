"""Audit a model of arrest after release from prison, and write the findings to a page.

The 432 men left Maryland's prisons in the 1970s. The outcome is arrest, which reflects
policing as well as conduct, and the groups are small. This shows the method, and is no
finding about anyone.
"""

import polars as pl
import predictions
from output import chart_folder, save, show

import polars_metrics as pm

folder = chart_folder(__doc__)
men = predictions.arrests()

audit = pm.fairness_table(
    men,
    "logistic",
    "arrested",
    sensitive=["race", "age", ("race", "age")],
    threshold=0.3,
    metrics=["fpr", "fnr"],
    min_n=20,
    test="holm",
)
show(
    "False positive rates, and their differences from the largest group",
    audit.filter(metric="fpr").select(
        "attribute",
        "group",
        "n",
        "estimate",
        "difference",
        lower="difference_lower",
        upper="difference_upper",
        adjusted_p="difference_p_adjusted",
    ),
)

gaps = pm.plot.forest(audit, show="difference")
save(gaps, folder / "audit.png")

show(
    "False negative rates of the intersections",
    audit.filter(metric="fnr", attribute="race & age").select(
        "group",
        "n",
        "events",
        "estimate",
        "lower",
        "upper",
        p="difference_p_value",
        adjusted_p="difference_p_adjusted",
    ),
)

calibration = pm.classification_report(
    men, "logistic", "arrested", subgroups=["race", "age"], metrics="oe_ratio", ci=0.95
)
show(
    "Base rates, and observed over expected arrests",
    calibration.select(
        "attribute",
        "group",
        "n",
        base_rate=pl.col("events") / pl.col("n"),
        oe_ratio="estimate",
        lower="lower",
        upper="upper",
    ),
)

curves = pm.plot.calibration(men, "logistic", "arrested", bins=5, by="race")
save(curves, folder / "calibration.png")

slices = pm.find_slices(
    men,
    "logistic",
    "arrested",
    features=["race", "age", "convictions", "worked", "married", "parole"],
    metric=pm.metric("fpr", threshold=0.3),
    min_n=25,
)
show(
    "Slices with many false positives, on the half that did not choose them",
    slices.select(
        "where",
        "n",
        "estimate",
        "lower",
        "upper",
        adjusted_p="difference_p_adjusted",
    ),
)

pm.write_html(
    folder / "audit.html",
    "The model flags a man whose risk of arrest within a year is 30% or more.",
    "# Error rates by race and age",
    "Groups of fewer than 20 men are counted, but their rates are not shown.",
    audit,
    gaps,
    "# Observed over expected arrests",
    calibration,
    curves,
    "# Where else false positives are common",
    slices,
    "A gap that is not significant is no evidence of fairness: most groups are small.",
    title="Audit of a model of arrest",
)
