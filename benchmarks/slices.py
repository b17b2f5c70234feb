"""The speed of `find_slices` beside sliceline, its false alarms on pure noise, and its power.

python benchmarks/slices.py [speed] [noise] [power] [--searches N]
"""

import argparse
from functools import partial

import numpy as np
import polars as pl
from workloads import ms, table, timed

import polars_metrics as pm

DATA = {"mae": ("x", "amount"), "auc": ("p", "y"), "log_loss": ("p", "y"), "c_index": ("x", "time", "event")}
PLANTED = (pl.col("f0") == 1) & (pl.col("f1") == 2)


def cohort(rows, features, seed, spoilt=0.0, logit=0.0, clusters=None, jitter=0.0):
    """Features of five values. In the planted slice, the share `spoilt` of the predictions is noise.

    Amounts have heavy-tailed errors. With `clusters`, each cluster has its own error scale and value of `f0`.
    The `rival` of `x` is never spoilt, and each has its own `jitter`.
    """
    rng = np.random.default_rng(seed)
    frame = pl.DataFrame({f"f{index}": rng.integers(5, size=rows) for index in range(features)})
    x, scale = rng.normal(size=rows), 0.3
    if clusters:
        site = rng.integers(clusters, size=rows)
        frame, scale = frame.with_columns(site=site, f0=site % 5), rng.lognormal(-1, 0.5, clusters)[site]
    bad = frame.select(PLANTED).to_series().to_numpy() & (rng.random(rows) < spoilt)
    seen = np.where(bad, rng.normal(size=rows), x)
    event, lost = rng.exponential(np.exp(-x)), rng.exponential(3, rows)
    ours, theirs = jitter * np.random.default_rng([seed, 1]).normal(size=(2, rows))
    return frame.with_columns(
        x=seen + ours,
        rival=x + theirs,
        amount=x + scale * rng.standard_t(3, rows),
        p=1 / (1 + np.exp(-logit - 2 * seen)),
        y=rng.random(rows) < 1 / (1 + np.exp(-logit - 2 * x)),
        time=np.minimum(event, lost),
        event=event <= lost,
    )


def search(frame, metric, **options):
    data = DATA.get(metric, ("p", "y"))
    features = pl.selectors.starts_with("f")
    return pm.find_slices(frame, *data, features=features, metric=metric, bins=5, **options)


def confirmed(found):
    return found.filter(pl.col("delta_p_adjusted" if "delta" in found else "difference_p_adjusted") < 0.05)


def speed(with_peer):
    frame = cohort(1_000_000, 12, 0, spoilt=1)
    seconds = {}
    for metric in ("mae", "auc", "c_index"):
        seconds[metric], found = timed(partial(search, frame, metric), 3, 5)
        ratio = f"{seconds[metric] / seconds['mae']:.1f}x"
        yield f"`find_slices`, `{metric}`", ms(seconds[metric]), ratio, confirmed(found)["where"][0]
    # Noise is the slowest case, because no slice explains the others away and all ten are tested.
    plain = cohort(1_000_000, 12, 0)
    for metric in ("mae", "auc"):
        taken, _ = timed(partial(search, plain, metric), 3, 5)
        yield f"`find_slices`, `{metric}`, pure noise", ms(taken), f"{taken / seconds['mae']:.1f}x", ""
    if with_peer:
        from sliceline.slicefinder import Slicefinder

        features = frame.select(pl.selectors.starts_with("f")).to_numpy()
        errors = (frame["x"] - frame["amount"]).abs().to_numpy()
        finder = Slicefinder(alpha=0.95, k=10, max_l=2, min_sup=100, verbose=False)
        finder.fit(features[:2000], errors[:2000])
        slow, _ = timed(lambda: finder.fit(features, errors), 1)
        best = (
            f"f{place} = {value}" for place, value in enumerate(finder.top_slices_[0]) if value is not None
        )
        yield "sliceline, absolute errors", ms(slow), f"**{slow / seconds['mae']:.0f}x**", " AND ".join(best)


def noise(searches):
    designs = {
        "`mae`, heavy tails": ("mae", {}, {}),
        "`mae`, 60 clusters": ("mae", {"clusters": 60}, {"cluster": "site"}),
        "`log_loss`, 10% positives": ("log_loss", {"logit": -3.5}, {}),
        "`auc`": ("auc", {}, {}),
        "`sensitivity`": ("sensitivity", {}, {}),
        "`c_index`": ("c_index", {}, {}),
        "`mae` against an equally good model": ("mae", {"jitter": 0.3}, {"versus": "rival"}),
    }
    for name, (metric, data, options) in designs.items():
        frames = (cohort(4000, 5, seed, **data) for seed in range(searches))
        alarms = [confirmed(search(frame, metric, **options)).height > 0 for frame in frames]
        yield name, f"{sum(alarms)} of {searches}", f"{np.mean(alarms):.1%}"


def power(searches):
    designs = {f"`{metric}`": (metric, 0, {}) for metric in DATA}
    designs["`mae` against an equally good model"] = ("mae", 0.3, {"versus": "rival"})
    for name, (metric, jitter, options) in designs.items():
        exact, others = [], []
        for seed in range(searches):
            frame = cohort(20_000, 5, seed, spoilt=0.5, jitter=jitter)
            wheres = confirmed(search(frame, metric, **options))["where"].to_list()
            exact.append('"f0" = 1 AND "f1" = 2' in wheres)
            others.append(len(wheres) - exact[-1])
        yield name, f"{sum(exact)} of {searches}", f"{np.mean(others):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=["speed", "noise", "power"])
    parser.add_argument("--searches", type=int, default=100, help="for each design of noise")
    parser.add_argument("--alone", action="store_true", help="leave out sliceline, which takes a minute")
    flags = parser.parse_args()
    if "speed" in flags.sections:
        header = ("work", "ms", "over our `mae`", "first slice")
        table("A million rows, 12 features of 5 values, depth 2", header, speed(not flags.alone))
    if "noise" in flags.sections:
        table("Searches of pure noise", ("metric", "confirm a slice", "share"), noise(flags.searches))
    if "power" in flags.sections:
        header = ("metric", "confirm exactly that slice", "other slices confirmed, mean")
        table("Searches for a planted slice", header, power(max(1, flags.searches // 4)))


if __name__ == "__main__":
    main()
