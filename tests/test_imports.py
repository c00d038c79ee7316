"""No module imports itself by way of others. Import-linter checks the layers."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_there_is_no_import_cycle():
    # An import under TYPE_CHECKING never runs. One inside a function does, and counts.
    graph = grimp.build_graph("musair", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert graph.count_imports() > len(imports) > 100
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))
