"""The prose of a validation. It states what the tables hold, and passes no judgement on a model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from polars_metrics import __version__
from polars_metrics._inputs.columns import AT_HORIZON, OWN_TIME
from polars_metrics._inputs.outcomes import EventBy, endpoint_of
from polars_metrics._inputs.uncensored import censoring_columns
from polars_metrics._pages.study import Study
from polars_metrics._results.design import name_of, percent
from polars_metrics._results.group_labels import OVERALL, has_null
from polars_metrics._results.notation import TABLE
from polars_metrics.plot._text import horizon, in_text, listed

Tables = Mapping[str, pl.DataFrame]

_MOST_MODELS, _MOST_SUBGROUPS = 4, 6
_ROLES = {
    "pred": "prediction",
    "y": "outcome",
    "time": "time of follow-up",
    "frequency": "count",
    "by": "group",
    "subgroups": "subgroup",
    OWN_TIME: "chance of being uncensored",
    AT_HORIZON: "chance of being uncensored",
}


def in_words(missing: pl.DataFrame) -> pl.DataFrame:
    return missing.with_columns(pl.col("role").replace(_ROLES)).rename(str.capitalize)


def summary(study: Study, tables: Tables, metric: str) -> Iterator[str]:
    """The opening paragraphs."""
    rows = tables["performance"].filter(metric=metric).to_dicts()
    yield _data(study, rows[0])
    yield " ".join(_models(study, rows, in_text(metric)))
    if "subgroups" in tables:
        yield " ".join(_subgroups(study, tables["subgroups"]))


def _data(study: Study, row: Mapping[str, Any]) -> str:
    text = f"The validation uses {_rows(row['n'])}"
    if row["n_missing"]:
        cause = "a missing value" + " or a weight of 0" * ("weight" in study.weights)
        text += f", after leaving out {row['n_missing']:,} with {cause}"
    if isinstance(study.y, EventBy):
        end = endpoint_of(study.y)
        event = name_of(end.event) + ("" if end.cause is None else f" = {end.cause}")
        return f"{text}. The event ({event}) was observed in {_rows(row['events'])}{horizon(study.y, 'by')}."
    outcome = name_of(study.y)
    if study.task == "regression" or study.classes:
        return f"{text}. The outcome is {outcome}" + (
            f", with {len(study.classes)} classes." if study.classes else "."
        )
    outcome += "" if study.positive is None else f" = {study.positive}"
    return f"{text}. The outcome ({outcome}) is positive in {_rows(row['events'])}."


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _alpha(study: Study) -> float:
    return round(1 - (study.ci or 0.95), 12)


def _models(study: Study, rows: list[dict[str, Any]], metric: str) -> Iterator[str]:
    level = f"{percent(study.ci or 0.95)} CI "

    def value(row: Mapping[str, Any], name: str = "estimate", prefix: str = "") -> str:
        if row[name] is None:
            return "undefined"
        return TABLE.cell(name, row[name], row.get(f"{prefix}lower"), row.get(f"{prefix}upper"), prefix=level)

    defined = sorted((row for row in rows if row["estimate"] is not None), key=lambda row: row["estimate"])
    if len(rows) <= _MOST_MODELS or not defined:
        yield f"The {metric} is {listed([value(row) + ' for ' + row['model'] for row in rows])}."
    else:
        low, high = (f"{value(row)} for {row['model']}" for row in (defined[0], defined[-1]))
        yield f"Among the {len(rows)} models, the {metric} ranges from {low} to {high}."
    others, alpha = [row for row in rows if row["model"] != study.versus], _alpha(study)
    if study.versus is None or not others:
        yield from ["The models were not tested against each other."] * (len(rows) > 1)
        return
    differing = [row for row in others if row["delta_p_value"] is not None and row["delta_p_value"] < alpha]
    if len(rows) > _MOST_MODELS:
        names = f": {listed([row['model'] for row in differing])}" if differing else ""
        count = f"{len(differing)} of them{names}"
        yield f"At the {percent(alpha)} level, it differs from that of {study.versus} for {count}."
    for row in others if len(rows) <= _MOST_MODELS else []:
        gap = f"The difference, {row['model']} minus {study.versus}, is {value(row, 'delta', 'delta_')}"
        if row["delta_p_value"] is None:
            yield f"{gap}, and has no test."
        else:
            verdict = f"{'' if row in differing else 'not '}significant at the {percent(alpha)} level"
            yield f"{gap}, which is {verdict} ({TABLE.p_statement(row['delta_p_value'])})."
    yield from ["These tests are not adjusted for their number."] * (len(others) > 1)


def _subgroups(study: Study, report: pl.DataFrame) -> Iterator[str]:
    p, alpha = pl.col("difference_p_adjusted"), _alpha(study)
    test = f"At the {percent(alpha)} level after Holm's adjustment"
    if not report.select(p.count()).item():
        yield "No subgroup could be tested against another."
        return
    groups = report.filter(pl.col("attribute") != OVERALL).group_by("attribute", "group").agg(p.count())
    # The reference of each attribute has no test either.
    if untested := groups.filter(p == 0).height - groups["attribute"].n_unique():
        yield f"Of the subgroups, {untested:,} could not be tested."
    some_missing = report.select(has_null(pl.col("attribute"), pl.col("group")).any()).item()
    largest = "the largest non-missing group" if some_missing else "the largest group"
    keys = ["attribute", "group"]
    found = (
        report.filter(p < alpha)
        .group_by(*keys, "model", maintain_order=True)
        .agg(pl.col("metric").unique(maintain_order=True))
        .group_by(*keys, "metric", maintain_order=True)
        .agg("model")
    )
    if found.is_empty():
        yield f"{test}, no subgroup differs significantly from {largest} of its attribute."
        yield "That does not show that they are alike."
        return
    names = []
    for (attribute, group), own in found.group_by(keys, maintain_order=True):
        rows = own["metric", "model"].iter_rows()
        details = [
            f"{listed(list(map(in_text, metrics)), 12)} of {listed(models, 4)}" for metrics, models in rows
        ]
        detail = "; ".join(details) if len(details) <= _MOST_MODELS else "in several metrics and models"
        names.append(f"{attribute} = {'missing' if group is None else group} ({detail})")
    more = [f"and {len(names) - _MOST_SUBGROUPS:,} more"] * (len(names) > _MOST_SUBGROUPS)
    listing = "; ".join(names[:_MOST_SUBGROUPS] + more)
    yield f"{test}, these subgroups differ from {largest} of their attribute: {listing}."


def left_out(study: Study) -> str:
    """Why a classification has no metrics or charts of some kind."""
    models = listed([model for model, kind in study.kinds.items() if kind == study.kind], 4)
    if study.classes is not None:
        reasons = {
            "label": f"The AUC and the log loss need scores, and the predictions of {models} are labels. ",
            "score": f"The log loss needs probabilities, which the scores of {models} are not. ",
        }
        return (
            reasons.get(study.kind, "")
            + "ROC, calibration and decision curves are drawn for two classes only."
        )
    if study.kind == "label":
        concordance = ", concordance" * isinstance(study.y, EventBy)
        return (
            f"The AUC{concordance}, calibration and net benefit need scores or probabilities, and the "
            f"predictions of {models} are labels."
        )
    if study.kind == "probability":
        return ""
    uncut = " Sensitivity, specificity and the like need a threshold, and none was given." * (
        study.cut is None
    )
    return f"Calibration and net benefit need probabilities, which the scores of {models} are not.{uncut}"


def methods(study: Study, tables: Tables) -> str:
    return " ".join(_methods(study, tables))


def _methods(study: Study, tables: Tables) -> Iterator[str]:
    weights = study.weights
    yield "Rows with a missing outcome or prediction were left out, and nothing was imputed."
    yield from ["All models were evaluated on the same rows."] * (len(study.models) > 1)
    if study.cut is not None:
        yield f"A row was predicted positive if its score was at least {study.cut:.12g}."
    elif study.classes is None and study.kind == "label" and "probability" in study.kinds.values():
        yield "A probability of at least 0.5 was read as a positive label."
    if "weight" in weights:
        yield f"Estimates are weighted by {name_of(weights['weight'])}, as sampling weights."
    if "frequency" in weights:
        yield f"Each row of the data stands for as many rows as its {name_of(weights['frequency'])} says."
    if isinstance(study.y, EventBy):
        yield from _censoring(study.y, "concordance" in tables)
    sampled = "treat the rows as independent"
    if study.cluster is not None:
        sampled = f"allow for clustering by {name_of(study.cluster)}"
    level = (
        ""
        if study.ci is None
        else f"{percent(study.ci)} confidence intervals, which are pointwise on curves, and "
    )
    yield f"The {level}two-sided tests {sampled}, and take the models as fixed."
    yield "They are analytic, with corrections for small samples."
    if study.versus is not None:
        yield f"Models were compared with {study.versus} by paired tests."
    if study.kind == "probability" and study.classes is None:
        yield (
            "The calibration slope and intercept are from logistic regressions on the log odds of the risk, "
            "and the calibration curve is a lowess smoother."
        )
    if "subgroups" in tables:
        yield (
            "Each subgroup was compared with the largest group of its attribute, with Holm's adjustment over "
            "all the subgroups and metrics of a model. A missing value is a subgroup of its own, but never "
            "the reference."
        )
    yield f"Computed with polars_metrics {__version__} and Polars {pl.__version__}."


def _censoring(y: EventBy, has_concordance: bool) -> Iterator[str]:
    end = endpoint_of(y)
    source = "a Kaplan-Meier estimate, which assumes that censoring does not depend on the risk"
    if chances := censoring_columns(end.censoring):
        source = f"the given chances {listed(list(map(name_of, chances.values())))}"
    elif end.censoring is not None:
        source += ", fitted to a training set"
    yield f"Censored outcomes were handled by inverse probability of censoring weights, from {source}."
    yield from ["The concordance does not use those chances."] * (bool(chances) and has_concordance)
    yield from ["A row with a competing event counts as one without the event."] * (end.cause is not None)
