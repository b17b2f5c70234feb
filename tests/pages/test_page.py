"""`write_html`: what the page says, that users' text stays text, and how a browser shows it."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import date
from html.parser import HTMLParser

import altair as alt
import numpy as np
import polars as pl
import pytest
from PIL import Image

import polars_metrics as pm

MARKUP = "</script><i>x</i>"
MODELS = ["new", "old"]
RNG = np.random.default_rng(0)
PATIENTS = pl.DataFrame({"new": RNG.random(300), "old": RNG.random(300), "u": RNG.random(300)}).with_columns(
    y=pl.col("u") < pl.col("new"), site=pl.int_range(300) % 3, sex=pl.Series(RNG.choice(["F", "M"], 300))
)
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


class Page(HTMLParser):
    """The tags of a page, and each piece of text with the tag that it follows."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if data.strip():
            self.pieces.append((self.tags[-1][0], data.strip()))

    def texts(self, *tags):
        return [text for tag, text in self.pieces if tag in tags]


@pytest.fixture
def write(tmp_path):
    def write(*parts, **options):
        pm.write_html(tmp_path / "page.html", *parts, **options)
        return Page((tmp_path / "page.html").read_text("utf-8"))

    return write


def report(frame=PATIENTS, **options):
    return pm.classification_report(frame, MODELS, "y", **{"metrics": ["auc", "brier"], "ci": 0.95} | options)


def test_headings_and_paragraphs(write):
    page = write("# One\nFirst\n\nSecond", "## Two", "Not # a *heading*", title="Tïtle")
    assert [piece for piece in page.pieces if piece[0] != "style"] == [
        *(("title", "Tïtle"), ("h1", "Tïtle"), ("h2", "One"), ("p", "First"), ("p", "Second")),
        *(("h3", "Two"), ("p", "Not # a *heading*")),
    ]
    assert write("# One").texts("title", "h1") == ["page", "One"]
    assert write("#1 cause", "##", "#\nx").texts("p") == ["#1 cause", "##", "#\nx"]


def test_captions(write):
    own = alt.Chart(PATIENTS.head(2), description="Its own").mark_point()
    page = write(("<i>A", PATIENTS.head(1).to_pandas()), ("B", report()), ("C", own), own)
    assert page.texts("b")[::2] == ["Table 1", "Table 2", "Figure 1", "Figure 2"]
    assert [text.split(" (")[0] for text in page.texts("b")[1::2]] == ["<i>A", "B", "C", "Its own"]


def test_control_characters_are_spelt_out(write):
    label, spelt = "Old\x0bTown\x1b\uffff", "Old<U+000B>Town<U+001B><U+FFFF>"
    own = alt.Chart(pl.DataFrame({label: [label]}), title=label).mark_point().encode(x=f"{label}:N")
    page = write(*parts_labelled(label))
    for tag in ("h1", "p", "td", "text"):
        assert any(spelt in text for text in page.texts(tag)), tag
    assert write(own).texts("text")[1:] == [spelt] * 2


def test_a_report_has_the_cells_of_format_report_under_its_subgroups(write):
    table = report(subgroups="sex")
    page, wide = write(table.lazy()), pm.format_report(table, digits="auto")
    assert page.texts("td") == [text for row in wide["metric", *MODELS].rows() for text in row]
    n, events = table.filter(group="F")["n", "events"].row(0)
    assert page.texts("th")[:3] == ["Metric", *MODELS]
    assert page.texts("th")[4] == f"sex: F (n = {n}, events = {events})"


def test_the_overall_rows_come_first(write):
    page = write(report(PATIENTS.rename({"sex": "gender"}), subgroups="gender", metrics="auc"))
    assert page.texts("td")[::5] == ["overall", "gender: F", "gender: M"]


def test_lines_keep_their_order_and_what_they_share_is_said_once(write):
    page = write(report(subgroups="sex").sort("metric"))
    assert [text for text in page.texts("td") if text[0] in "os"] == ["overall", "sex: F", "sex: M"] * 2
    page = write(report(by="site", metrics="ppv", threshold=0.3))
    assert page.texts("b") == ["Table 1", "Performance, by site (PPV, threshold 0.3, n = 100)"]
    assert page.texts("th") == ["site", "Events", *MODELS]


def test_the_note_says_what_the_interval_is_and_what_was_left_out(write):
    gaps = PATIENTS.with_columns(pl.when(pl.int_range(300) >= 7).then("old"))
    sites = report(gaps, by="site")
    notes = {
        r"90% confidence intervals.* left out: 7 of 300\.": report(gaps, ci=0.9, subgroups="sex"),
        r"95% confidence intervals.* left out: 2 to 3 for each estimate\.": sites,
        r"^No rows were left out\.$": report(ci=None),
        "paired": report(versus="old"),
        "minus its reference": report(subgroups="sex", reference="largest"),
        "Hartung-Knapp": pm.pool(sites, across="site"),
        "Rubin": pm.pool(sites, across="site", method="rubin"),
        "standard deviation": pm.summarize(sites, across="site"),
        "Nadeau": pm.compare_folds(sites, across="site", versus="old", folds=3),
        "95% .* 20 valid bootstrap": pm.bootstrap(gaps, lambda _: pl.col("new").mean(), replicates=20),
    }
    for pattern, note in zip(notes, write(*notes.values()).texts("p"), strict=True):
        assert re.search(pattern, note)


def test_the_note_states_the_design_and_explains_each_dash(write):
    frame = PATIENTS.with_columns(g=pl.int_range(300).clip(0, 5) // 5, h="y")
    table = report(
        frame, subgroups=["g", "h"], metrics=["auc", "calibration_intercept"], min_n=6, test="holm"
    )
    (note,) = write(table).texts("p")
    assert "Design: Holm; min_n = 6." in note and "No rows were left out" not in note
    for reason in ("fewer than 6 rows", "undefined on those rows", "have no reference", "can be negative"):
        assert reason in note
    assert "dash" not in write(report()).texts("p")[0]
    assert "or was hidden by min_n" in write(table.drop("design")).texts("p")[0]


def test_rows_of_different_levels_are_each_marked(write):
    page = write(pl.concat([report(metrics="auc"), report(metrics="brier", ci=0.8)]))
    assert page.texts("td")[1::4] == ["95%", "80%"] and "%" not in page.texts("p")[0]


def test_many_models_are_rows_under_their_metric(write):
    frame = PATIENTS.with_columns(**dict.fromkeys("cdef", "new"))
    table = pm.classification_report(frame, [*MODELS, *"cdef"], "y", by="site", metrics=["auc", "brier"])
    page = write(pm.compare_folds(table, across="site", versus="old", folds=3))
    assert page.texts("th") == ["Model", "Difference", "p", "AUC", "Brier score"]
    assert page.texts("td")[::3] == ["new", *"cdef"] * 2 and "versus old" in page.texts("b")[1]


def test_any_other_frame(write):
    frame = pl.DataFrame(
        {
            "metric": ["a", "a"],
            "estimate": [0.12345, 1e-9],
            "half": [0.5, float("nan")],
            "year": [2024, None],
            "day": [date(2024, 1, 2), None],
            "list": [[1], []],
            "auc": [{"lower": -0.25, "upper": 1.0}, None],
        }
    )
    dash = "\N{EN DASH}"
    assert write(frame).texts("td") == [
        *("a", "0.123", "0.5", "2024", "2024-01-02", "[1]", "-0.25", "1"),
        *("a", "1e-09", "NaN", dash, dash, "[]", dash, dash),
    ]
    assert write(frame["metric", "estimate"]).texts("td") == ["a", "0.123", "a", "1e-09"]
    assert write(frame.clear()).texts("td") == []
    texts = pl.DataFrame({"metric": ["AUC"], "estimate": ["0.70 (0.67 to 0.74)"]})
    assert write(texts).texts("td") == list(texts.row(0))


def parts_labelled(label):
    frame = PATIENTS.with_columns(pl.col("sex").replace("F", label)).rename({"new": label})
    audit = pm.fairness_table(
        frame, label, "y", sensitive="sex", metrics=["fpr", "ppv"], reference={"sex": "M"}
    )
    return f"# {label}", label, audit, pl.DataFrame({label: [label]}), pm.plot.forest(audit)


@pytest.mark.parametrize("label", [MARKUP, "{{m^2}} *a* &amp; \"'", 'id="a" url(#a)'])
def test_users_text_stays_text(write, label):
    page = write(*parts_labelled(label), title=label)
    for tag in ("title", "h1", "h2", "p", "span", "th", "td", "text"):
        assert any(label in text for text in page.texts(tag)), tag
    assert not {"script", "i", "em", "sup", "link", "img"} & {tag for tag, _ in page.tags}


def test_charts_keep_their_own_clip_paths(write):
    chart = alt.Chart(PATIENTS.head(5)).mark_point(clip=True).encode(x="new:Q", y="old:Q")
    tags = [attributes for _, attributes in write(chart, chart | chart.properties(width=50)).tags]
    ids = [attributes["id"] for attributes in tags if "id" in attributes]
    used = {attributes["clip-path"] for attributes in tags if "clip-path" in attributes}
    assert len(ids) == len(set(ids)) > 1 and used == {f"url(#{name})" for name in ids}


@pytest.mark.parametrize(
    ("part", "error", "message"),
    [
        (0.75, TypeError, r"part 2, of type builtins.float.*str\(\)"),
        ([PATIENTS], TypeError, r"Unpack a list of parts with \*"),
        (pl.DataFrame({"x": range(10_001)}), ValueError, "part 2 has over 10,000 rows"),
        (pl.LazyFrame({"x": range(10_001)}), ValueError, "part 2 has over 10,000 rows"),
        (pl.DataFrame(), ValueError, "0 columns"),
        (pl.DataFrame(np.zeros((1, 201))).select(pl.struct(pl.all())), ValueError, "201 columns"),
        ((PATIENTS, "Caption"), TypeError, r"must be \(caption, table or chart\)"),
        (("Caption", "Text"), TypeError, r"must be \(caption, table or chart\)"),
        (alt.Chart(PATIENTS.head(2)), Exception, "mark"),
        ("\ud800", UnicodeEncodeError, "surrogate"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_failure_leaves_the_old_file(write, tmp_path, part, error, message):
    write("Before")
    before = (tmp_path / "page.html").read_bytes()
    with pytest.raises(error, match=message):
        write("After", part)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_bad_paths_and_titles(tmp_path):
    with pytest.raises(TypeError, match="`path`, the first argument"):
        pm.write_html(PATIENTS, tmp_path / "page.html")
    with pytest.raises(TypeError, match="`title` takes a string"):
        pm.write_html(tmp_path / "page.html", title=1)
    with pytest.raises(FileNotFoundError, match="no folder"):
        pm.write_html(tmp_path / "missing" / "page.html", "Text")
    with pytest.raises(IsADirectoryError, match="is a folder"):
        pm.write_html(tmp_path, "Text")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_private_file_stays_private(write, tmp_path):
    (tmp_path / "page.html").touch(0o600)
    write("Text")
    assert (tmp_path / "page.html").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("module", ["great_tables", "vl_convert"])
def test_a_missing_extra_names_its_command(write, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'needs {module}.*pip install ".\[html\]"'):
        write("Text")


def browse(page, *more, **environment):
    """Open a local page in Chromium, which prints its DOM."""
    options = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--window-size=1100,1400"),
        *("--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={page.parent / 'profile'}"),
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    command = [CHROMIUM, *options, *more, "--dump-dom", page.as_uri()]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=120, check=True, env=os.environ | environment
    )


# Lists the texts that stick out of their chart or overlap another, and the width of a digit in the font.
MEASURE = """<script>
const faults = [];
for (const svg of document.querySelectorAll("svg")) {
  const frame = svg.getBoundingClientRect();
  const texts = [...svg.querySelectorAll("text:not([opacity='0'])")].filter(text => text.textContent.trim());
  const boxes = texts.map(text => text.getBoundingClientRect());
  boxes.forEach((a, i) => {
    if (a.left < frame.left - 1 || a.right > frame.right + 1) faults.push(texts[i].textContent);
    const shared = (b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
    if (boxes.slice(0, i).some(b => shared(b, "left", "right") > 1 && shared(b, "top", "bottom") > 3))
      faults.push(texts[i].textContent);
  });
}
const pen = document.createElement("canvas").getContext("2d");
pen.font = "100px Arial, sans-serif";
document.body.textContent = JSON.stringify([faults, Math.round(pen.measureText("0").width)]);
</script>"""


@pytest.mark.skipif(not (CHROMIUM and shutil.which("fc-list")), reason="needs Chromium and fontconfig")
@pytest.mark.parametrize(("family", "digit_width"), [("DejaVu Sans", 64), ("Liberation Sans", 56)])
def test_chart_text_fits_in_any_font(write, tmp_path, family, digit_width):
    listing = ["fc-list", "--format=%{file}\\n", f"{family}:width=100:slant=0"]
    files = subprocess.run(listing, capture_output=True, text=True, check=True).stdout.splitlines()
    if not files:
        pytest.skip(f"needs {family}")
    (tmp_path / "fonts").mkdir()
    for file in files:
        shutil.copy(file, tmp_path / "fonts")
    only = f"<fontconfig><dir>{tmp_path / 'fonts'}</dir><cachedir>{tmp_path}</cachedir></fontconfig>"
    (tmp_path / "fonts.conf").write_text(only)

    labels = {"F": "Female & African-American", "M": "Мужчины старше шестидесяти лет"}
    frame = PATIENTS.with_columns(pl.col("sex").replace(labels), WWW_MMM_WWW="new")
    write(
        pm.plot.forest(report(frame, subgroups="sex", test="holm")),
        pm.plot.calibration(frame, ["WWW_MMM_WWW", "old"], "y", ci=0.95, cluster="site", distribution=True),
        pm.plot.confusion_matrix(frame, "new", "y"),
    )
    page = tmp_path / "page.html"
    page.write_text(re.sub("<meta http-equiv.*", "", page.read_text("utf-8")) + MEASURE, "utf-8")
    shown = browse(page, FONTCONFIG_FILE=str(tmp_path / "fonts.conf"))
    assert json.loads(Page(shown.stdout).texts("body")[0]) == [[], digit_width]


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_a_browser_without_a_network_shows_the_page(write, tmp_path):
    write(*parts_labelled(MARKUP))
    shown = browse(tmp_path / "page.html", "--enable-logging=stderr", f"--screenshot={tmp_path / 'page.png'}")
    page = Page(shown.stdout)
    for tag in ("h1", "td", "text"):
        assert any(MARKUP in text for text in page.texts(tag)), tag
    assert not {"script", "i"} & {tag for tag, _ in page.tags}
    assert "Content Security Policy" not in shown.stderr  # It would report anything that it had to block.
    with Image.open(tmp_path / "page.png") as screenshot:
        pixels = np.asarray(screenshot.convert("RGB"))
    assert (pixels == (0x1F, 0x83, 0xC9)).all(
        axis=2
    ).sum() > 20  # The chart's marks are the page's only blue.


def test_a_curve_gets_a_row_for_each_point(write):
    rows = pl.DataFrame({"g": ["a"] * 4 + ["b"], "p": [4, 3, 2, 1, 0], "y": [3, 0, 1, 0, 0]})
    gains = rows.group_by("g", maintain_order=True).agg(pl.col("p").metrics.gains_curve("y", bins=2))
    dashes = ["\N{EN DASH}"] * 3
    expected = ["a", "0.5", "0.75", "1.5", "a", "1.0", "1.00", "1.0", "b", *dashes]
    assert write(gains).texts("td") == expected
    with pytest.raises(ValueError, match="over 10,000 rows"):
        write(pl.select(p=pl.int_range(10_001)).select(pl.col("p").metrics.roc_curve(pl.col("p") % 2)))
