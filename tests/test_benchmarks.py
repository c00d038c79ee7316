"""The benchmarks use internal names, which move. Nothing here is timed."""

import importlib
import os
import runpy

import numpy as np
import pytest

import musair
from musair.driver.signature import Signature, find_entry
from musair.driver.source import load_module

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


def decoder(layers, heads, tokens, table, cos, sin, mask, *weights):
    weights = iter(weights)

    def norm(x):
        return x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * next(weights)

    def split(x):
        return (x @ next(weights).T).reshape(len(x), heads, -1).swapaxes(0, 1)

    def rotate(x):
        low, high = np.split(x, 2, 2)
        return x * cos + np.dstack([-high, low]) * sin

    x = table[tokens].astype(float)
    for _ in range(layers):
        y = norm(x)
        query, key, value = rotate(split(y)), rotate(split(y)), split(y)
        powers = np.exp(query @ key.swapaxes(1, 2) / np.sqrt(key.shape[2]) + mask)
        x += np.hstack(powers / powers.sum(2, keepdims=True) @ value) @ next(weights).T
        y = norm(x)
        gate = y @ next(weights).T
        x += (gate / (1 + np.exp(-gate)) * (y @ next(weights).T)) @ next(weights).T
    return norm(x) @ table.T


def test_the_generated_transformer_computes_what_it_says():
    module = importlib.import_module("transformer")
    sizes = module.Sizes(layers=2, tokens=3, heads=2, head_width=4, hidden=12, vocabulary=10)
    text = module.transformer(sizes)
    arguments = Signature.of(find_entry(load_module(text), None)).random_arguments(0)
    expected = decoder(sizes.layers, sizes.heads, *arguments)
    np.testing.assert_allclose(musair.compile(text)(*arguments), expected, atol=1e-4)
