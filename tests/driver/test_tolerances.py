"""The default tolerances follow the size of the expected values."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from musair.tools.run import main

DTYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
}
RANDOM = np.random.default_rng(0)


@pytest.fixture
def matches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def compare(element, found, expected):
        type = f"memref<?x{element}>"
        Path("p.mlir").write_text(f"func.func @main(%x: {type}) -> {type} {{ return %x : {type} }}")
        saved = np.float32 if element in ("bf16", "f8E4M3FN") else DTYPES[element]
        for name, array in (("found", found), ("expected", expected)):
            np.save(name, array.astype(DTYPES[element]).astype(saved))
        return {0: True, 4: False}[main(["p.mlir", "--input=found.npy", "--expect=expected.npy"])]

    return compare


@pytest.mark.parametrize("element", DTYPES)
def test_zeros_are_no_softmax(matches, element):
    weights = np.exp(RANDOM.uniform(-1, 1, 256 if element == "f8E4M3FN" else 50_000))
    softmax = weights / weights.sum()
    assert not matches(element, 0 * softmax, softmax)
    assert not matches(element, softmax, 0 * softmax)
    assert matches(element, softmax * (1 + ml_dtypes.finfo(DTYPES[element]).eps / 2), softmax)


@pytest.mark.parametrize("element", ["f32", "f16", "bf16"])
def test_a_steep_function_is_not_taken_for_a_noisy_one(tmp_path, monkeypatch, element):
    monkeypatch.chdir(tmp_path)
    type = f"tensor<50x{element}>"
    Path("p.mlir").write_text(f"""func.func @main(%x: {type}) -> {type} {{
      %y = linalg.softmax dimension(0) ins(%x : {type}) outs(%x : {type}) -> {type}
      return %y : {type}
    }}""")
    saved = np.float16 if element == "f16" else np.float32
    np.save("x.npy", RANDOM.uniform(-100, -90, 50).astype(saved))
    np.save("zeros.npy", np.zeros(50, saved))
    assert main(["p.mlir", "--input=x.npy", "--expect=zeros.npy"]) == 4


def test_a_mask_value_does_not_raise_the_size_of_small_values(matches):
    assert not matches("f32", np.array([0, 0, 0, -1e9]), np.array([1e-5, 2e-5, 1.5e-5, -1e9]))


@pytest.mark.parametrize("masked", [1, 990])
def test_mask_values_hide_nothing(matches, masked):
    expected = np.concatenate([np.full(masked, -1e9), RANDOM.uniform(-1, 1, 1000 - masked)])
    assert not matches("f32", np.where(expected > -1, expected + 0.001, expected), expected)


@pytest.mark.parametrize("size", [1e-12, 1, 1e12])
def test_sums_in_another_order_match_at_any_size(matches, size):
    terms = (size * RANDOM.uniform(-1, 1, (20_000, 300))).astype(np.float32)
    forward, backward = terms.cumsum(1)[:, -1], terms[:, ::-1].cumsum(1)[:, -1]
    assert matches("f32", backward, forward)
    assert not matches("f32", backward - terms[:, 0], forward)
