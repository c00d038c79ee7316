"""Emitted scopes, orders and copies keep their meaning, and nvcc takes them."""

import numpy as np

from support.emitted import built, command, emit, execute, needs_nvcc
from support.kernels import source, zeros

GLOBAL = "!musa.ptr<global>"
# The first block hands its copies to the second, and all threads count themselves.
BODY = f"""
  %lane = simt.thread_id x : index
  %rows = simt.shared align 16 : memref<32x8xi32, 3>
  %row = musa.pointer_of %rows[%lane, %c0] : memref<32x8xi32, 3> -> !musa.ptr<shared>
  %count = musa.pointer_of %words[%c1] : $words -> {GLOBAL}
  %least = musa.pointer_of %words[%c2] : $words -> {GLOBAL}
  %ticket = simt.atomic add %count, %i1 scope system order relaxed : {GLOBAL}, i32
  %real = arith.constant -2.0 : f32
  %old = simt.atomic min %least, %real scope system : {GLOBAL}, f32
  %is_first = arith.cmpi ult, %t, %c32 : index
  scf.if %is_first {{
    simt.copy_async %row, %in_ptr bytes 32 reads %tid
    simt.copy_wait
    %all_of_it = simt.load %row : !musa.ptr<shared> -> vector<8xi32>
    vector.store %all_of_it, %out[%lane, %c0] : $out, vector<8xi32>
    simt.barrier
    simt.store %i1, %words_ptr order release : i32, {GLOBAL}
  }} else {{
    scf.while : () -> () {{
      %seen = simt.load %words_ptr order acquire : {GLOBAL} -> i32
      %is_unset = arith.cmpi eq, %seen, %i0 : i32
      scf.condition(%is_unset)
    }} do {{
      scf.yield
    }}
    %first = musa.pointer_of %out[%lane, %c0] : $out -> {GLOBAL}
    %before = simt.atomic xor %first, %i255 scope block : {GLOBAL}, i32
  }}
  %may_meet = simt.is_cooperative
  %is_shared = musa.ptr_is %in_ptr, <shared> : {GLOBAL}
  %never = arith.ori %may_meet, %is_shared : i1
  scf.if %never {{
    simt.require_cooperative
  }}"""
ARRAYS = {
    "in": np.arange(1, 33, dtype=np.uint8).view(np.int32),
    "out": zeros(32, 8),
    "words": zeros(3),
}
TEXT = source(BODY, ARRAYS, grid=2)


def test_the_emitted_program_is_right_and_silent(tmp_path):
    (_, out, words), _ = execute(built(tmp_path, TEXT), list(ARRAYS.values()), 3)
    wanted = np.tril(np.tile(np.arange(1, 33, dtype=np.uint8), (32, 1)), -1)
    wanted[:, 0] ^= 255
    np.testing.assert_array_equal(out.view(np.uint8), wanted)
    assert (*words[:2], words[2:].view(np.float32)) == (1, 64, -2)
    text = (tmp_path / "program.mu").read_text()
    assert all(name in text for name in ("atomicAdd_system", "atomicCAS_system", "atomicXor_block"))


@needs_nvcc
def test_nvcc_takes_it(tmp_path):
    program = emit(tmp_path, TEXT, "--emit-cuda")
    command("nvcc", "-arch=sm_80", "--ptx", program, "-o", tmp_path / "program.ptx")
    text = (tmp_path / "program.ptx").read_text()
    assert all(name in text for name in ("cp.async", "atom.global.sys", "atom.global.cta"))
