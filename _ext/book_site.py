"""What the site adds to the plain notebooks: captions, a source archive and repository buttons."""

import os
import re
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.config import Config

ARCHIVE = "pwcore-source.zip"
# Named one by one, so that data or notes left in a checkout are never published.
SOURCES = [
    ".ci/run",
    ".github/workflows/*.yml",
    ".gitignore",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "LICENSE",
    ".python-version",
    "README.md",
    "_config.yml",
    "_ext/*.py",
    "_toc.yml",
    "docs/*.md",
    "environment.yml",
    "notebooks/.ruff.toml",
    "notebooks/[0-9][0-9]_*.ipynb",
    "notebooks/[A-Z]_*.ipynb",
    "notebooks/_static/*",
    "notebooks/api/*.md",
    "notebooks/results/*.csv",
    "pwcore/**/*.csv",
    "pwcore/**/*.py",
    "pwcore/py.typed",
    "pyproject.toml",
    "tests/**/*.py",
]
CAPTION_START = re.compile(r"Figure \w+\.\d+\. ")


def jupyter_anchor(heading: str) -> str:
    """Give a heading the anchor that it has in Jupyter, so that one link serves both."""
    return heading.replace(" ", "-")


def mark_captions(app: Sphinx, page: nodes.document) -> None:
    """Style the paragraph under each figure as its caption, and make it the alternative text."""
    for paragraph in page.findall(nodes.paragraph):
        above = paragraph.previous_sibling()
        if above is None or not CAPTION_START.match(paragraph.astext()):
            continue
        for image in above.findall(nodes.image):
            image["alt"] = " ".join(paragraph.astext().split())
            paragraph["classes"].append("figure-caption")


def add_repository_buttons(app: Sphinx, config: Config) -> None:
    """Link to the repository and to Binder, if the build is told the repository's address."""
    if address := os.environ.get("BOOK_REPOSITORY_URL"):
        config.html_theme_options.update(
            repository_url=address,
            repository_branch=os.environ["BOOK_REPOSITORY_BRANCH"],
            repository_provider="github",
            use_repository_button=True,
            use_issues_button=True,
            launch_buttons={
                "binderhub_url": "https://mybinder.org",
                "notebook_interface": "jupyterlab",
            },
        )


def link_archive(app: Sphinx, name: str, template: str, context: dict[str, Any], page: Any) -> None:
    """Offer the archive in each page's download menu and footer."""
    address = context["pathto"](ARCHIVE, True)
    context["theme_extra_footer"] = (
        f'<p><a href="{address}">Download the whole book and the library</a>. Unpack it, then run '
        "<code>pip install uv &amp;&amp; uv run jupyter lab notebooks</code>.</p>"
    )
    for menu in context.get("header_buttons", []):
        if menu.get("label") == "download-buttons":
            button = {"type": "link", "url": address, "text": "Whole book", "label": "archive"}
            tooltip = "Download all the notebooks and the library"
            menu["buttons"].append(button | {"icon": "fas fa-file-zipper", "tooltip": tooltip})


def write_archive(root: Path, path: Path) -> None:
    """Pack all that is needed to install the library, run the tests and build the book."""
    with ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        for file in sorted(file for pattern in SOURCES for file in root.glob(pattern)):
            archive.write(file, "pwcore" / file.relative_to(root))


def add_archive(app: Sphinx, error: Exception | None) -> None:
    """Put the archive beside the pages of a finished site."""
    if error is None and app.builder.format == "html":
        write_archive(Path(app.srcdir), Path(app.outdir) / ARCHIVE)


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the steps above with Sphinx."""
    app.connect("config-inited", add_repository_buttons)
    app.connect("doctree-read", mark_captions)
    app.connect("html-page-context", link_archive, priority=600)  # after the theme's buttons
    app.connect("build-finished", add_archive)
    return {"parallel_read_safe": True}
