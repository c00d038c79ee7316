"""Programs as PyTorch and JAX print them, run with the checker on, against their results."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import musair
from musair.driver.passes import lower
from musair.driver.source import load_module

from support.linalg import MODEL_NAMES, MODELS
from support.sampling import sweep_only

SMALL = [name for name in MODEL_NAMES if name != "resnet18_args"]
ON_TENSOR_CORES = [
    "attention_causal_f16",
    "batch_matmul_f16",
    "conv2d_nhwc_f16",
    "conv_nchw_f16",
    "linear_gelu_bf16",
    "matmul_f16_ragged",
    "matmul_i8",
]
COUNTERS = {"mp_31": ["sqmma_ops", "tme_bytes"], "mp_22": ["wmma_ops"]}
LARGE = ("convnet_dynamic", "grouped_query_attention")
CASES = [
    *((name, "mp_31") for name in SMALL if name not in LARGE),
    *(sweep_only(name, "mp_31") for name in LARGE),
    *((name, "mp_22") for name in ON_TENSOR_CORES[::2]),
    *(sweep_only(name, "mp_22") for name in ON_TENSOR_CORES[1::2]),
    *((name, "mp_21") for name in ("layernorm", "matmul_i8")),
    *((name, "mp_10") for name in ("argmax", "conv_bn_relu_maxpool", "conv2d_nhwc_f16")),
]

pytestmark = [
    pytest.mark.both_engines,
    pytest.mark.filterwarnings("error::musair.diagnostics.MusairWarning"),
]


@pytest.mark.parametrize(("name", "target"), CASES)
def test_model(name, target):
    folder = MODELS / name
    case = json.loads((folder / "case.json").read_text())
    program = musair.compile(folder / "model.mlir", target=target, entry=case["entry"])
    for data in (folder, *(folder / more for more in case.get("more_inputs", []))):
        results = program(*(np.load(data / f"arg{i}.npy") for i in range(len(case["arg_dtypes"]))))
        results = results if isinstance(results, tuple) else (results,)
        assert [result.dtype.name for result in results] == case["result_dtypes"]
        for i, result in enumerate(results):
            expected = np.load(data / f"expected{i}.npy").astype(float)
            assert_allclose(result.astype(float), expected, case["rtol"], case["atol"], strict=True)
    for counter in COUNTERS.get(target, []) if name in ON_TENSOR_CORES else []:
        assert any(launch[counter] for launch in program.stats["launches"]), counter


@pytest.mark.parametrize(
    ("name", "most"),
    [("softmax", 1), ("layernorm", 1), ("attention_causal_f16", 3), ("resnet18_args", 23)],
)
def test_launch_count(name, most):
    """ResNet-18 has 20 convolutions, two pools and a linear layer. All else must be fused."""
    module = load_module(MODELS / name / "model.mlir")
    lower(module, "tile")
    assert 1 <= sum(op.name == "musa.launch" for op in module.walk()) <= most
