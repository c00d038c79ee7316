"""The manual and the examples teach only names that are public."""

import importlib
import importlib.util
import re

import pytest

from support.paths import ROOT

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/out_of_tree/**/*.py")]
PUBLIC = re.compile(r"musair($|\.(diagnostics|testing|dialects|passes|analysis|hardware|upstream))")
IMPORTS = sorted(
    (page.name, module, name.strip())
    for page in PAGES
    for module, names in re.findall(r"(?m)^from (musair\S*) import (.+)", page.read_text("utf-8"))
    for name in names.split(",")
)


@pytest.mark.parametrize(("page", "module", "name"), IMPORTS)
def test_import(page, module, name):
    assert PUBLIC.match(module)
    imported = importlib.import_module(module)
    is_package = hasattr(imported, "__path__")
    is_submodule = is_package and importlib.util.find_spec(f"{module}.{name}")
    assert is_submodule or name in imported.__all__
