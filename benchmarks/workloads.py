"""Seeded synthetic predictions, and the clock."""

import time

import numpy as np
import polars as pl

HORIZON = 730
RACE = ("peer ms", "our ms", "ratio", "ratio of CPU time")


def predictions(rows, groups=1, *, shape="continuous", seed=0):
    """Continuous scores, a third positives, and times in whole days with about 40% censored.

    The `shape` can change one of these: "tied" rounds the scores to two decimals, "distinct" leaves the times
    unrounded, and "skewed" makes the sizes of the groups fall as 1/rank.
    """
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 1 / 3).astype(np.int64)
    p = 1 / (1 + np.exp(1.2 - y - rng.normal(size=rows)))
    risk = rng.normal(size=rows)
    event_day, last_day = rng.exponential(1100 * np.exp(-risk)), rng.uniform(0, 3000, rows)
    if shape != "distinct":
        event_day, last_day = (np.ceil(day).astype(np.int64) for day in (event_day, last_day))
    shares = 1 / np.arange(1, groups + 1) if shape == "skewed" else np.ones(groups)
    frame = pl.DataFrame(
        {
            "g": rng.choice(groups, rows, p=shares / shares.sum()),
            "y": y,
            "p": p,
            "w": rng.lognormal(0, 0.5, rows),
            "target": p + rng.normal(0, 0.1, rows),
            "time": np.minimum(event_day, last_day),
            "event": (event_day <= last_day).astype(np.int64),
            "risk": risk,
            "survival": np.exp(-HORIZON / 1100 * np.exp(risk)),
        }
    )
    return frame.with_columns(pl.col("p", "risk", "survival").round(2)) if shape == "tied" else frame


def evaluate(frame, expr, groups):
    """One value for each group, in the groups' order, through a plain lazy query."""
    expr = expr.alias("value")
    query = frame.lazy().select(expr) if groups == 1 else frame.lazy().group_by("g").agg(expr)
    result = query.collect()
    return (result if groups == 1 else result.sort("g"))["value"]


def timed(work, repeats=7, budget=2.0):
    """The best time of up to `repeats` runs, stopping once `budget` seconds are spent, and the result."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def in_turns(*works, clock=time.perf_counter, budget=0.25, repeats=25):
    """The best time of each of some functions, and its result. Taking turns cancels most of the noise.

    Each runs twice, since a first run fills caches, unless that run took over a second. It then goes on until
    it has spent half of the `budget`, in seconds.
    """
    times, results = [[] for _ in works], [None] * len(works)
    for _ in range(repeats):
        for index, (work, spent) in enumerate(zip(works, times, strict=True)):
            if not spent or (spent[0] < max(1, budget) and sum(spent[1:]) < budget / 2):
                start = clock()
                results[index] = work()
                spent.append(clock() - start)
    return [min(spent) for spent in times], results


def race(ours, theirs):
    """Cells for the best times of a peer and of ours, their ratio, and that of the time of all cores.

    The two take turns, which cancels most of the machine's noise. Their values must agree.
    """
    np.testing.assert_allclose(np.asarray(ours()), theirs(), rtol=1e-9)
    rounds = []
    while len(rounds) < 7 and sum(wall for turns in rounds for wall, _ in turns) < 4:
        rounds.append([_clocked(theirs), _clocked(ours)])
    (peer_wall, peer_cpu), (wall, cpu) = np.min(rounds, axis=0)
    return ms(peer_wall), ms(wall), f"**{peer_wall / wall:.1f}x**", f"{peer_cpu / cpu:.1f}x"


def _clocked(work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def table(title, header, rows):
    """Print a Markdown table, a row at a time."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def ms(seconds):
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.01 else f"{seconds * 1e3:.1f}"


def times(ratio):
    decimals = sum(ratio < limit for limit in (9.95, 0.995, 0.01, 0.001))
    return f"{ratio:,.{decimals}f}x"


def spread(ratios):
    """The range of some ratios."""
    return " to ".join(dict.fromkeys(times(ratio) for ratio in (min(ratios), max(ratios))))
