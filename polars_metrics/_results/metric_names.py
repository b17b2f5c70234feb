"""What the `metric` label of a table's row stands for."""

from __future__ import annotations

import re

from polars_metrics._core.declarations import DECLARATIONS, Declaration

_WITH_OPTIONS = re.compile(r"(\w+)\((\w+=.*)\)", re.DOTALL)
_WITH_CAUSE = re.compile(r"(^|, )cause=\d")
_AVERAGED = re.compile(r"(\w+)_(macro|micro|weighted)")


def declaration_of(label: str) -> Declaration | None:
    """The method behind a label such as `auc`, `fbeta(beta=2)` or `f1_macro`; None for a user's own."""
    return _parse(label)[0]


def title_of(label: str) -> str:
    """A label as a paper would print it. A user's own stays as it is."""
    declaration, detail = _parse(label)
    if declaration is not None:
        if declaration.reads == "risk" and _WITH_CAUSE.search(detail):
            detail = f"Wolbers', {detail}"
        return f"{declaration.title} ({detail})" if detail else declaration.title
    # The bootstrap names a row after each field of a Struct.
    for name, declaration in DECLARATIONS.items():
        if declaration.gives == "struct" and label.startswith(f"{name}_"):
            return f"{declaration.title} ({label.removeprefix(f'{name}_')})"
    return label


def _parse(label: str) -> tuple[Declaration | None, str]:
    """The method that a label names, and the text of its options.

    If the method does not take the label's first option, the label is the user's own.
    """
    if match := _WITH_OPTIONS.fullmatch(label):
        option = match[2].partition("=")[0]
    elif match := _AVERAGED.fullmatch(label):
        option = "average"
    else:
        return DECLARATIONS.get(label), ""
    declaration = DECLARATIONS.get(match[1])
    return (declaration, match[2]) if declaration and option in declaration.arguments else (None, "")
