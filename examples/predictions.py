"""Out-of-fold predictions on real data, for the examples. Nothing is downloaded.

Each function gives one row for each person, with the outcome, the `fold`, and a column
for each model.

The data sets ship with scikit-learn and lifelines:

- Wisconsin diagnostic breast cancer: W. H. Wolberg, W. N. Street and O. L. Mangasarian
  (1995).
- Diabetes progression: B. Efron, T. Hastie, I. Johnstone and R. Tibshirani, "Least
  Angle Regression" (2004).
- GBSG2: M. Schumacher and others for the German Breast Cancer Study Group (1994).
- Arrests after release: P. H. Rossi, R. A. Berk and K. J. Lenihan, "Money, Work, and
  Crime" (1980).
"""

import numpy as np
import polars as pl
from lifelines import CoxPHFitter
from lifelines.datasets import load_gbsg2, load_rossi
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    KFold,
    PredefinedSplit,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FOLDS = 5
YEARS = (1, 2, 3, 4, 5)
QUARTERS = [quarter / 4 for quarter in range(2, 21)]


def tumours(seed: int = 0) -> pl.DataFrame:
    """Whether a breast mass is `malignant`, as predicted by `logistic` and `forest`."""
    features, benign = load_breast_cancer(return_X_y=True)
    malignant = benign == 0
    return pl.DataFrame(
        {"malignant": malignant, **_classify(features, malignant, seed)}
    )


def repeated_tumours(repeats: int) -> pl.DataFrame:
    """The same, with new folds and refitted models in each `repeat`."""
    return pl.concat(
        tumours(seed).with_columns(repeat=seed + 1) for seed in range(repeats)
    )


def arrests() -> pl.DataFrame:
    """Whether a man is `arrested` within a year, predicted by `logistic` and `forest`.

    Everyone was followed for the whole year. The models see his age, his earlier
    `convictions`, whether he had `worked` full time, is `married`, is on `parole` and
    got financial aid. They do not see his race.
    """
    men = load_rossi()
    arrested = men["arrest"].to_numpy() == 1
    features = men[["fin", "age", "wexp", "mar", "paro", "prio"]].to_numpy(dtype=float)
    return pl.DataFrame(
        {
            "race": np.where(men["race"] == 1, "black", "other"),
            "age": np.select(
                [men["age"] <= 21, men["age"] <= 27], ["17-21", "22-27"], "28-44"
            ),
            "convictions": men["prio"].to_numpy(),
            "worked": men["wexp"].to_numpy() == 1,
            "married": men["mar"].to_numpy() == 1,
            "parole": men["paro"].to_numpy() == 1,
            "arrested": arrested,
            **_classify(features, arrested),
        }
    )


def diabetes() -> pl.DataFrame:
    """The `progression` of diabetes in a year, predicted by `linear` and `forest`."""
    features, progression = load_diabetes(return_X_y=True)
    fold = _folds(KFold, progression)
    models = {
        "linear": LinearRegression(),
        "forest": RandomForestRegressor(
            n_estimators=40, min_samples_leaf=5, max_features=0.5, random_state=0
        ),
    }
    predicted = {
        name: cross_val_predict(model, features, progression, cv=PredefinedSplit(fold))
        for name, model in models.items()
    }
    return pl.DataFrame({"progression": progression, "fold": fold, **predicted})


def recurrences() -> pl.DataFrame:
    """The `years` until breast cancer `recurred`, the patient died or follow-up ended.

    Two Cox models predict it: `full` from seven factors, and `nodes` from the number of
    positive lymph nodes alone. Those columns are risks by five years, and `full_1` to
    `nodes_5` the risks by each of `YEARS`.
    """
    data, fold = _gbsg2()
    columns = {
        "years": data["years"].to_numpy(),
        "recurred": data["recurred"].to_numpy() == 1,
        "fold": fold,
    }
    models = {"full": data, "nodes": data[["nodes", "years", "recurred"]]}
    for name, known in models.items():
        risks = np.empty((len(data), len(YEARS)))
        for train, test in PredefinedSplit(fold).split():
            model = CoxPHFitter().fit(known.iloc[train], "years", "recurred")
            survival = model.predict_survival_function(known.iloc[test], times=YEARS)
            risks[test] = 1 - survival.to_numpy().T
        columns[name] = risks[:, -1]
        columns |= {
            f"{name}_{year}": risk for year, risk in zip(YEARS, risks.T, strict=True)
        }
    return pl.DataFrame(columns)


def recurrence_curves() -> pl.DataFrame:
    """The same women's chances of no recurrence at each of `QUARTERS`, as arrays.

    `cox` is the full Cox model, and `forest` a random survival forest on the same seven
    factors.
    """
    # Imported here because it is slow to import, and only one example needs it.
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.util import Surv

    data, fold = _gbsg2()
    features = data.drop(columns=["years", "recurred"])
    outcome = Surv.from_dataframe("recurred", "years", data)
    cox, forest = np.empty((2, len(data), len(QUARTERS)))
    for train, test in PredefinedSplit(fold).split():
        model = CoxPHFitter().fit(data.iloc[train], "years", "recurred")
        survival = model.predict_survival_function(features.iloc[test], times=QUARTERS)
        cox[test] = survival.to_numpy().T
        model = RandomSurvivalForest(40, min_samples_leaf=15, random_state=0)
        model.fit(features.iloc[train], outcome[train])
        forest[test] = [
            curve(QUARTERS)
            for curve in model.predict_survival_function(features.iloc[test])
        ]
    return pl.DataFrame(
        {
            "years": outcome["years"],
            "recurred": outcome["recurred"],
            "cox": cox,
            "forest": forest,
        }
    )


def _gbsg2():
    """The factors and outcome as a pandas frame for lifelines, and each row's fold."""
    women = load_gbsg2()
    data = women[["age", "tsize"]].assign(
        hormones=women["horTh"] == "yes",
        postmenopausal=women["menostat"] == "Post",
        low_grade=women["tgrade"] == "I",
        nodes=np.log(women["pnodes"]),
        progesterone=np.log1p(women["progrec"]),
        years=women["time"] / 365.25,
        recurred=women["cens"],
    )
    return data.astype(float), _folds(StratifiedKFold, data["recurred"])


def _classify(
    features: np.ndarray, labels: np.ndarray, seed: int = 0
) -> dict[str, np.ndarray]:
    fold = _folds(StratifiedKFold, labels, seed)
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
        "forest": RandomForestClassifier(
            n_estimators=40, min_samples_leaf=5, random_state=0
        ),
    }
    columns = {"fold": fold}
    for name, model in models.items():
        both = cross_val_predict(
            model, features, labels, cv=PredefinedSplit(fold), method="predict_proba"
        )
        columns[name] = both[:, 1]
    return columns


def _folds(
    splitter: type[KFold | StratifiedKFold], outcome: np.ndarray, seed: int = 0
) -> np.ndarray:
    """The fold, from 1, in which each row is held out."""
    fold = np.empty(len(outcome), dtype=int)
    for number, (_, test) in enumerate(
        splitter(FOLDS, shuffle=True, random_state=seed).split(outcome, outcome), 1
    ):
        fold[test] = number
    return fold
