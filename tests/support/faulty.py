"""A small program for each kind of fault."""

from support.engines import GLOBAL, SHARED, program


def kernel(body, **options):
    return program(body, {}, {"out": 8192}, shared={"tile": 8192}, **options)


def in_some_threads(body, count, name="some"):
    return f"%{name} = arith.cmpi ult, %thread, %c{count} : i32\nscf.if %{name} {{\n{body}\n}}"


def store_at(offset):
    return f"""%at = musa.ptr_add %out, %c{offset} : {GLOBAL}, i32
        simt.store %c1, %at : i32, {GLOBAL}"""


FREE = f"musa.free %out : {GLOBAL}"
OVERLAP = f"""%one = arith.constant 1 : i32
    %two = arith.constant 2 : index
    %next = musa.ptr_add %out, %one : {GLOBAL}, i32
    musa.memcpy device_to_device %next, %out bytes %two : {GLOBAL}, {GLOBAL}"""
MANY = """%bytes = musa.device_property "l2_bytes"
    %many = arith.index_cast %bytes : i64 to index"""
START = "tme.barrier_init %c1 warps %c1\nsimt.barrier"
ACC, A, B = "!tce.acc<sqmma, 64x64x32, f32>", "!tce.desc<sqmma, a, f16>", "!tce.desc<sqmma, b, f16>"
# The tile is loaded with no swizzle, and read with one.
MISMATCH = f"""
    {in_some_threads("tme.barrier_init %c1 warps %c4", 32)}
    simt.barrier
    {in_some_threads("tme.load_bulk %tile, %out bytes %c8192 barrier %c1", 32, "again")}
    %phase = tme.barrier_arrive %c1
    tme.barrier_wait %c1 phase %phase
    %acc = tce.accumulator : {ACC}
    %a = tce.sqmma.desc %tile stride %c64 granularity %c16 : {A}
    %b = tce.sqmma.desc %tile stride %c128 granularity %c32 : {B}
    tce.sqmma.mma %acc, %a, %b order row, row : {ACC}, {A}, {B}"""
PROGRAMS = {
    "out-of-bounds": kernel(store_at(8192)),
    "misaligned": kernel(store_at(2)),
    "use-after-free": kernel(store_at(0), host=FREE),
    "invalid-free": kernel("", host=f"{FREE}\n{FREE}"),
    "invalid-access": kernel("", host="%second = arith.constant 1 : i32\nmusa.set_device %second"),
    "uninitialized": kernel(
        f"""%x = simt.load %tile : {SHARED} -> i32
        %y = arith.addi %x, %c1 : i32
        simt.store %y, %out : i32, {GLOBAL}"""
    ),
    "race": kernel(f"simt.store %thread, %out : i32, {GLOBAL}"),
    "async-hazard": kernel(f"{START}\ntme.load_bulk %tile, %out bytes %c256 barrier %c1"),
    "barrier-divergence": kernel(f"{in_some_threads('simt.barrier', 32)}\n{store_at(0)}", block=64),
    "barrier-misuse": kernel("%phase = tme.barrier_arrive %c1"),
    "deadlock": kernel(f"{START}\ntme.barrier_wait %c1 phase %c0"),
    "warp-misuse": kernel("simt.warp_sync %c1"),
    "layout-mismatch": kernel(MISMATCH, block=128),
    "invalid-launch": kernel("", block="%many", host=MANY),
    "division-by-zero": kernel(
        f"%x = arith.divui %c1, %thread : i32\nsimt.store %x, %out : i32, {GLOBAL}"
    ),
    "assert": kernel('%no = arith.cmpi ult, %thread, %c4 : i32\ncf.assert %no, "few"'),
    "undefined-behavior": kernel("", host=OVERLAP),
    "leak": kernel(""),
}
# It gets a warning.
RETURNS_EARLY = kernel(in_some_threads("simt.barrier", 32), block=64)

# Three kernels, each of which is launched twice. The comments name what is wrong.
SEVERAL = """\
func.func private @put(%out: memref<64xi32, 1>, %x: i32) attributes {musa.device} {
  %c0 = arith.constant 0 : index
  memref.store %x, %out[%c0] : memref<64xi32, 1> // race
  return
}
simt.kernel @library(%out: memref<64xi32, 1>) {
  %t = simt.thread_id x : i32
  func.call @put(%out, %t) : (memref<64xi32, 1>, i32) -> ()
  simt.return
}
simt.kernel @early(%out: memref<64xi32, 1>) {
  %t = simt.thread_id x : i32
  %c32 = arith.constant 32 : i32
  %is_low = arith.cmpi ult, %t, %c32 : i32
  scf.if %is_low {
    simt.barrier // warning
  }
  simt.return
}
simt.kernel @unset(%out: memref<64xi32, 1>) {
  %t = simt.thread_id x : index
  %tile = simt.shared : memref<64xi32, 3>
  %x = memref.load %tile[%t] : memref<64xi32, 3>
  %y = arith.muli %x, %x : i32
  memref.store %y, %out[%t] : memref<64xi32, 1> // uninitialized
  simt.return
}
func.func @main() -> memref<64xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %out = musa.malloc() : memref<64xi32, 1>
  scf.for %i = %c0 to %c2 step %c1 {
    musa.launch @library grid [2] block [64] args(%out : memref<64xi32, 1>)
    musa.launch @early grid [2] block [64] args(%out : memref<64xi32, 1>)
    musa.launch @unset grid [1] block [64] args(%out : memref<64xi32, 1>)
  }
  %result = memref.alloc() : memref<64xi32>
  musa.memcpy device_to_host %result, %out : memref<64xi32>, memref<64xi32, 1>
  return %result : memref<64xi32>
}
"""


def line_of(mark, text=SEVERAL):
    (number,) = (n for n, line in enumerate(text.splitlines(), 1) if line.endswith(f"// {mark}"))
    return number
