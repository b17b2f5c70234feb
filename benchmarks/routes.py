"""Time each special route to a metric against the general fit, which gives the same result.

python benchmarks/routes.py

A route that is not clearly faster should be deleted.
"""

from dataclasses import replace
from functools import partial

import polars as pl
from workloads import RACE, evaluate, predictions, race, table

from polars_metrics._inference.driver import Request
from polars_metrics._inference.driver import evaluate as drive
from polars_metrics._inputs.build import build
from polars_metrics._metrics import discrimination

ROUTES = {
    "`auc`: sorted classes": (discrimination.auc, None, None),
    "`auc(weight=)`: sweep": (discrimination.auc, "w", None),
    "`auc(ci=)`: DeLong from sorted classes": (discrimination.auc, None, 0.95),
    "`average_precision`: sorted classes": (discrimination.average_precision, None, None),
    "`average_precision(ci=)`: sorted classes": (discrimination.average_precision, None, 0.95),
}


def result(frame, formula, weight, level, *, general):
    def statistic(rows):
        model = formula(rows, None)
        textbook = model.textbook and replace(model.textbook, summary=None)
        return replace(model, quick=None, quick_summary=None, textbook=textbook) if general else model

    columns = {"prediction": pl.col("p"), "y": "y"} | ({"weight": weight} if weight else {})
    metric = build(
        "route", partial(drive, statistic=statistic, request=Request(level, "normal", (0, 1))), columns
    )
    return evaluate(frame, metric.struct.field("se") if level else metric, 10).to_numpy()


if __name__ == "__main__":
    frame = predictions(2_000_000, 10)
    rows = (
        (name, *race(*(partial(result, frame, *route, general=general) for general in (False, True))))
        for name, route in ROUTES.items()
    )
    table("Special routes, on 2 million rows in 10 groups", ("route", "general fit, ms", *RACE[1:]), rows)
