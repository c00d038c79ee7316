"""The benchmarks use internal names, which move. Nothing here is timed."""

import importlib
import os
import runpy

import pytest

from support.paths import ROOT

BENCHMARKS = ROOT / "benchmarks"


@pytest.fixture(autouse=True)
def _beside_the_scripts(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    monkeypatch.setattr(os, "environ", os.environ.copy())


@pytest.mark.parametrize("script", sorted(BENCHMARKS.glob("*.py")), ids=lambda path: path.name)
def test_the_script_loads(script):
    names = runpy.run_path(str(script))
    assert ("main" in names) == ('__name__ == "__main__"' in script.read_text())


def test_each_portable_kernel_has_a_workload_that_notices_a_launch_which_does_nothing():
    workloads = importlib.import_module("workloads")
    headers = {path.stem for path in (BENCHMARKS / "kernels" / "portable").iterdir()}
    assert headers == {"portable", *workloads.WORKLOADS}
    for workload in workloads.WORKLOADS.values():
        arguments = workload.launch(workload.small).arguments
        outputs = [each for each in arguments if isinstance(each, workloads.Output)]
        assert outputs
        for output in outputs:
            output.check(output.expected)
            with pytest.raises(AssertionError, match="results are wrong"):
                output.check(output.start)
