"""How far a column has moved from a reference."""

from __future__ import annotations

from functools import partial
from math import inf

import polars as pl

from polars_metrics._inputs import options
from polars_metrics._inputs.weights import Weight
from polars_metrics._metrics import drift
from polars_metrics._namespace.base import Base, metric


class DriftMetrics(Base):
    @metric(
        "PSI",
        "drift",
        "any",
        bounds=(0, inf),
        best=0,
        streams=True,
        needs_outcome=False,
        known_as=("population_stability_index",),
    )
    def psi(
        self, reference: pl.Series, *, bins: int = 10, eps: float = 1e-4, weight: Weight | None = None
    ) -> pl.Expr:
        """The population stability index of any column against a reference.

        `sum((a - r) * ln(a / r))` over the shares `a` of the group and `r` of the reference in each bin, both
        floored at `eps`. From 0 up; null for an empty group. Nulls are left out on both sides.

        Numbers are cut at the reference's distinct quantiles `j / bins`, with linear interpolation, into bins
        that are closed on the right. The first and the last bin are unbounded. A quantile that is repeated,
        or is the reference's least or greatest value, gets a bin of its own, so a move away from a cap or
        from zero is seen. Any other dtype, dates and Booleans included, has a bin for each of the reference's
        distinct values, at most 1,000,000, and one for all other values. With up to 128 bins the query can
        stream. With more, it holds a group's rows in memory.

        The call is refused if over a tenth of the reference lies in bins with a share below `eps`, because
        the floor would hide their drift. Lower `eps`, or merge rare values.

        **Cast numeric codes to text** on both sides. As numbers, two rare codes can share a bin, and a
        shift between them is then not seen.

        Parameters
        ----------
        reference
            The values to compare this column with, such as those of the training set.
        bins
            The number of quantile bins into which a numeric reference is cut.
        eps
            The least share that a bin is given, so that an empty one has a logarithm.
        weight
            Sampling weights, finite and not negative. Rows of weight 0 are left out, as are rows with a null
            in any input. For frequency weights (counts of identical rows), give `pm.frequency`.

        References
        ----------
        Yurdakul B, Naranjo J (2020). Statistical properties of the population stability index. Journal of
        Risk Model Validation 14(4), 89-100.

        Examples
        --------
        >>> training = pl.Series([1, 2, 3, 4, 5, 6, 7, 8])
        >>> df = pl.DataFrame({"x": [2, 5, 7, 9]})
        >>> round(df.select(pl.col("x").metrics.psi(training, bins=2)).item(), 4)
        0.2747
        """
        eps = options.number("eps", eps, 0, 0.5, "(]")
        binned = drift.binned(reference, options.bins(bins), eps)
        return self._build("psi", partial(drift.psi, reference=binned, eps=float(eps)), weight)
