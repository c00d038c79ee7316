"""A kernel that sums columns, of which TME loads four rows at a time. Tests vary its parts."""

from string import Template

import numpy as np

from musair.rewrite.remarks import listening
from musair.testing import transform

from support.kernels import with_constants

TILE = "memref<4x64xi32, 3>"
PARTS = {
    "shared": '%buf = simt.shared "buf" align 128 : $tile',
    "before": "",
    "top": "%p = musa.pointer_of %buf : $tile -> !musa.ptr<shared>",
    "load": "tme.load %p, %d box [64, 4] at [0, %row] barrier %i1 bytes %i1024 : !musa.tensor_desc",
    "wait": "%phase = tme.barrier_arrive %i1\n tme.barrier_wait %i1 phase %phase",
    # It reads the element `%v` of row `%r` in column `%t`.
    "read": "%v = memref.load %buf[%r, %t] : $tile",
    "end": "",
    "after": "",
}
_KERNEL = """
  %t = simt.thread_id x : index
  %first = arith.cmpi ult, %t, %c32 : index
  $shared
  scf.if %first {
    tme.barrier_init %i1 warps %i2
  }
  simt.barrier
  $before
  %sum = scf.for %k = %lb to %ub step %c4 iter_args(%so_far = %i0) -> i32 {
    $top
    %row = arith.index_cast %k : index to i32
    scf.if %first {
      $load
    }
    $wait
    %more = scf.for %r = %c0 to %c4 step %c1 iter_args(%a = %so_far) -> i32 {
      $read
      %twice = arith.addi %a, %a : i32
      %b = arith.addi %twice, %v : i32
      scf.yield %b : i32
    }
    $end
    simt.barrier
    scf.yield %more : i32
  }
  $after
  memref.store %sum, %out[%t] : memref<64xi32, 1>
"""
_PROGRAM = """
simt.kernel @sums(%d: !musa.tensor_desc, %out: memref<64xi32, 1>, %lb: index, %ub: index) {
  BODY
  simt.return
}
func.func @main(%x: memref<40x64xi32>, %lb: index, %ub: index) -> memref<64xi32> {
  %a = musa.malloc() : memref<40x64xi32, 1>
  %b = musa.malloc() : memref<64xi32, 1>
  musa.memcpy host_to_device %a, %x : memref<40x64xi32, 1>, memref<40x64xi32>
  %d = musa.encode_tensor i32, %a dims [64, 40] strides [256] : memref<40x64xi32, 1>
  musa.launch @sums grid [1] block [64]
      args(%d, %b, %lb, %ub : !musa.tensor_desc, memref<64xi32, 1>, index, index)
  %y = memref.alloc() : memref<64xi32>
  musa.memcpy device_to_host %y, %b : memref<64xi32>, memref<64xi32, 1>
  return %y : memref<64xi32>
}"""
ROWS = np.random.default_rng(0).integers(-99, 99, (40, 64), np.int32)


def source(**parts):
    body = Template(_KERNEL).substitute(PARTS | parts).replace("$tile", TILE)
    return _PROGRAM.replace("BODY", with_constants(body))


def expected(lb, ub):
    """Earlier rows weigh more, so that their order shows."""
    total = np.zeros(64, np.int32)
    for row in ROWS[lb : lb + 4 * len(range(lb, ub, 4))]:
        total = 2 * total + row
    return total


def with_remarks(text, *passes):
    """The module after the passes, and what they said."""
    said = []
    with listening(lambda message, _: said.append(message)):
        return transform(text, *passes), said
