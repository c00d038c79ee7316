"""Arguments and constants are used in place, and nobody can tell."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.driver.device import Device
from musair.driver.signature import Signature, find_entry
from musair.driver.source import load_module
from musair.runtime.memory import AddressSpace
from musair.runtime.options import ENGINES, RunOptions
from musair.runtime.transfers import Transfers

from support.paths import EXAMPLES

on_each_engine = pytest.mark.parametrize("engine", ENGINES)

TYPES = "!h = memref<32xi32>\n!d = memref<32xi32, 1>\n!p = !musa.ptr<global>\n"
# Each leaves `x + y` in `y`, and reaches `y` in a way of its own.
WAYS = {
    "directly": "%to = musa.ptr_add %y, %at : !p, i32",
    "by_choice": """%no = arith.cmpi slt, %at, %at : i32
        %base = arith.select %no, %x, %y : !p
        %to = musa.ptr_add %base, %at : !p, i32""",
    "by_branch": """cf.br ^next(%y : !p)
        ^next(%base: !p):
        %to = musa.ptr_add %base, %at : !p, i32""",
    "by_distance": """%low = musa.ptr_to_int %x : !p
        %high = musa.ptr_to_int %y : !p
        %apart = arith.subi %high, %low : i64
        %stray = musa.ptr_add %x, %apart : !p, i64
        %number = musa.ptr_to_int %stray : !p
        %base = musa.int_to_ptr %number : !p
        %to = musa.ptr_add %base, %at : !p, i32""",
    "by_call": "%to = func.call @moved(%y, %at) : (!p, i32) -> !p",
}
MOVED = """func.func private @moved(%base: !p, %at: i32) -> !p attributes {musa.device} {
  %to = musa.ptr_add %base, %at : !p, i32
  return %to : !p
}"""


def adder(name):
    return f"""simt.kernel @{name}(%x: !p, %y: !p) {{
  %t = simt.thread_id x : i32
  %four = arith.constant 4 : i32
  %at = arith.muli %t, %four : i32
  %from = musa.ptr_add %x, %at : !p, i32
  {WAYS[name]}
  %a = simt.load %from : !p -> i32
  %b = simt.load %to : !p -> i32
  %sum = arith.addi %a, %b : i32
  simt.store %sum, %to : i32, !p
  simt.return
}}
"""


def random_program(rng, held):
    """Copies, stores and launches among three host and three device buffers, and NumPy's result.

    `h0` and `h1` are arguments, and `h2` is a variable of the module.
    """
    lines = ["%h2 = memref.get_global @variable : !h", "%byte = arith.constant 0 : i8"]
    lines += ["%first = arith.constant 0 : index", "%half = arith.constant 64 : index"]
    start = held["h2"].tolist()
    for n in range(3):
        lines += [
            f"%d{n} = musa.malloc() : !d",
            f"%p{n} = musa.pointer_of %d{n} : !d -> !p",
            f"musa.memcpy host_to_device %d{n}, %h{n} : !d, !h",
        ]
        held[f"d{n}"] = held[f"h{n}"].copy()
    for step in range(14):
        (a, b), way = rng.permutation(3)[:2], rng.choice(list(WAYS))
        da, db, hb = held[f"d{a}"], held[f"d{b}"], held[f"h{b}"]
        line, to, values = [
            (f"musa.memcpy host_to_device %d{a}, %h{b} : !d, !h", da, hb),
            (f"musa.memcpy host_to_device %d{a}, %h{b} bytes %half : !d, !h", da[:16], hb[:16]),
            (f"musa.memcpy device_to_host %h{b}, %d{a} : !h, !d", hb, da),
            (f"musa.memcpy device_to_device %d{a}, %d{b} : !d, !d", da, db),
            (f"musa.memset %d{a}, %byte : !d", da, 0),
            (f"memref.copy %h{a}, %h{b} : !h to !h", hb, held[f"h{a}"]),
            (f"memref.store %step{step}, %h{b}[%first] : !h", hb[:1], step),
            (f"musa.launch @{way} grid [1] block [32] args(%p{a}, %p{b} : !p, !p)", db, da + db),
        ][rng.choice([0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 7, 7])]
        lines += [f"%step{step} = arith.constant {step} : i32", line]
        to[:] = values
    for n in range(3):
        lines += [
            f"%r{n} = memref.alloc() : !h",
            f"musa.memcpy device_to_host %r{n}, %d{n} : !h, !d",
        ]
    body = "\n".join(lines)
    return f"""{TYPES}{MOVED}
{"".join(map(adder, WAYS))}
memref.global @variable : !h = dense<{start}>
func.func @main(%h0: !h, %h1: !h) -> (!h, !h, !h, !h, !h) {{
{body}
  return %h1, %h2, %r0, %r1, %r2 : !h, !h, !h, !h, !h
}}"""


@pytest.mark.parametrize("seed", range(8))
@on_each_engine
def test_each_buffer_behaves_as_a_copy(engine, seed):
    rng = np.random.default_rng(seed)
    given = rng.integers(100, size=(3, 32), dtype=np.int32)
    held = {f"h{n}": row.copy() for n, row in enumerate(given)}
    program = musair.compile(random_program(rng, held), engine=engine)
    for _ in range(2):
        written_back, returned = given[:2].copy()
        results = program(written_back, returned)
        assert_array_equal(results, [held[name] for name in ("h1", "h2", "d0", "d1", "d2")])
        assert_array_equal(written_back, held["h0"])
        assert_array_equal(returned, given[1])
        assert not any(np.shares_memory(each, returned) for each in results)


@on_each_engine
def test_a_store_through_a_descriptor_leaves_the_argument_as_it_is(engine):
    text = (EXAMPLES / "tme_copy.mlir").read_text()
    text = text.replace("@main(%input:", "@main(%other: memref<70x100xf32>, %input:")
    upload = "musa.memcpy host_to_device %copy, %other : memref<70x100xf32, 1>, memref<70x100xf32>"
    text = text.replace("  %from = ", f"{upload}\n%from = ")
    other, x = np.zeros((70, 100), np.float32), np.ones((70, 100), np.float32)
    assert_array_equal(musair.compile(text, engine=engine)(other, x), x)
    assert not other.any()


KEEP = f"""{TYPES}{adder("directly")}
func.func @upload(%x: !h) -> !d {{
  %kept = musa.malloc() : !d
  musa.memcpy host_to_device %kept, %x : !d, !h
  return %kept : !d
}}
func.func @double(%borrowed: !p, %x: !h) -> !h {{
  musa.launch @directly grid [1] block [32] args(%borrowed, %borrowed : !p, !p)
  return %x : !h
}}"""


@on_each_engine
def test_what_stays_on_a_device_does_not_follow_the_array(engine):
    device, x = Device(options=RunOptions(engine=engine)), np.arange(32, dtype=np.int32)
    (kept,) = device.call(device.load(KEEP), "upload", [x]).results
    x[:] = 0
    assert_array_equal(device.download(kept), np.arange(32))


@on_each_engine
def test_an_argument_does_not_follow_a_buffer_that_borrows_its_memory(engine):
    device, x = Device(options=RunOptions(engine=engine)), np.arange(32, dtype=np.int32)
    (returned,) = device.call(device.load(KEEP), "double", [device.borrow(x), x]).results
    assert_array_equal(returned, np.arange(32))
    assert_array_equal(x, 2 * np.arange(32))


@pytest.mark.parametrize("source", ["argument", "resource", "dense", "splat"])
@on_each_engine
def test_a_call_does_not_copy_a_table_that_it_only_reads(engine, source):
    table = np.arange(1 << 20, dtype=np.int32) * (source != "splat") + 7
    type, digits = f"tensor<{len(table)}xi32>", table.tobytes().hex()
    value = {"resource": "dense_resource<w>", "dense": f'dense<"0x{digits}">'}.get(
        source, "dense<7>"
    )
    text = f"""func.func @main(%argument: {type}, %at: tensor<8xi32>) -> tensor<8xi32> {{
  %constant = arith.constant {value} : {type}
  %found = linalg.map ins(%at : tensor<8xi32>) outs(%at : tensor<8xi32>) (%i: i32, %out: i32) {{
    %index = arith.index_cast %i : i32 to index
    %v = tensor.extract {"%argument" if source == "argument" else "%constant"}[%index] : {type}
    linalg.yield %v : i32
  }}
  return %found : tensor<8xi32>
}}
{{-# dialect_resources: {{ builtin: {{ w: "0x04000000{digits}" }} }} #-}}"""
    program, at = musair.compile(text, engine=engine, check=False), np.arange(8, dtype=np.int32)
    program(table, at)
    tracemalloc.start()
    try:
        assert_array_equal(program(table, 1000 * at), table[1000 * at])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # The device's buffer is allocated, though it is never touched.
    assert peak < 1.5 * table.nbytes


@on_each_engine
def test_weights_are_not_copied_for_sharing_a_buffer(engine, monkeypatch):
    """The second is smaller than the first, and the result has the size of the second."""
    text = """!big = tensor<20000xf32>
!small = tensor<17000xf32>
func.func @main(%a: !big, %b: !small) -> !small {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %sum = linalg.reduce { arith.addf } ins(%a : !big) outs(%zero : tensor<f32>) dimensions = [0]
  %total = linalg.reduce { arith.addf } ins(%b : !small) outs(%sum : tensor<f32>) dimensions = [0]
  %empty = tensor.empty() : !small
  %one = tensor.extract %total[] : tensor<f32>
  %all = linalg.fill ins(%one : f32) outs(%empty : !small) -> !small
  return %all : !small
}"""
    copied, write, unshare = [], Transfers._write, AddressSpace.make_writable

    def watched_write(transfers, work, to, data, *rest):
        write(transfers, work, to, data, *rest)
        if not data.flags.writeable and not np.shares_memory(to.allocation.data, data):
            copied.append(len(data))

    def watched_unshare(memory, allocation):
        if not allocation.data.flags.writeable:
            copied.append(allocation.size)
        unshare(memory, allocation)

    monkeypatch.setattr(Transfers, "_write", watched_write)
    monkeypatch.setattr(AddressSpace, "make_writable", watched_unshare)
    a, b = np.ones(20000, np.float32), np.full(17000, 2, np.float32)
    assert_array_equal(musair.compile(text, engine=engine)(a, b), np.full(17000, a.sum() + b.sum()))
    assert copied == []


def test_seeded_arguments_are_those_of_numpy():
    types = "tensor<9001xf32>, tensor<5xi8>, f64, tensor<0xf32>, tensor<7xbf16>, tensor<9xf16>, i1"
    parameters = ", ".join(f"%a{n}: {type}" for n, type in enumerate(types.split(", ")))
    module = load_module(f"func.func @main({parameters}) {{ return }}")
    rng = np.random.default_rng(5)
    wanted = [
        rng.uniform(-1, 1, 9001).astype(np.float32),
        rng.integers(8, size=5).astype(np.int8),
        rng.uniform(-1, 1, ()),
        rng.uniform(-1, 1, 0).astype(np.float32),
        rng.uniform(-1, 1, 7).astype(ml_dtypes.bfloat16),
        rng.uniform(-1, 1, 9).astype(np.float16),
        rng.integers(2, size=()).astype(bool),
    ]
    found = Signature.of(find_entry(module, None)).random_arguments(5)
    for array, expected in zip(found, wanted, strict=True):
        assert_array_equal(array, expected, strict=True)
