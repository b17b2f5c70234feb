"""Links that a code host does not need: from names to their pages, and from the checkout to the site."""

import re

from docutils import nodes
from reference import functions

from polars_metrics._core.declarations import DECLARATIONS

ON_THE_SITE = {
    "README.md": "/index.md",
    "CHANGELOG.md": "/changelog.md",
    "examples": "/reference/examples.md",
    "examples/": "/reference/examples.md",
}
PAGES = {name: f"reference/metrics/{name}" for name in DECLARATIONS} | {
    name: f"reference/functions/{name}" for name in functions()
}


def redirect(app, docname, source) -> None:
    """Point links that leave docs/ at the pages that stand for their targets. Other files are downloads."""
    source[0] = re.sub(
        r"(?<=\]\()(?:\.\./)+([^)#]+)",
        lambda link: ON_THE_SITE.get(link[1], link[0]),
        source[0],
    )


def link_names(app, doctree, docname) -> None:
    """Make `auc`, `auc(ci=)` or `pm.pool` a link wherever it stands in running text."""
    # The pages of the charts call each other by their bare names.
    prefix = "pm.plot." if "plot" in docname else ""
    for code in list(doctree.findall(nodes.literal)):
        name = code.astext().partition("(")[0]
        page = PAGES.get(prefix + name, PAGES.get(name))
        if page not in (None, docname) and isinstance(code.parent, nodes.paragraph):
            uri = app.builder.get_relative_uri(docname, page)
            code.replace_self(
                nodes.reference("", "", code.deepcopy(), internal=True, refuri=uri)
            )


def setup(app) -> None:
    app.connect("source-read", redirect)
    app.connect("doctree-resolved", link_names)
