"""Time the charts and a validation's page, and weigh the page of a million rows.

python benchmarks/pages.py [--against CHECKOUT]
python benchmarks/pages.py --size

`--against` names a checkout of release 0.3.0. It makes the same charts, and by hand the reports and charts of
`pm.validate`. Each version runs in processes of its own, in turns.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import polars.selectors as cs
from workloads import ms, predictions, table

import polars_metrics as pm

MODELS, ATTRIBUTES = ["p", "q"], ["sex", "age", "region"]
OPTIONS = {"subgroups": ATTRIBUTES, "versus": "q"}
PAGE = "`validate` and its page, 2 models, 3 attributes, 10,000 rows"


def patients(rows):
    rng = np.random.default_rng(1)
    groups = {name: rng.integers(size, size=rows) for name, size in zip(ATTRIBUTES, (2, 4, 5), strict=True)}
    return predictions(rows).with_columns(q=0.7 * pl.col("p") + 0.3 * rng.random(rows), **groups)


def by_hand(frame, path):
    report = partial(pm.classification_report, frame, MODELS, "y", ci=0.95)
    performance, subgroups = report(versus="q"), report(**OPTIONS, test="holm")
    pairs = (["auc", "oe_ratio"], ["sensitivity", "specificity"])
    compared = subgroups.filter(pl.col("attribute") != "overall").drop(
        cs.starts_with("versus", "delta", "ratio")
    )
    pm.write_html(
        path,
        frame.select(*MODELS, "y", *ATTRIBUTES).null_count(),
        performance,
        pm.plot.roc(frame, MODELS, "y", ci=0.95),
        pm.plot.calibration(frame, MODELS, "y", ci=0.95, smooth=True, distribution=True),
        pm.plot.decision(frame, MODELS, "y", ci=0.95),
        pm.plot.confusion_matrix(frame, MODELS, "y"),
        *(pm.plot.forest(subgroups.filter(pl.col("metric").is_in(pair))) for pair in pairs),
        *compared.partition_by("model"),
    )


def in_one_call(frame, path, y="y", task="classification"):
    pm.validate(frame, MODELS, y, task=task, **OPTIONS).write_html(path)


def measure(path):
    """Print the wall and CPU time of each piece of work, with whichever version is imported."""
    few, many = patients(1_000), patients(10_000)
    plain = ("roc", "precision_recall", "calibration", "decision", "gains", "risk_distribution")
    work = {f"`plot.{name}`": partial(getattr(pm.plot, name), few, MODELS, "y") for name in plain}
    report = pm.classification_report(few, MODELS, "y", by="age", metrics=["auc", "brier"], ci=0.95)
    work |= {
        "`plot.decision(ci=)`": partial(work["`plot.decision`"], ci=0.95),
        "`plot.calibration` in full": partial(
            work["`plot.calibration`"], ci=0.95, smooth=True, distribution=True
        ),
        "`plot.forest`": partial(pm.plot.forest, report),
        "`plot.trend`": partial(pm.plot.trend, report, over="age"),
        PAGE: partial(in_one_call if hasattr(pm, "validate") else by_hand, many, path),
    }
    pm.write_html(path, report, pm.plot.trend(report, over="age"))  # This pays for the imports.
    times = {}
    for name, run in work.items():
        wall, cpu = time.perf_counter(), time.process_time()
        run()
        times[name] = time.perf_counter() - wall, time.process_time() - cpu
    print(json.dumps(times))


def measured(checkout, folder):
    environment = os.environ | {"PYTHONPATH": str(Path(checkout).resolve())}
    command = [sys.executable, Path(__file__).resolve(), "--measure"]
    return json.loads(subprocess.check_output(command, cwd=folder, env=environment))


def race(against, folder):
    checkouts = [Path(__file__).parents[1], *filter(None, [against])]
    rounds = [[measured(checkout, folder) for checkout in checkouts] for _ in range(2)]
    for name in rounds[0][0]:
        (wall, cpu), *old = np.min([[times[name] for times in turn] for turn in rounds], axis=0)
        ratios = [(ms(then), f"{then / wall:.1f}x", f"{busy / cpu:.1f}x") for then, busy in old]
        yield name, ms(wall), *(ratios[0] if old else ())


def sizes(path):
    frame = patients(1_000_000)
    for y, task in (("y", "classification"), ("target", "regression")):
        in_one_call(frame, path, y, task)
        yield task, f"{path.stat().st_size / 1e3:,.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--against", type=Path)
    parser.add_argument("--size", action="store_true")
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if given.measure:
            measure(Path(scratch, "page.html"))
        elif given.size:
            table("The page of a million rows", ("task", "kB"), sizes(Path(scratch, "page.html")))
        else:
            header = ("work", "ms", *("0.3.0, ms", "ratio", "ratio of CPU time") * bool(given.against))
            table("Charts of two models on 1,000 rows, and a page", header, race(given.against, scratch))
