"""The population stability index."""

import numpy as np


def psi(x, *, w, reference, bins=10, eps=1e-4):
    if not len(x):
        return None
    known = reference.drop_nulls().to_numpy()
    if reference.dtype.is_numeric():
        # Rounding undoes NumPy's error in a position that is a whole number.
        edges = np.quantile(known, np.arange(1, bins) / bins).round(12).tolist()
        alone = [edge for edge in edges if edges.count(edge) > 1 or edge in (known.min(), known.max())]
        ours, theirs = (
            [(sum(value > edge for edge in edges), any(value == edge for edge in alone)) for value in each]
            for each in (x, known)
        )
    else:
        ours, theirs = [value if value in known else None for value in x], list(known)
    index = 0
    for slot in {*ours, *theirs}:
        a = max(w[[each == slot for each in ours]].sum() / w.sum(), eps)
        r = max(theirs.count(slot) / len(theirs), eps)
        index += (a - r) * np.log(a / r)
    return index
