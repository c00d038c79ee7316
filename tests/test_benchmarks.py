"""The benchmarks use internal names, which move. Nothing here is timed."""

import runpy

import pytest

from support.paths import ROOT

# peers.py runs in another Python, which has the peers.
SCRIPTS = sorted(path for path in (ROOT / "benchmarks").glob("*.py") if path.name != "peers.py")


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_the_script_loads(script, monkeypatch):
    monkeypatch.syspath_prepend(script.parent)
    assert callable(runpy.run_path(str(script))["main"])
