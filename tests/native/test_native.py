"""What the native engine does by itself: faults, stopping, several cores, and its cache."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.diagnostics import Timeout, UsageError
from musair.driver.program import run_program
from musair.native import engine, jit, launch_record

from support.kernels import source, zeros
from support.paths import EXAMPLES

GLOBAL = "!musa.ptr<global>"
EXAMPLE = EXAMPLES / "vector_add.mlir"
ONLY_13 = "%is_13 = arith.cmpi eq, %tid, %i13 : i32"


def through(address, access="%x = simt.load %p : !musa.ptr -> i32"):
    """Thread 13 uses `address`, and the others a sound one."""
    return f"""{ONLY_13}
  %sound = musa.ptr_to_int %out_ptr : {GLOBAL}
  %number = arith.constant {address.removeprefix("+")} : i64
  %moved = arith.addi %sound, %number : i64
  %address = arith.select %is_13, %{"moved" if address[0] == "+" else "number"}, %sound : i64
  %p = musa.int_to_ptr %address : !musa.ptr
  {access}
  memref.store %x, %out[%t] : $out"""


def past_the_end(declaration, type):
    return f"""%buffer = {declaration} : {type}
  memref.store %tid, %buffer[%t] : {type}
  %x = memref.load %buffer[%t] : {type}
  memref.store %x, %out[%t] : $out"""


FAULTS = {
    "out-of-bounds": [
        "%at = arith.addi %t, %c3 : index\n memref.store %tid, %out[%at] : $out",
        "%at = arith.subi %c60, %t : index\n memref.store %tid, %out[%at] : $out",
        "%at = arith.muli %t, %t : index\n memref.store %tid, %out[%at] : $out",
        through("+68719476736"),
        through("+256", "%x = simt.atomic add %p, %i1 : !musa.ptr, i32"),
        past_the_end('simt.shared "tile"', "memref<61xi32, 3>"),
        past_the_end("simt.local", "memref<61xi32, 5>"),
        f"""%at = arith.constant dense<[0, 1, 64, 3]> : vector<4xi32>
  %v = vector.broadcast %tid : i32 to vector<4xi32>
  simt.scatter %v, %out_ptr[%at] : vector<4xi32>, {GLOBAL}, vector<4xi32>""",
        """%v = vector.broadcast %tid : i32 to vector<4xi32>
  %x = vector.extract %v[%t] : i32 from vector<4xi32>
  memref.store %x, %out[%t] : $out""",
    ],
    "misaligned": [through("+2")],
    "invalid-access": [
        through(str(address))
        for address in (0, 4096, -8, 2**47 - 8, 2**60 + 2**37, 2**62 - 8, 3 * 2**60, 7 * 2**60)
    ],
    "use-after-free": [
        f"""%p = musa.malloc(%c16) : {GLOBAL}
  simt.store %tid, %p : i32, {GLOBAL}
  musa.free %p : {GLOBAL}
  simt.store %tid, %p : i32, {GLOBAL}"""
    ],
    "division-by-zero": [
        """%divisor = arith.subi %tid, %i13 : i32
  %x = arith.remsi %i7, %divisor : i32
  memref.store %x, %out[%t] : $out"""
    ],
    "assert": ['%fine = arith.cmpi ne, %tid, %i13 : i32\n cf.assert %fine, "unlucky"'],
    "barrier-divergence": [
        f"""{ONLY_13}
  scf.if %is_13 {{
    simt.barrier
  }} else {{
    simt.barrier
  }}"""
    ],
    "warp-misuse": ["simt.warp_sync %i255"],
    "deadlock": [
        f"""scf.while : () -> () {{
    %seen = simt.load volatile %out_ptr : {GLOBAL} -> i32
    %again = arith.cmpi eq, %seen, %i0 : i32
    scf.condition(%again)
  }} do {{
    scf.yield
  }}""",
        "tme.barrier_init %i1 warps %i3\n simt.barrier\n tme.barrier_wait %i1 phase %i0",
    ],
    "barrier-misuse": ["%phase = tme.barrier_arrive %i1"],
}


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        pytest.param(kind, body, id=f"{kind}-{number}")
        for kind, bodies in FAULTS.items()
        for number, body in enumerate(bodies)
    ],
)
def test_a_fault_reads_as_the_interpreters(kind, body, either_code):
    text, reports = source(body, {"out": zeros(64)}, block=64), []
    for name in ("native", "interpreter"):
        with pytest.raises(musair.Fault) as caught:
            musair.compile(text, engine=name, check=False)(zeros(64))
        assert caught.value.kind == kind
        reports.append(str(caught.value))
    assert reports[0] == reports[1]


def endless(inside):
    body = f"""
  %far = arith.constant {2**62} : index
  %x = scf.for %k = %c0 to %far step %c1 iter_args(%sum = %tid) -> i32 {{
    {inside}
    %square = arith.muli %sum, %sum : i32
    %next = arith.addi %square, %i1 : i32
    scf.yield %next : i32
  }}
  memref.store %x, %out[%t] : $out"""
    return musair.compile(source(body, {"out": zeros(128)}, grid=4), engine="native")


def once_running(monkeypatch, action):
    """Calls `action` with the run as soon as a block has started, however long that takes."""

    def start_and_act(run, frames, workers):
        monkeypatch.undo()
        run._start(frames, workers)
        while not frames[0].is_running:
            time.sleep(0.001)
        action(run)

    monkeypatch.setattr(engine._Run, "_start", start_and_act)


@pytest.mark.parametrize("inside", ["", "simt.barrier"])
def test_a_timeout_stops_an_endless_loop(inside, monkeypatch):
    once_running(monkeypatch, lambda run: setattr(run._launch.runtime, "deadline", 0))
    with pytest.raises(Timeout, match=r"(?s)timed out after 900 s in kernel 'kernel'.*scf.for"):
        run_program(endless(inside), [zeros(128)], timeout=900)


def test_an_empty_endless_loop_is_a_deadlock():
    body = "cf.br ^again\n^again:\n cf.br ^again\n^never:"
    with pytest.raises(musair.Fault, match=r"\[deadlock\]"):
        musair.compile(source(body, {"out": zeros(1)}), engine="native")(zeros(1))


def test_an_interrupt_stops_an_endless_loop(monkeypatch):
    once_running(monkeypatch, lambda run: signal.raise_signal(signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt) as caught:
        endless("")(zeros(128))
    signal.signal(signal.SIGINT, before)
    assert "kernel 'kernel' was running here" in caught.value.__notes__[0]


@pytest.fixture
def four_workers(monkeypatch):
    monkeypatch.setattr(launch_record, "core_count", lambda: 4)
    monkeypatch.setattr(engine, "_HEAD_START_SECONDS", 0)


def test_workers_lose_no_atomic_update(four_workers):
    body = f"""
  %one = arith.constant 1.0 : f32
  %ticket = simt.atomic add %counter_ptr, %i1 : {GLOBAL}, i32
  %old = simt.atomic add %total_ptr, %one : {GLOBAL}, f32
  memref.store %ticket, %out[%t] : $out"""
    count = 1 << 21
    arrays = {"counter": zeros(1), "total": zeros(1, dtype=np.float32), "out": zeros(count)}
    text = source(body, arrays, grid=count // 64, block=64)
    counter, total, tickets = musair.compile(text, engine="native")(*arrays.values())
    assert counter == total == count
    assert_array_equal(np.sort(tickets), np.arange(count))


def test_blocks_on_several_workers_can_wait_for_one_another(four_workers):
    body = f"""
  %old = simt.atomic add %flag_ptr, %i1 : {GLOBAL}, i32
  scf.while : () -> () {{
    %seen = simt.load volatile %flag_ptr : {GLOBAL} -> i32
    %again = arith.cmpi ne, %seen, %i9600 : i32
    scf.condition(%again)
  }} do {{
    scf.yield
  }}"""
    text = source(body, {"flag": zeros(1)}, grid=300)
    assert musair.compile(text, engine="native")(zeros(1)) == 9600


def test_a_loop_whose_counter_is_in_memory_is_no_deadlock():
    body = f"""
  scf.while : () -> () {{
    %seen = simt.load volatile %count_ptr : {GLOBAL} -> i32
    %again = arith.cmpi ult, %seen, %i100000 : i32
    scf.condition(%again)
  }} do {{
    %old = simt.atomic add %count_ptr, %i1 : {GLOBAL}, i32
    scf.yield
  }}"""
    text = source(body, {"count": zeros(1)}, block=1)
    assert musair.compile(text, engine="native")(zeros(1)) == 100000


def test_threads_print_strings_from_their_own_memory(capfd):
    body = """
  %word = simt.local : memref<2xi32, 5>
  %letter = arith.addi %tid, %i97 : i32
  memref.store %letter, %word[%c0] : memref<2xi32, 5>
  %text = musa.pointer_of %word : memref<2xi32, 5> -> !musa.ptr<local>
  %n = simt.printf "%d%s ", %tid, %text : i32, !musa.ptr<local>
  memref.store %n, %out[%t] : $out"""
    text = source(body, {"out": zeros(18)}, grid=2, block=9)
    assert_array_equal(musair.compile(text, engine="native")(zeros(18)), 2)
    assert capfd.readouterr().out.split() == [f"{n}{chr(97 + n)}" for n in range(18)]


def add_vectors():
    x = np.arange(100, dtype=np.float32)
    assert_array_equal(musair.compile(EXAMPLE, engine="native")(x, x), 2 * x)


def test_a_kernel_is_compiled_once(cache, monkeypatch):
    add_vectors()
    monkeypatch.delattr(jit, "_compile")
    add_vectors()


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-100], lambda data: data[:200] + data[:199:-1]]
)
def test_a_damaged_entry_is_rebuilt(cache, damage):
    add_vectors()
    (entry,) = cache.glob("native/*")
    entry.write_bytes(damage(sound := entry.read_bytes()))
    add_vectors()
    assert entry.read_bytes() == sound


@pytest.mark.parametrize("is_wanted", [False, True])
def test_what_a_worker_compiles_is_kept_only_if_the_cache_is_wanted(cache, is_wanted):
    """Printing needs a second function, which is compiled when it is first called for."""
    text = source('simt.printf "hello"', {"out": zeros(1)}, block=1)
    musair.compile(text, engine="native", cache=is_wanted)(zeros(1))
    assert len(list(cache.glob("native/*"))) == 2 * is_wanted


def test_a_run_needs_no_cache(cache):
    cache.parent.mkdir()
    cache.write_text("A file is in the way.")
    add_vectors()


def test_concurrent_runs_share_the_cache(cache):
    command = [Path(sys.executable).with_name("musa-run"), EXAMPLE, "--seed", "1"]
    expected = subprocess.check_output(command)
    command += ["--engine", "native"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert [run.communicate()[0] for run in runs] == [expected] * 3
    assert [each.suffix for each in cache.glob("native/*")] == [".entry"]


def test_a_missing_llvmlite_names_the_extra(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("musair.native.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "llvmlite", None)
    with pytest.raises(UsageError, match=r"needs llvmlite; run pip install 'musair\[native\]'"):
        musair.compile(EXAMPLE, engine="native")


def test_a_fused_square_may_give_a_negative_zero():
    """The sum is negative and too small for an f32. Adding 0 to its -0 gives 0."""
    text = """!t = tensor<1xf32>
    func.func @main(%x: !t, %z: !t) -> (!t, !t) {
      %zero = arith.constant dense<0.0> : !t
      %fused = math.fma %x, %x, %z : !t
      %sum = arith.addf %fused, %zero : !t
      return %fused, %sum : !t, !t
    }"""
    x, z = np.float32([1.25 * 2.0**-75]), np.float32([-(2.0**-149)])
    results = musair.compile(text, engine="native")(x, z)
    assert [str(each[0]) for each in results] == ["-0.0", "0.0"]
