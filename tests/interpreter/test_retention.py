"""Work that is over leaves nothing behind, even if Python's cycle collector never runs."""

import gc
from contextlib import nullcontext

import pytest

import musair
from musair.diagnostics import Position
from musair.dialects.musa import Space
from musair.driver.program import run_program
from musair.runtime import footprints
from musair.runtime.device import Runtime
from musair.runtime.memory import AddressSpace, Source

BUFFER = "memref<64xi32, 1>"
PROGRAM = f"""
simt.kernel @step(%cells: {BUFFER}, %shift: index) {{
  %t = simt.thread_id x : index
  %tile = simt.shared : memref<64xi32, 3>
  %at = arith.addi %t, %shift : index
  %old = memref.load %cells[%at] : {BUFFER}
  memref.store %old, %tile[%t] : memref<64xi32, 3>
  simt.barrier
  %one = arith.constant 1 : i32
  %new = arith.addi %old, %one : i32
  memref.store %new, %cells[%t] : {BUFFER}
  simt.return
}}
func.func @main(%times: index, %shift: index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i8
  %cells = musa.malloc() : {BUFFER}
  musa.memset %cells, %zero : {BUFFER}
  musa.device_synchronize
  SET_UP
  scf.for %i = %c0 to %times step %c1 {{
    BODY
  }}
  %first_device = arith.constant 0 : i32
  musa.set_device %first_device
  musa.launch @step grid [1] block [64] args(%cells, %shift : {BUFFER}, index)
  return
}}
"""


def launch(stream=""):
    where = stream and f"stream {stream}"
    return f"musa.launch @step grid [1] block [64] {where} args(%cells, %c0 : {BUFFER}, index)"


def clear(stream=""):
    return f"musa.memset %cells, %zero {stream and f'stream {stream}'} : {BUFFER}"


LOOPS = {
    "launches": ([], [launch()]),
    "launches in a stream": (["%s = musa.stream_create"], [launch("%s")]),
    "memsets": ([], [clear()]),
    "streams that are waited for": (
        [],
        [
            "%s = musa.stream_create",
            clear("%s"),
            "musa.stream_synchronize %s",
            "musa.stream_destroy %s",
        ],
    ),
    "streams that are abandoned": (
        [],
        ["%s = musa.stream_create", clear("%s"), "musa.stream_destroy %s"],
    ),
    "streams in a chain": (
        ["%e = musa.event_create"],
        [
            "%s = musa.stream_create",
            "musa.event_wait %e stream %s",
            clear("%s"),
            "musa.event_record %e stream %s",
            "musa.stream_destroy %s",
        ],
    ),
    "streams that the default stream joins": (
        [],
        [
            "%s = musa.stream_create non_blocking",
            "%e = musa.event_create",
            clear("%s"),
            "musa.event_record %e stream %s",
            "musa.event_wait %e",
            "musa.stream_destroy %s",
            "musa.event_destroy %e",
        ],
    ),
    "allocations": ([], [f"%more = musa.malloc() : {BUFFER}", f"musa.free %more : {BUFFER}"]),
}


def compiled(loop, engine="interpreter"):
    set_up, body = ("\n".join(lines) for lines in LOOPS[loop])
    return musair.compile(PROGRAM.replace("SET_UP", set_up).replace("BODY", body), engine=engine)


@pytest.fixture
def no_collector():
    # What exists already is left out of the collections that the tests ask for.
    gc.freeze()
    gc.disable()
    yield
    gc.enable()
    gc.unfreeze()


@pytest.mark.parametrize("engine", ["interpreter", "native"])
@pytest.mark.parametrize("shift", [0, 1], ids=["clean", "faulty"])
def test_a_call_leaves_no_cycles(no_collector, engine, shift):
    program = compiled("launches in a stream", engine)
    for _ in range(2):
        gc.collect()
        with pytest.raises(musair.Fault) if shift else nullcontext():
            program(3, shift)
    assert gc.collect() == 0


@pytest.mark.parametrize("loop", LOOPS)
def test_a_longer_loop_keeps_no_more_objects(no_collector, monkeypatch, loop):
    monkeypatch.setattr(footprints, "_SPARE_SITES", 2)
    counts = []
    monkeypatch.setattr(Runtime, "set_device", lambda *_: counts.append(len(gc.get_objects())))
    program = compiled(loop)
    for times in (10, 10, 110):
        run_program(program, [times, 0], keeps_statistics=False)
    assert counts[2] - counts[1] < 50


def test_a_freed_allocation_can_still_be_named():
    memory, freed_at = AddressSpace(tracks_undefined=True), Position("a.mu", 7, 1)
    bases = []
    for size in (8, 24):
        allocation = memory.allocate("tile", Space.GLOBAL, size, Source.MALLOC)
        bases.append(allocation.base)
        memory.release(allocation, freed_at)
    found = [memory.find(base + 4) for base in bases]
    assert [(a.name, a.base, a.size, a.is_freed, a.freed_at) for a in found] == [
        ("tile", bases[0], 8, True, freed_at),
        ("tile", bases[1], 24, True, freed_at),
    ]
