"""Sphinx settings for the manual. Build it with `sphinx-build docs site`."""

import sys
from pathlib import Path

DOCS = Path(__file__).parent
sys.path[:0] = [
    str(DOCS / "_extensions"),
    str(DOCS.parent / "examples"),
    str(DOCS.parent),
]

project = html_title = "polars_metrics"
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "cells",
    "links",
    "reference",
]
default_role = "code"
myst_heading_anchors = 3
myst_enable_extensions = ["html_image"]

autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
autodoc_preserve_defaults = True
add_module_names = False
toc_object_entries = False

html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
