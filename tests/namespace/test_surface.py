"""Pin the public names, signatures and result schemas. Run this file to record additions."""

import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import polars as pl
import pytest
from checklist import CASES
from samples import TRAINING

import polars_metrics as pm

RECORD = Path(__file__).with_name("public_surface.txt")
RELEASED = Path(__file__).with_name("released_signatures.txt")
PINNED = set(RECORD.read_text().splitlines())


def public(namespace):
    return sorted(name for name in dir(namespace) if not name.startswith("_"))


def arguments(name, function):
    """One line for each argument, so that a new keyword is an addition and not a change."""
    yield name
    for index, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else f"position {index}"
        yield f"{name}({parameter.replace(annotation=parameter.empty)}) by {place}"
        required = f"{name}({parameter.name}) by {place}"
        if parameter.default is not parameter.empty and (place != "keyword" or required in PINNED):
            # An argument that has become optional still takes every call that gives it.
            yield required


def tables():
    frame = pl.DataFrame({"fold": [1, 2], "g": ["a", "b"], "y": [0, 1], "p": [0.2, 0.7], "t": [1, 2]})
    for ci in (None, 0.95):
        shared = {"by": "fold", "subgroups": "g", "ci": ci}
        report = pm.regression_report(frame, "p", "y", **shared)
        yield f"regression_report(ci={ci})", report
        yield (
            f"classification_report(ci={ci})",
            pm.classification_report(frame, "p", "y", metrics="f1", **shared),
        )
        yield f"survival_report(ci={ci})", pm.survival_report(frame, "t", "y", survival={1: "p"}, **shared)
        yield f"fairness_table(ci={ci})", pm.fairness_table(frame, "p", "y", sensitive="g", by="fold", ci=ci)
        yield f"disparities(ci={ci})", pm.disparities(report)
    yield "summarize", pm.summarize(report, across="fold")
    yield "bootstrap", pm.bootstrap(frame, lambda w: pm.col("p").metrics.f1("y", weight=w), by="fold")


def signatures():
    for module in (pm, pm.plot, pm.spark):
        for name in module.__all__:
            yield from arguments(f"{module.__name__}.{name}", getattr(module, name))
    for name in public(pm.Metrics):
        yield from arguments(f"Metrics.{name}", getattr(pm.Metrics, name))


def surface():
    yield from signatures()
    for case in CASES:
        for weight in [None, "w"][: 1 + case.takes_weight]:
            ((name, dtype),) = TRAINING.lazy().select(case.expr(weight)).collect_schema().items()
            yield f"{case}{' weighted' if weight else ''} -> {name}: {dtype}"
    for name, table in tables():
        yield f"{name} -> {dict(table.schema)}"


def test_the_surface_is_as_recorded():
    recorded, current = set(RECORD.read_text().splitlines()), set(surface())
    assert not recorded - current, "This breaks programs written against a release."
    assert not current - recorded, (
        "Record the additions with `PYTHONPATH=tests python tests/namespace/test_surface.py`."
    )


def test_a_released_signature_gains_only_keywords_with_defaults():
    released = set(RELEASED.read_text().splitlines())
    current = set(signatures())
    assert released <= current
    gained = [line for line in current - released if line.partition("(")[0] in released]
    gained = [line for line in gained if re.sub(r"=.*\)", ")", line) not in released]
    assert gained
    assert [line for line in gained if not re.fullmatch(r"[\w.]+\(\w+=.+\) by keyword", line)] == []


def test_the_changelog_has_this_version():
    assert f"## {pm.__version__}\n" in (Path(__file__).parents[2] / "CHANGELOG.md").read_text()


def test_everything_else_is_private():
    assert set(public(pm)) - {"plot", "spark"} == set(pm.__all__)
    assert public(pm.metric("auc")) == public(pm.event_by("time", "event", at=1)) == []
    assert [m.name for m in pkgutil.iter_modules(pm.__path__) if m.name[0] != "_"] == ["plot", "spark"]
    assert all(m.name[0] == "_" for m in pkgutil.iter_modules([*pm.plot.__path__, *pm.spark.__path__]))


@pytest.mark.parametrize("name", public(pm.Metrics))
def test_every_method_documents_its_arguments_and_has_an_example(name):
    method = getattr(pm.Metrics, name)
    assert f".metrics.{name}(" in method.__doc__
    assert all(
        f"\n{argument}\n" in inspect.getdoc(method)
        for argument in list(inspect.signature(method).parameters)[1:]
    )


def test_the_docs_of_the_arguments_in_the_source_are_current():
    tool = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "parameters.py"))
    sources = {path.name: path.read_text("utf-8") for path in tool["SOURCES"]}
    stale = [name for name, source in sources.items() if tool["documented"](source) != source]
    assert stale == [], "Run `python docs/parameters.py`."


if __name__ == "__main__":
    known = RECORD.read_text().splitlines() if RECORD.exists() else []
    RECORD.write_text("".join(f"{line}\n" for line in sorted({*known, *surface()})))
