"""The API pages' examples run, and the pages cover the public names."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import pwcore

PAGES = sorted((Path(__file__).parents[1] / "notebooks/api").glob("*.md"))
TEXTS = {page.stem: page.read_text(encoding="utf-8") for page in PAGES}
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in TEXTS if EXAMPLE.search(TEXTS[page])])
def test_the_examples_of_a_page_run_in_order(page):
    if "from imblearn" in TEXTS[page]:
        pytest.importorskip("imblearn")
    exec("\n".join(EXAMPLE.findall(TEXTS[page])), {"__name__": "__main__"})


@pytest.mark.parametrize(
    "package",
    ["pwcore", "pwcore.aggregators", "pwcore.datasets", "pwcore.experiments", "pwcore.learners"],
)
def test_every_exported_class_and_function_has_an_entry(package):
    entries = re.findall(r"auto(?:class|function):: (\S+)", "\n".join(TEXTS.values()))
    exported = [name for name in import_module(package).__all__ if not name.isupper()]
    assert [name for name in exported if f"{package}.{name}" not in entries] == []


@pytest.mark.parametrize("name", pwcore.__all__)
def test_an_estimator_lists_all_its_methods(name):
    entry = re.search(rf"(?s)autoclass:: pwcore\.{name}\n(.*?)```", TEXTS["estimators"])[1]
    methods = inspect.getmembers(getattr(pwcore, name), inspect.isfunction)
    ours = {name for name, method in methods if method.__module__.startswith("pwcore")}
    public = {name for name in ours if not name.startswith("_")} - {"get_metadata_routing"}
    assert public - set(re.findall(r"\w+", entry)) == set()
