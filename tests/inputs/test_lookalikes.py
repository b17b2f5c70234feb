"""The warning about labels that are probably one group spelt in two ways."""

import polars as pl
import pytest

from polars_metrics._inputs.lookalikes import warn_of_lookalikes


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize(
    ("labels", "quoted"),
    [
        (["North", "NORTH "], "'NORTH ' and 'North'"),
        (["Straße", "STRASSE"], "'STRASSE' and 'Straße'"),
        (["Cafe\u0301", "Caf\u00e9"], r"'Cafe\u0301' and 'Caf\xe9'"),
        (["a", "a\u00a0"], r"'a' and 'a\xa0'"),
        ([*"abcde", *"ABCDE"], "'A' and 'a'; 'B' and 'b'; 'C' and 'c'; and 2 more"),
    ],
)
def test_the_spellings_are_quoted(labels, quoted, dtype):
    with pytest.warns(UserWarning) as caught:
        warn_of_lookalikes([pl.Series("^region$", [*labels, "south", None] * 2, dtype)])
    (warning,) = caught
    assert "'^region$'" in str(warning.message) and f": {quoted}. " in str(warning.message)
    assert warning.filename == __file__


def test_other_labels_pass(recwarn):
    distinct = pl.Series(["New York", "NewYork", "Café", "Cafe", "", None])
    unused = pl.Series(["a"], dtype=pl.Enum(["a", "A"]))
    warn_of_lookalikes([distinct, distinct.clear(), unused, pl.Series([1, 2]), pl.Series([["a"], ["A"]])])
    assert not recwarn
