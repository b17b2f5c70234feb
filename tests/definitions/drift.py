"""The population stability index."""

import numpy as np


def cuts(known, bins):
    """The upper ends of the bins, and the values that have a bin of their own."""
    if len(set(known)) <= bins:
        return list(set(known)), list(set(known))
    # Rounding undoes NumPy's error in a position that is a whole number.
    edges = np.quantile(known, np.arange(1, bins) / bins).round(12).tolist()
    alone = [edge for edge in edges if edges.count(edge) > 1 or edge in (min(known), max(known))]
    others = [value for value in known if value not in alone]
    if len(others) >= len(known) / 2:
        return edges, alone
    edges, more = cuts(others, bins)
    return edges + alone, alone + more


def psi(x, *, w, reference, bins=10, eps=1e-4):
    if not len(x):
        return None
    known = reference.drop_nulls().to_list()
    edges, alone = cuts(known, bins) if reference.dtype.is_numeric() else (None, None)

    def bin_of(value):
        if value is None or edges is None:
            return value if value is None or value in known else ()
        return sum(value > edge for edge in edges), any(value == edge for edge in alone)

    ours, theirs, index = list(map(bin_of, x)), list(map(bin_of, reference)), 0
    for slot in {*ours, *theirs}:
        a = max(w[[each == slot for each in ours]].sum() / w.sum(), eps)
        r = max(theirs.count(slot) / len(theirs), eps)
        index += (a - r) * np.log(a / r)
    return index
