"""--pipeline-copies computes nothing for iterations that the loop does not have."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.passes.pipeline_copies import PipelineCopies
from musair.upstream.printer import print_module

from support.sides import after

pytestmark = pytest.mark.both_engines

# Each iteration adds one row. Finding it divides by numbers that are 0 where no iteration is.
PROGRAM = """
simt.kernel @sum(%rows: !musa.ptr<global>, %sums: memref<32xi32, 1>,
                 %lb: index, %ub: index, %step: index) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %bytes = arith.constant 128 : i32
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c128 = arith.constant 128 : index
  %t = simt.thread_id x : index
  %place = arith.muli %t, %c4 : index
  %first = arith.cmpi ult, %t, %c32 : index
  %row = simt.shared "row" align 128 : memref<32xi32, 3>
  tme.barrier_init %one warps %one
  %sum = scf.for %at = %lb to %ub step %step iter_args(%so_far = %zero) -> i32 {
    %start = musa.pointer_of %row : memref<32xi32, 3> -> !musa.ptr<shared>
    simt.barrier
    scf.if %first {
      %all = arith.subi %ub, %lb : index
      %left = arith.subi %ub, %at : index
      %none = arith.remui %all, %all : index
      %also_none = arith.remui %none, %left : index
      %done = arith.subi %at, %lb : index
      %turn = arith.divui %done, %step : index
      %number = arith.addi %turn, %also_none : index
      %offset = arith.muli %number, %c128 : index
      %source = musa.ptr_add %rows, %offset : !musa.ptr<global>, index
      tme.load_bulk %start, %source bytes %bytes barrier %one
    }
    %phase = tme.barrier_arrive %one
    tme.barrier_wait %one phase %phase
    %own = musa.ptr_add %start, %place : !musa.ptr<shared>, index
    %x = simt.load %own : !musa.ptr<shared> -> i32
    %next = arith.addi %so_far, %x : i32
    scf.yield %next : i32
  }
  memref.store %sum, %sums[%t] : memref<32xi32, 1>
  simt.return
}
func.func @main(%x: memref<4x32xi32>, %lb: index, %ub: index, %step: index) -> memref<32xi32> {
  %rows = musa.malloc() : memref<4x32xi32, 1>
  %sums = musa.malloc() : memref<32xi32, 1>
  musa.memcpy host_to_device %rows, %x : memref<4x32xi32, 1>, memref<4x32xi32>
  %p = musa.pointer_of %rows : memref<4x32xi32, 1> -> !musa.ptr<global>
  musa.launch @sum grid [1] block [32]
      args(%p, %sums, %lb, %ub, %step : !musa.ptr<global>, memref<32xi32, 1>, index, index, index)
  %result = memref.alloc() : memref<32xi32>
  musa.memcpy device_to_host %result, %sums : memref<32xi32>, memref<32xi32, 1>
  return %result : memref<32xi32>
}"""
END = 2**63 - 1


@pytest.fixture(scope="module", params=[False, True], ids=["run ahead", "producer warp"])
def program(request):
    module = after(PROGRAM, [PipelineCopies(warp_specialize=request.param)])
    assert "memref<3x32xi32" in print_module(module)
    return musair.compile(module)


@pytest.mark.parametrize(
    "bounds",
    [
        *((0, 0, 1), (5, 2, 1), (0, 1, 1), (0, 2, 1), (0, 4, 1), (-3, 4, 2)),
        *((END - 4, END, 1), (END - 1, END, 7), (0, END, 2**62), (-END, END, 2**62)),
    ],
)
def test_the_sum_stays(program, bounds):
    rows = np.arange(128, dtype=np.int32).reshape(4, 32)
    assert_array_equal(program(rows, *bounds), rows[: len(range(*bounds))].sum(axis=0))
