"""Every metric and variant, for the checks that all of them must pass. The lines are in `cases/`."""

import importlib
import math
import pkgutil

import cases
from cases import COUNTS as COUNTS
from cases import Case as Case
from cases import case as case
from polars.testing import assert_frame_equal


def assert_same_numbers(actual, expected, **options):
    """Two results are equal, but for the words that say how each was made."""
    assert_frame_equal(*(each.drop("design", strict=False) for each in (actual, expected)), **options)


def agree(actual, expected, tolerance=1e-9):
    """Compare nested results. Null equals only null, and NaN nothing."""
    if actual is None or expected is None:
        return actual is expected
    if isinstance(expected, str):
        return actual == expected
    if isinstance(expected, dict):
        return list(actual) == list(expected) and agree([*actual.values()], [*expected.values()], tolerance)
    if isinstance(expected, list):
        pairs = zip(actual, expected, strict=False)
        return len(actual) == len(expected) and all(agree(a, b, tolerance) for a, b in pairs)
    return math.isclose(actual, expected, rel_tol=tolerance, abs_tol=tolerance)


# The first line of each method is its plainest use.
CASES = []
for family in pkgutil.iter_modules(cases.__path__):
    module = importlib.import_module(f"cases.{family.name}")
    CASES += module.CASES
    cases.FIELDS |= getattr(module, "FIELDS", {})
PLAIN = list({each.method: each for each in reversed(CASES)}.values())[::-1]
WEIGHTED = [each for each in CASES if each.takes_weight]
