"""How far apart the subgroups' rates lie."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import polars as pl

from polars_metrics._core.binding import field
from polars_metrics._core.totals import ratio
from polars_metrics._inputs.columns import IntoColumn
from polars_metrics._inputs.labels import Cut, decisions
from polars_metrics._inputs.lookalikes import lookalikes
from polars_metrics._inputs.options import Label
from polars_metrics._inputs.outcomes import Outcome
from polars_metrics._inputs.rows import Rows
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics.call import Recipe
from polars_metrics._metrics.classification.labelling import Labelling, Threshold
from polars_metrics._metrics.method import Family, metric

_GROUP, _W = field("group"), field("w")
# Each rate is the share that is predicted positive among some rows. These are the weights of those rows.
_AMONG = {"selection_rate": _W, "tpr": _W * field("actual"), "fpr": _W * ~field("actual")}


def _disparity(rows: Rows, rates: Sequence[str], cut: Cut, min_n: int) -> pl.Expr:
    """The largest difference and the smallest ratio between subgroups, over the `rates`."""
    actual, predicted = decisions(rows, cut)
    rows.compared = min_n, [rate == "tpr" for rate in rates if rate != "selection_rate"]
    # In a replicate of the bootstrap, this input is null for the subgroups that were too small at the outset.
    min_n = 0 if "compared" in rows.columns else min_n
    sensitive = rows.columns["sensitive"]
    for fault in lookalikes(sensitive, rows.kept(sensitive.expr)):
        rows.refuse_with(fault, "labels that differ only in spelling")
    table = rows.whole_table("group", group=rows.identity("sensitive"), actual=actual, predicted=predicted)
    shares = {rate: ratio(_AMONG[rate].dot(field("predicted")), _AMONG[rate].sum()) for rate in rates}
    subgroups = table.per(_GROUP, shared=rows.reweighted, size=rows.sizes.size(), **shares)
    subgroups = subgroups.filter(field("size") >= min_n)
    values = [field(rate) for rate in rates]
    ratios = [ratio(value.min(), value.max()) for value in values]
    # Horizontal extremes skip nulls, which would hide an undefined rate.
    result = pl.struct(
        difference=pl.max_horizontal(value.max() - value.min() for value in values),
        ratio=pl.when(*(value.is_not_null() for value in ratios)).then(pl.min_horizontal(ratios)),
    )
    defined = pl.all_horizontal(pl.element().len() > 1, *(~value.has_nulls() for value in values))
    return subgroups.value(pl.when(defined).then(result))


_gap = partial(metric, task="fairness", reads="decision", gives="struct", distance="alone")


class Fairness(Family):
    @_gap(
        "Demographic parity",
        needs_outcome=False,
        known_as=("demographic_parity_difference", "demographic_parity_ratio"),
    )
    def demographic_parity(
        self,
        sensitive: IntoColumn,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        min_n: int = 0,
        weight: Weight | None = None,
    ) -> Recipe:
        """The demographic parity gap: how much the selection rate differs between subgroups.

        A Struct `difference, ratio`: the largest rate minus the smallest, and the smallest divided by the
        largest. Both are from 0 to 1. Equal rates give a difference of 0 and a ratio of 1. Null if the rate
        of any subgroup is undefined, or with fewer than two subgroups. If the largest rate is 0, `ratio`
        alone is null.

        References
        ----------
        Feldman M, Friedler SA, Moeller J, Scheidegger C, Venkatasubramanian S (2015). Certifying and removing
        disparate impact. Proceedings of the 21st ACM SIGKDD International Conference on Knowledge Discovery
        and Data Mining, 259-268.

        Examples
        --------
        >>> df = pl.DataFrame({"g": list("aaaabbbb"), "y": [1, 1, 0, 0] * 2, "p": [1, 1, 1, 0, 1, 0, 1, 0]})
        >>> df.select(pl.col("p").metrics.demographic_parity("g")).unnest("demographic_parity")
        shape: (1, 2)
        ┌────────────┬──────────┐
        │ difference ┆ ratio    │
        │ ---        ┆ ---      │
        │ f64        ┆ f64      │
        ╞════════════╪══════════╡
        │ 0.25       ┆ 0.666667 │
        └────────────┴──────────┘
        """
        formula = partial(_disparity, rates=["selection_rate"], min_n=min_n)
        return Labelling(None, threshold, positive).recipe(formula, sensitive=sensitive)

    @_gap("Equal opportunity", known_as=("equal_opportunity_difference", "equal_opportunity_ratio"))
    def equal_opportunity(
        self,
        y: Outcome,
        sensitive: IntoColumn,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        min_n: int = 0,
        weight: Weight | None = None,
    ) -> Recipe:
        """The equal opportunity gap: how much the true positive rate differs between subgroups.

        A Struct `difference, ratio`: the largest rate minus the smallest, and the smallest divided by the
        largest. Both are from 0 to 1. Equal rates give a difference of 0 and a ratio of 1. Null if the rate
        of any subgroup is undefined, or with fewer than two subgroups. If the largest rate is 0, `ratio`
        alone is null.

        References
        ----------
        Hardt M, Price E, Srebro N (2016). Equality of opportunity in supervised learning. Advances in Neural
        Information Processing Systems 29, 3315-3323.

        Examples
        --------
        >>> df = pl.DataFrame({"g": list("aaaabbbb"), "y": [1, 1, 0, 0] * 2, "p": [1, 1, 1, 0, 1, 0, 1, 0]})
        >>> df.select(pl.col("p").metrics.equal_opportunity("y", "g")).unnest("equal_opportunity")
        shape: (1, 2)
        ┌────────────┬───────┐
        │ difference ┆ ratio │
        │ ---        ┆ ---   │
        │ f64        ┆ f64   │
        ╞════════════╪═══════╡
        │ 0.5        ┆ 0.5   │
        └────────────┴───────┘
        """
        formula = partial(_disparity, rates=["tpr"], min_n=min_n)
        return Labelling(y, threshold, positive).recipe(formula, sensitive=sensitive)

    @_gap("Equalized odds", known_as=("equalized_odds_difference", "equalized_odds_ratio"))
    def equalized_odds(
        self,
        y: Outcome,
        sensitive: IntoColumn,
        *,
        threshold: Threshold | None = None,
        positive: Label | None = None,
        min_n: int = 0,
        weight: Weight | None = None,
    ) -> Recipe:
        """The equalized odds gap: the worse of the subgroups' gaps in true and false positive rates.

        A Struct `difference, ratio`. Each of the two rates has a difference (largest minus smallest) and a
        ratio (smallest divided by largest). The result holds the larger difference and the smaller ratio.
        Both are from 0 to 1. Equal rates give a difference of 0 and a ratio of 1. Null if the rate of any
        subgroup is undefined, or with fewer than two subgroups. If either largest rate is 0, `ratio` alone is
        null.

        References
        ----------
        Hardt M, Price E, Srebro N (2016). Equality of opportunity in supervised learning. Advances in Neural
        Information Processing Systems 29, 3315-3323.

        Examples
        --------
        >>> df = pl.DataFrame({"g": list("aaaabbbb"), "y": [1, 1, 0, 0] * 2, "p": [1, 1, 1, 0, 1, 0, 1, 0]})
        >>> df.select(pl.col("p").metrics.equalized_odds("y", "g")).unnest("equalized_odds")
        shape: (1, 2)
        ┌────────────┬───────┐
        │ difference ┆ ratio │
        │ ---        ┆ ---   │
        │ f64        ┆ f64   │
        ╞════════════╪═══════╡
        │ 0.5        ┆ 0.5   │
        └────────────┴───────┘
        """
        formula = partial(_disparity, rates=["tpr", "fpr"], min_n=min_n)
        return Labelling(y, threshold, positive).recipe(formula, sensitive=sensitive)
