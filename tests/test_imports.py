"""No module or package imports itself by way of others. Import-linter checks the layers."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def as_modules(importer, imported):
    return importer, imported


def as_siblings(importer, imported):
    """The two members of one package that hold them, or None if one holds the other."""
    paths = importer.split("."), imported.split(".")
    for depth, (one, other) in enumerate(zip(*paths, strict=False), 1):
        if one != other:
            return tuple(".".join(path[:depth]) for path in paths)
    return None


@pytest.fixture(scope="module")
def graph():
    """Imports inside functions and under TYPE_CHECKING count too."""
    return grimp.build_graph("musair", cache_dir=None)


@pytest.mark.parametrize("seen", [as_modules, as_siblings])
def test_there_is_no_import_cycle(graph, seen):
    imports = defaultdict(set)
    for module in graph.modules:
        for imported in graph.find_modules_directly_imported_by(module):
            if edge := seen(module, imported):
                imports[edge[0]].add(edge[1])
    assert len(imports) > 100
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))
