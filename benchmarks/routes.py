"""Time each special route to a metric against the general fit, which gives the same result.

python benchmarks/routes.py

A route that is not clearly faster should be deleted.
"""

from dataclasses import replace
from functools import partial

from workloads import RACE, evaluate, predictions, race, table

from polars_metrics._inputs.weights import Sampling
from polars_metrics._metrics.method import METHODS

ROUTES = {
    "`auc`: sorted classes": ("auc", None, None),
    "`auc(weight=)`: sweep": ("auc", "w", None),
    "`auc(ci=)`: DeLong from sorted classes": ("auc", None, 0.95),
    "`average_precision`: sorted classes": ("average_precision", None, None),
    "`average_precision(ci=)`: sorted classes": ("average_precision", None, 0.95),
}


def result(frame, name, weight, level, *, general):
    special = METHODS[name].call("p", Sampling.of(weight), "y")

    def without_routes(rows):
        model = special.formula(rows)
        textbook = model.textbook and replace(model.textbook, summary=None)
        return replace(model, quick=None, quick_summary=None, textbook=textbook)

    call = replace(special, formula=without_routes, key=None) if general else special
    return evaluate(frame, call.interval(level).struct["se"] if level else call.estimate(), 10).to_numpy()


if __name__ == "__main__":
    frame = predictions(2_000_000, 10)
    rows = (
        (name, *race(*(partial(result, frame, *route, general=general) for general in (False, True))))
        for name, route in ROUTES.items()
    )
    table("Special routes, on 2 million rows in 10 groups", ("route", "general fit, ms", *RACE[1:]), rows)
