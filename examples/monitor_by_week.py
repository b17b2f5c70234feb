"""Monitor a model from daily tallies: its performance, a subgroup gap, and drift.

The loans are simulated. From the seventh week, the app records incomes too high, by
more each week, so that the model underrates the risk of those who apply through it.
Each day's loans are kept only as a tally.
"""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import polars_metrics as pm

pl.Config(tbl_rows=-1, float_precision=3)
rng = np.random.default_rng(0)
START, DAYS, LOANS = date(2025, 1, 6), 84, 10_000


def loans_of(day: date) -> pl.DataFrame:
    """One day's loans. Those who apply at the weekend have more debt."""
    app = rng.random(LOANS) < 0.4
    income = rng.normal(size=LOANS)
    debt = rng.normal(1.5 if day.weekday() >= 5 else 0, 1, LOANS)
    weeks_of_fault = max(0, (day - START).days // 7 - 5)
    recorded = income + 0.15 * weeks_of_fault * app
    return pl.DataFrame(
        {
            "date": day,
            "channel": np.where(app, "app", "branch"),
            "risk": 1 / (1 + np.exp(3 + recorded - debt)),
            "defaulted": rng.random(LOANS) < 1 / (1 + np.exp(3 + income - debt)),
        }
    )


# The daily job: tally the day's loans, and keep only the tally.
Path("tallies").mkdir(exist_ok=True)
keep = ["date", "channel", "defaulted"]
for offset in range(DAYS):
    day = START + timedelta(days=offset)
    counted = pm.tally(loans_of(day), "risk", keep, digits=2)
    counted.write_parquet(f"tallies/{day}.parquet")

history = pl.scan_parquet("tallies")
week = pl.col("date").dt.truncate("1w").alias("week")
sizes = history.select(rows_stored=pl.len(), loans=pl.col("tally_count").sum())
print("The stored tallies")
print(sizes.collect())

all_time = pm.classification_report(
    history,
    "risk",
    "defaulted",
    subgroups="channel",
    metrics=["auc", "oe_ratio"],
    ci=0.95,
).select("group", "metric", "n", "events", "estimate", "lower", "upper")
print("All time, with 95% intervals")
print(all_time.collect())

auc = pl.col("risk").metrics.auc("defaulted")
daily = history.group_by("date").agg(auc).select(pl.col("auc").mean())
print("The mean of the daily AUCs")
print(daily.collect())

performance = pm.classification_report(
    history,
    "risk",
    "defaulted",
    by=week,
    metrics=["auc", "oe_ratio"],
    ci=0.95,
).select("week", "metric", "estimate", "lower", "upper")

gap = (
    pm.fairness_table(
        history,
        "risk",
        "defaulted",
        sensitive="channel",
        reference={"channel": "branch"},
        by=week,
        threshold=0.2,
        metrics="sensitivity",
    )
    .filter(group="app")
    .select(
        "week",
        metric=pl.lit("Sensitivity, app minus branch"),
        estimate="difference",
        lower="difference_lower",
        upper="difference_upper",
    )
)

# The reference is the week before monitoring began, rounded like the tallies.
before = pl.concat(loans_of(START - timedelta(days=k)) for k in range(1, 8))
reference = pm.tally(before, "risk", [], digits=2)
drift = history.group_by(week).agg(
    metric=pl.lit("PSI of risk"),
    estimate=pl.col("risk").metrics.psi(reference),
)

weekly = pl.concat([performance, gap, drift], how="diagonal")
weekly = weekly.sort("week", maintain_order=True).collect()

print("By week")
print(weekly.pivot("metric", index="week", values="estimate"))
pm.plot.trend(weekly, over="week").save("monitor.svg")
