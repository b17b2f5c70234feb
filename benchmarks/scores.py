"""Time `crps` against scoringrules, and `pm.score_function` against scikit-learn.

python benchmarks/scores.py [crps | score_function]
"""

import argparse
from functools import partial

import numpy as np
import polars as pl
import scoringrules
from sklearn.metrics import roc_auc_score
from workloads import RACE, evaluate, predictions, race, table

import polars_metrics as pm


def crps():
    """Of the peer's estimators that use all m² pairs, "qd" with numba is the fastest."""
    rng = np.random.default_rng(0)
    y, draws = rng.normal(size=100_000), rng.normal(size=(100_000, 100))
    frame = pl.DataFrame({"y": y, "draws": draws})
    for label, held in {"Array": frame, "List": frame.with_columns(pl.col("draws").arr.to_list())}.items():
        yield (
            f"`crps`, 100,000 rows of 100 draws, {label}",
            lambda held=held: evaluate(held, pm.col("draws").metrics.crps("y"), 1).item(),
            lambda: scoringrules.crps_ensemble(y, draws, estimator="qd", backend="numba").mean(),
        )


def score_function():
    frame = predictions(1_000_000)
    y, p, w = (frame[name].to_numpy() for name in "ypw")
    for label, weight in {"": None, ", weighted": w}.items():
        calls = (
            partial(each, y, p, sample_weight=weight) for each in (pm.score_function("auc"), roc_auc_score)
        )
        yield f'`score_function("auc")`, a million rows{label}', *calls


if __name__ == "__main__":
    parts = {part.__name__: part for part in (crps, score_function)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=parts)
    chosen = parser.parse_args().part
    jobs = (job for name, part in parts.items() if chosen in (None, name) for job in part())
    table("Scores against the peers", ("work", *RACE), ((work, *race(*calls)) for work, *calls in jobs))
