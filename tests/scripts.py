"""Run an example as a user would, in a process of its own, and read what it prints."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
# It must not import the package, or it would hide an example's missing import.
_RUNNER = """
import os, pickle, runpy, sys
import polars as pl

tables = []
def record(shown):
    print(shown)
    if isinstance(shown, pl.DataFrame):
        tables.append(shown.to_dicts())

sys.path[0] = os.path.dirname(sys.argv[1])
runpy.run_path(sys.argv.pop(), {"print": record}, run_name="__main__")
with open("tables.pickle", "wb") as file:
    pickle.dump(tables, file)
"""


@pytest.fixture
def run(tmp_path):
    """Give the tables that a script prints, each as a list of rows, and the names of its charts."""

    def run(name):
        command = [sys.executable, "-W", "error", "-X", "utf8", "-c", _RUNNER, EXAMPLES / name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        assert not re.search(r"[ |](\N{HORIZONTAL ELLIPSIS}|\.\.\.) ", done.stdout), "A table was cut short."
        assert done.stdout.isascii() or name != "quickstart.py"
        tables = pickle.loads((tmp_path / "tables.pickle").read_bytes())
        tables = [[{key: _value(cell) for key, cell in row.items()} for row in table] for table in tables]
        return tables, {path.stem for path in tmp_path.glob("*.svg") if path.read_bytes().startswith(b"<svg")}

    return run


def _value(cell):
    """A formatted report holds its numbers as text."""
    return float(cell) if isinstance(cell, str) and re.fullmatch(r"-?[\d.]+", cell) else cell


def numbers(cell):
    return [float(number) for number in re.findall(r"-?\d+\.\d+", str(cell))]


def find(table, **wanted):
    (row,) = (row for row in table if wanted.items() <= row.items())
    return row
