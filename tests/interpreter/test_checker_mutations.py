"""Taking a barrier or wait out of a right program is reported, and so is weakening an atomic."""

import re

import numpy as np
import pytest

import musair
from musair.driver.passes import lower, run_passes
from musair.driver.source import load_module
from musair.passes.lower_tile import LowerTile

from support import kernels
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
    ("tme_copy", "tme.store_wait", 0): "the flush also waits for the store",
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


GLOBAL, SHARED = "!musa.ptr<global>", "!musa.ptr<shared>"
WEAKENINGS = {
    r"scope device": "scope block",
    r"fence device": "fence block",
    r"order (release|acquire)": "order relaxed",
    r"(fence \w+ order) release": r"\1 acquire",
    r"(fence \w+ order) acquire": r"\1 release",
    r"simt.(fence|barrier|copy_commit|copy_wait).*": "",
    r"(load|store) volatile": r"\1",
    r"pending 0": "pending 1",
    r"pending 1": "pending 2",
    r"%(\w+) = simt.atomic add (%\w+), (%\w+) .*": (
        rf"%\1 = simt.load volatile \2 : {GLOBAL} -> i32 "
        rf"%sum = arith.addi %\1, \3 : i32 simt.store volatile %sum, \2 : i32, {GLOBAL}"
    ),
}


def hand_over(publish, poll, then=""):
    """Each of two blocks of one thread counts itself, and then the first hands the second a 7."""
    return f"""
  %count = musa.ptr_add %flag_ptr, %i4 : {GLOBAL}, i32
  %ticket = simt.atomic add %count, %i1 scope device : {GLOBAL}, i32
  %is_first = arith.cmpi eq, %tid, %i0 : i32
  scf.if %is_first {{
    memref.store %i7, %data[%c0] : $data
    {publish}
  }} else {{
    scf.while : () -> () {{
      %seen = simt.load {poll} : {GLOBAL} -> i32
      %is_unset = arith.cmpi eq, %seen, %i0 : i32
      scf.condition(%is_unset)
    }} do {{
      scf.yield
    }}
    {then}
    %x = memref.load %data[%c0] : $data
  }}"""


# Two rows take turns: one is read, across the warps, while the other is on its way.
DOUBLE_BUFFER = f"""
  %rows = simt.shared : memref<2x64xi32, 3>
  %across = arith.xori %t, %c32 : index
  %cell = musa.pointer_of %rows[%c0, %t] : memref<2x64xi32, 3> -> {SHARED}
  %word = musa.pointer_of %data[%t] : $data -> {GLOBAL}
  simt.copy_async %cell, %word bytes 4
  simt.copy_commit
  scf.for %i = %c0 to %c3 step %c1 {{
    %row = arith.andi %i, %c1 : index
    %other = arith.xori %row, %c1 : index
    %to = musa.pointer_of %rows[%other, %t] : memref<2x64xi32, 3> -> {SHARED}
    %place = arith.xori %t, %i : index
    %from = musa.pointer_of %data[%place] : $data -> {GLOBAL}
    simt.copy_async %to, %from bytes 4
    simt.copy_commit
    simt.copy_wait pending 1
    simt.barrier
    %x = memref.load %rows[%row, %across] : memref<2x64xi32, 3>
    simt.barrier
  }}
  simt.copy_wait pending 0"""
# The body, the grid and the block.
KERNELS = {
    "orders": (
        hand_over(
            f"simt.store %i1, %flag_ptr scope device order release : i32, {GLOBAL}",
            "%flag_ptr scope device order acquire",
        ),
        2,
        1,
    ),
    "fences": (
        hand_over(
            f"""simt.fence device order release
            %old = simt.atomic exch %flag_ptr, %i1 scope device : {GLOBAL}, i32""",
            "%flag_ptr scope device order relaxed",
            "simt.fence system order acquire",
        ),
        2,
        1,
    ),
    "volatile": (
        hand_over(
            f"simt.fence device\nsimt.store volatile %i1, %flag_ptr : i32, {GLOBAL}",
            "volatile %flag_ptr",
        ),
        2,
        1,
    ),
    "thread_copies": (DOUBLE_BUFFER, 1, 64),
}


def weakened(body):
    for pattern, replacement in WEAKENINGS.items():
        for found in re.finditer(pattern, body):
            yield body[: found.start()] + found.expand(replacement) + body[found.end() :]


@pytest.mark.parametrize("name", KERNELS)
def test_each_weakening_is_reported(name):
    body, grid, block = KERNELS[name]
    arrays = {"data": np.arange(64, dtype=np.int32), "flag": kernels.zeros(2)}
    kernels.run(body, arrays, grid=grid, block=block)
    mutants = list(weakened(body))
    assert len(mutants) >= 6
    for mutant in mutants:
        with pytest.raises(musair.Fault, match=r"\[(race|async-hazard)\]"):
            kernels.run(mutant, arrays, grid=grid, block=block)
