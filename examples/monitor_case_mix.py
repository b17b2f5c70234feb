"""Tell a change in the traffic from a change in the model, week by week.

The loans are simulated. A campaign in weeks 6 to 8 brings many new customers, who are
harder to predict. From week 11 the model is really worse. Each day also has its own
luck, which all of its loans share.
"""

import numpy as np
import polars as pl
import polars_metrics as pm

pl.Config(tbl_rows=-1, float_precision=3)
rng = np.random.default_rng(3)
DAYS, LOANS = 84, 10_000

day = np.repeat(np.arange(DAYS), LOANS)
week = day // 7 + 1
new = rng.random(len(day)) < np.where((week >= 6) & (week <= 8), 0.7, 0.2)
score = rng.normal(np.where(new, -1, -3), 1)
luck = rng.normal(0, 0.3, DAYS)[day]
fault = (week >= 11) * 1.0
loans = pl.DataFrame(
    {
        "day": day,
        "period": np.where(week <= 4, "baseline", np.char.mod("week %02d", week)),
        "segment": np.where(new, "new", "returning"),
        "risk": 1 / (1 + np.exp(-score)),
        "defaulted": rng.random(len(day)) < 1 / (1 + np.exp(-score - luck - fault)),
    }
)

analyses = {
    "plain": {},
    "by day": {"cluster": "day"},
    "by day, same mix": {"cluster": "day", "adjust_for": "segment"},
}
weeks = pl.concat(
    pm.classification_report(
        loans,
        "risk",
        "defaulted",
        subgroups="period",
        reference={"period": "baseline"},
        metrics="brier",
        test="holm",
        **options,
    ).select("group", "difference", "difference_p_adjusted", analysis=pl.lit(name))
    for name, options in analyses.items()
).drop_nulls()

significant = pl.col("difference_p_adjusted") < 0.05
flagged = weeks.with_columns(pl.when(significant).then("difference"))
print("Changes in the Brier score since the baseline, where they are significant")
print(flagged.pivot("analysis", index="group", values="difference"))
