"""From a table's `metric` label to its declaration and title."""

import pytest

from polars_metrics._results.metric_names import declaration_of, title_of


@pytest.mark.parametrize(
    ("label", "method", "title"),
    [
        ("auc", "auc", "AUC"),
        ("brier_at", "brier_at", "Brier score"),
        ("fbeta(beta=2)", "fbeta", "F-beta (beta=2)"),
        ("f1(positive='a (b)\n', threshold=0.2)", "f1", "F1 (positive='a (b)\n', threshold=0.2)"),
        ("c_index(tau=5, cause=2)", "c_index", "Harrell's C (Wolbers', tau=5, cause=2)"),
        ("auc_at(cause=2)", "auc_at", "AUC (cause=2)"),
        ("f1_macro", "f1", "F1 (macro)"),
        ("f1_weighted", "f1", "F1 (weighted)"),
        ("demographic_parity_ratio", None, "Demographic parity (ratio)"),
    ],
)
def test_our_labels(label, method, title):
    assert getattr(declaration_of(label), "name", None) == method
    assert title_of(label) == title


@pytest.mark.parametrize(
    "label", ["", "AUC", "my_auc", "auc_gain", "mae_weighted", "mae(log)", "mae(unit=kg)", "f(x=1)", "^a.*$"]
)
def test_a_users_own_label_stays_as_it_is(label):
    assert declaration_of(label) is None
    assert title_of(label) == label
