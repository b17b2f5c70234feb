"""Patients and their predicted risks. `predictions` credits the real data."""

import numpy as np
import polars as pl
from lifelines.datasets import load_gbsg2
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import predictions

HORIZON = 5


def progressions() -> pl.DataFrame:
    """Whether diabetes `progressed` beyond a score of 200 in a year, an arbitrary cut.

    `logistic` and `bayes` (naive Bayes) are out-of-fold probabilities from the same ten
    measurements.
    """
    features, score = load_diabetes(return_X_y=True)
    progressed = score > 200
    models = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
        "bayes": GaussianNB(),
    }
    risks = {
        name: cross_val_predict(model, features, progressed, method="predict_proba")[
            :, 1
        ]
        for name, model in models.items()
    }
    return pl.DataFrame({"progressed": progressed, **risks})


def recurrences() -> pl.DataFrame:
    """`predictions.recurrences`, with `menopause` and hormonal `therapy`."""
    women = load_gbsg2()
    return predictions.recurrences().with_columns(
        menopause=pl.Series(women["menostat"].tolist()).str.to_lowercase(),
        therapy=pl.Series(women["horTh"].tolist()),
    )


def simulated_elderly(size: int = 2000, seed: int = 0) -> pl.DataFrame:
    """Simulated `years` to a `status`: 1 is a recurrence, 2 a death, 0 censoring.

    Both models know the hazard of recurrence, up to the same error, and give a risk by
    `HORIZON`. `competing` allows for the deaths. `naive` takes them for censorings, as
    a single Cox model would.
    """
    rng = np.random.default_rng(seed)
    age, severity = rng.uniform(65, 90, size), rng.normal(size=size)
    recurrence, death = 0.06 * np.exp(0.8 * severity), 0.08 * np.exp(0.11 * (age - 75))
    ends = [
        rng.uniform(2, 12, size),
        rng.exponential(1 / recurrence),
        rng.exponential(1 / death),
    ]
    known = recurrence * rng.lognormal(0, 0.15, size)
    return pl.DataFrame(
        {
            "age": np.where(age < 78, "65-77", "78-89"),
            "years": np.min(ends, axis=0),
            "status": np.argmin(ends, axis=0),
            "competing": known
            / (known + death)
            * -np.expm1(-HORIZON * (known + death)),
            "naive": -np.expm1(-HORIZON * known),
        }
    )
