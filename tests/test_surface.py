"""The public names and signatures. `python tests/test_surface.py` writes their snapshot again."""

import inspect
import pkgutil
from pathlib import Path

import pytest

import polars_metrics as pm

SNAPSHOT = Path(__file__).with_name("signatures.txt")


def public(namespace):
    return sorted(name for name in dir(namespace) if not name.startswith("_"))


def signatures():
    owners = {"pm": pm, "plot": pm.plot, "spark": pm.spark, "Metrics": pm.Metrics}
    for prefix, owner in owners.items():
        for name in getattr(owner, "__all__", public(owner)):
            parameters = inspect.signature(getattr(owner, name)).parameters.values()
            bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
            yield f"{prefix}.{name}{bare}\n"


def test_the_signatures_are_those_of_the_snapshot():
    assert sorted(signatures()) == SNAPSHOT.read_text().splitlines(keepends=True)


def test_the_changelog_has_this_version():
    assert f"## {pm.__version__}\n" in (Path(__file__).parents[1] / "CHANGELOG.md").read_text()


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


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(sorted(signatures())))
