"""Taking any one barrier or wait out of a right program is reported."""

import pytest

import musair
from musair.driver.passes import lower, run_passes
from musair.driver.source import load_module
from musair.passes.lower_tile import LowerTile

from support.paths import EXAMPLES

pytestmark = pytest.mark.both_engines

REMOVED = (
    "simt.barrier",
    "simt.warp_sync",
    "tme.barrier_wait",
    "tme.store_wait",
    "tme.flush_l2",
    "tce.wait",
)
# (program, op, which of them) -> why the program is right without it.
REDUNDANT = {
    ("tme_copy", "simt.barrier", 0): "the warp that initialises the barrier is the only one",
    ("tme_copy", "tme.store_wait", 0): "the tile is not written again",
    ("tme_copy", "tme.flush_l2", 0): "the end of the kernel also makes the store visible",
}


def matmul(source, result, k):
    a, b, c = f"tensor<128x{k}x{source}>", f"tensor<{k}x128x{source}>", f"tensor<128x128x{result}>"
    return f"""
func.func @main(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
  %d = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
  return %d : {c}
}}"""


# The source, its target and the options of --lower-tile.
PROGRAMS = {
    **{path.stem: (path, None, {}) for path in sorted(EXAMPLES.glob("*.mlir"))},
    "sqmma": (matmul("f16", "f32", 512), "mp_31", {}),
    "sqmma_one_stage": (matmul("f16", "f32", 192), "mp_31", {"stages": 1}),
    "sqmma_specialized": (matmul("i8", "i32", 1024), "mp_31", {"warp_specialize": True}),
    "wmma": (matmul("f16", "f32", 192), "mp_22", {}),
    "fma": (matmul("f32", "f32", 96), "mp_21", {}),
}


def sites(module):
    seen = dict.fromkeys(REMOVED, 0)
    for op in module.walk():
        if op.name in seen:
            yield op, seen[op.name]
            seen[op.name] += 1


def run(module):
    program = musair.compile(module)
    program(*program._signature.random_arguments(0))


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_removal_is_reported(name):
    source, target, options = PROGRAMS[name]
    module = load_module(source, target=target)
    if options:
        lower(module, "tile")
        run_passes(module, [LowerTile(**options)])
    lower(module, "simt")
    run(module)
    unnoticed = set()
    for place in range(len(list(sites(module)))):
        mutant = module.clone()
        op, number = list(sites(mutant))[place]
        op.detach()
        op.erase()
        try:
            run(mutant)
            unnoticed.add((name, op.name, number))
        except musair.Fault as fault:
            assert fault.kind in (
                "race",
                "async-hazard",
                "barrier-misuse",
                "uninitialized",
                "deadlock",
            )
    assert unnoticed == {key for key in REDUNDANT if key[0] == name}
