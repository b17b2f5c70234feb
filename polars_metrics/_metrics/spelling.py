"""Find the method that an unknown name stands for, such as scikit-learn's name or a misspelling."""

from __future__ import annotations

import difflib
import re

from polars_metrics._core.declarations import DECLARATIONS

# Other tools wrap a metric's name in these, as in `neg_brier_score_loss` or `f1_macro`.
_DECORATED = re.compile(r"(?:neg_)?(.*?)(?:_score(?:_loss)?)?(?:_(macro|micro|weighted))?", re.DOTALL)


def suggestion(name: object) -> str:
    """A sentence to follow an error about an unknown metric, with a leading space; empty if none fits."""
    if not isinstance(name, str):
        return ""
    names = {other: each for each in DECLARATIONS.values() for other in (each.name, *each.known_as)}
    plain = re.sub(r"[\s-]+", "_", name.lower())
    match = _DECORATED.fullmatch(plain)
    assert match is not None
    if method := names.get(plain) or names.get(match[1]):
        average = f", with average={match[2]!r}" if match[2] and "average" in method.arguments else ""
        return "" if method.name == name else f" Its name here is {method.name!r}{average}."
    close = difflib.get_close_matches(match[1], names, n=1, cutoff=0.75)
    return f" Did you mean {names[close[0]].name!r}?" if close else ""
