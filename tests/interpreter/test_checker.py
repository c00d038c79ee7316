"""Each program is silent as it stands, and faults without its `// needed` lines.

The report must name every line marked `// named`.
"""

import pytest

import musair
from musair.interpreter import engine
from musair.interpreter.checker import release_acquire
from musair.interpreter.checker.overflow import Overflow

from support.kernels import source, zeros

pytestmark = pytest.mark.both_engines

GLOBAL, SHARED = "!musa.ptr<global>", "!musa.ptr<shared>"
ROW = "memref<64xi32, 3>"
PROLOGUE = f"""
  %row = simt.shared "row" align 256 : {ROW}
  %tile = musa.pointer_of %row : {ROW} -> {SHARED}
  %lane = simt.thread_id x : index
  %neighbour = arith.xori %lane, %c1 : index
  %across = arith.xori %lane, %c32 : index
  %first = arith.cmpi eq, %lane, %c0 : index
  %low = arith.cmpi ult, %lane, %c32 : index
  %high = arith.cmpi uge, %lane, %c32 : index
  %producer = arith.cmpi eq, %t, %c64 : index
  %consumer = arith.cmpi eq, %t, %c0 : index
"""
BARRIERS = """
  scf.if %first {
    tme.barrier_init %i1 warps %i1
    tme.barrier_init %i2 warps %i2
  }
  simt.barrier
"""
LOAD = """scf.if %first {
    tme.load_bulk %tile, %out_ptr bytes %i256 barrier %i1 // named
    %phase = tme.barrier_arrive %i1
  }"""


def spin(operation, condition):
    return f"""scf.while : () -> () {{
      %seen = {operation}
      %again = arith.cmpi {condition}, %seen, %i0 : i32
      scf.condition(%again)
    }} do {{
      scf.yield
    }}"""


AWAIT = spin(f"simt.load volatile %flag_ptr : {GLOBAL} -> i32", "eq")
PUBLISH = f"%old = simt.atomic exch %flag_ptr, %i1 : {GLOBAL}, i32"


def hand_off(writer, wrong_order=""):
    """The second block writes and the first reads, so the first has to be set aside."""
    return f"""
  {writer}
  scf.if %producer {{
    {wrong_order}
    {PUBLISH}
  }}
  scf.if %consumer {{
    {AWAIT}
    %x = memref.load %out[%c1] : $out // named
  }}"""


def case(kind, body, grid=1, block=64):
    return kind, body, {"grid": grid, "block": block}


CASES = {
    "within a warp": case(
        "race",
        f"""
  memref.store %tid, %row[%lane] : {ROW} // named
  simt.warp_sync %all // needed
  %x = memref.load %row[%neighbour] : {ROW} // named""",
    ),
    "a warp sync does not reach the other warp": case(
        "race",
        f"""
  memref.store %tid, %row[%lane] : {ROW} // named
  simt.warp_sync %all
  simt.barrier // needed
  %x = memref.load %row[%across] : {ROW} // named""",
    ),
    "warp syncs at two ops meet": case(
        "race",
        f"""
  %odd = arith.index_castui %lane : index to i1
  scf.if %odd {{
    memref.store %tid, %row[%lane] : {ROW} // named
    simt.warp_sync %all // needed
  }} else {{
    simt.warp_sync %all // needed
    %x = memref.load %row[%neighbour] : {ROW} // named
  }}""",
    ),
    "any earlier reader counts, not only the last": case(
        "race",
        f"""
  memref.store %tid, %row[%lane] : {ROW}
  simt.barrier
  %x = memref.load %row[%c0] : {ROW} // named
  %last = arith.cmpi eq, %lane, %c63 : index
  simt.warp_sync %all
  simt.barrier // needed
  scf.if %last {{
    memref.store %i7, %row[%c0] : {ROW} // named
  }}""",
    ),
    "a byte of a word": case(
        "race",
        f"""
  memref.store %tid, %row[%lane] : {ROW} // named
  simt.barrier // needed
  %at = musa.ptr_add %tile, %i131 : {SHARED}, i32
  %x = simt.load %at : {SHARED} -> i8 // named""",
    ),
    "two tenants of the same bytes": case(
        "race",
        f"""
  %a = simt.shared offset 1024 : {ROW}
  %b = simt.shared offset 1024 : {ROW}
  memref.store %tid, %a[%lane] : {ROW} // named
  simt.barrier // needed
  memref.store %tid, %b[%across] : {ROW} // named""",
    ),
    "atomic against plain": case(
        "race",
        f"""
  %old = simt.atomic add %out_ptr, %i1 : {GLOBAL}, i32 // named
  simt.barrier // needed
  %x = memref.load %out[%c0] : $out // named""",
    ),
    "a hand-off with a fence on the writer's side only": case(
        "race",
        hand_off("""scf.if %producer {
    memref.store %i7, %out[%c1] : $out // named
    simt.fence device // needed
  }"""),
        grid=2,
    ),
    "a fence of the block does not reach another": case(
        "race",
        hand_off("""scf.if %producer {
    memref.store %i7, %out[%c1] : $out // named
    simt.fence block
    simt.fence device // needed
  }"""),
        grid=2,
    ),
    "a fence releases only what came before it": case(
        "race",
        hand_off("""scf.if %producer {
    simt.fence device
    memref.store %i7, %out[%c1] : $out // named
    simt.fence device // needed
  }"""),
        grid=2,
    ),
    **{
        name: case(
            "race",
            hand_off(f"""%writer = arith.cmpi eq, %t, %c100 : index
  scf.if %writer {{
    memref.store %i7, %out[%c1] : $out // named
  }}
  {order}"""),
            grid=2,
        )
        for name, order in {
            "a barrier, then one thread's fence": "simt.barrier // needed\nsimt.fence device",
            "each thread's fence, then a barrier": "simt.fence device\nsimt.barrier // needed",
        }.items()
    },
    "a spin lock between warps": case(
        "race",
        f"""
  %leader = arith.andi %lane, %c31 : index
  %leads = arith.cmpi eq, %leader, %c0 : index
  scf.if %leads {{
    {spin(f"simt.atomic_cas %flag_ptr, %i0, %i1 : {GLOBAL}, i32", "ne")}
    %x = memref.load %out[%c0] : $out // named
    %y = arith.addi %x, %i1 : i32
    memref.store %y, %out[%c0] : $out // named
    simt.fence device // needed
    %old = simt.atomic exch %flag_ptr, %i0 : {GLOBAL}, i32
  }}""",
        grid=3,
    ),
    "the last block may reset the counter": case(
        "race",
        f"""
  scf.if %first {{
    simt.fence device // needed
    %ticket = simt.atomic add %flag_ptr, %i1 : {GLOBAL}, i32 // named
    %is_last = arith.cmpi eq, %ticket, %i2 : i32
    scf.if %is_last {{
      memref.store %i0, %flag[%c0] : $flag // named
    }}
  }}""",
        grid=3,
    ),
    "a named barrier": case(
        "race",
        f"""{BARRIERS}
  memref.store %tid, %row[%lane] : {ROW} // named
  %phase = tme.barrier_arrive %i2
  tme.barrier_wait %i2 phase %phase // needed
  %x = memref.load %row[%across] : {ROW} // named""",
    ),
    "a block barrier does not end a copy": case(
        "async-hazard",
        f"""{BARRIERS}
  {LOAD}
  simt.barrier
  tme.barrier_wait %i1 phase %i0 // needed
  %x = memref.load %row[%lane] : {ROW} // named""",
    ),
    "a copy that only another warp waited for": case(
        "async-hazard",
        f"""{BARRIERS}
  {LOAD}
  scf.if %low {{
    tme.barrier_wait %i1 phase %i0
  }}
  simt.barrier // needed
  %x = memref.load %row[%lane] : {ROW} // named""",
    ),
    "refilling what a thread still reads": case(
        "async-hazard",
        f"""{BARRIERS}
  %x = memref.load %row[%lane] : {ROW} // named
  simt.barrier // needed
  {LOAD}
  tme.barrier_wait %i1 phase %i0""",
    ),
    "a wait covers only committed stores": case(
        "async-hazard",
        f"""
  memref.store %tid, %row[%lane] : {ROW}
  simt.barrier
  scf.if %first {{
    tme.store_bulk %tile, %out_ptr bytes %i256 // named
    tme.store_commit // needed
    tme.store_wait
    memref.store %i7, %row[%c0] : {ROW} // named
  }}""",
    ),
    "a store's data is seen only after the flush": case(
        "async-hazard",
        f"""
  memref.store %tid, %row[%lane] : {ROW}
  simt.barrier
  scf.if %first {{
    tme.store_bulk %tile, %out_ptr bytes %i256 // named
    tme.store_commit
    tme.store_wait
    tme.flush_l2 // needed
    %x = memref.load %out[%c5] : $out // named
  }}""",
    ),
    "use before init": case(
        "barrier-misuse",
        """
  scf.if %first {
    tme.barrier_init %i1 warps %i2 // named
  }
  simt.barrier // needed
  %phase = tme.barrier_arrive %i1 // named""",
    ),
    "an arrival that could fall into the phase before": case(
        "barrier-misuse",
        f"""{BARRIERS}
  scf.if %low {{
    %phase = tme.barrier_arrive %i1 // named
  }}
  scf.if %high {{
    tme.barrier_wait %i1 phase %i0 // needed
    %phase = tme.barrier_arrive %i1 // named
  }}""",
    ),
    "a wait that could be a phase late": case(
        "barrier-misuse",
        f"""{BARRIERS}
  scf.if %low {{
    %phase = tme.barrier_arrive %i1
  }} else {{
    tme.barrier_wait %i1 phase %i0 // named
  }}
  simt.barrier // needed
  scf.if %low {{
    %phase = tme.barrier_arrive %i1 // named
  }}""",
    ),
    "a wait that could be a phase early": case(
        "barrier-misuse",
        f"""{BARRIERS}
  scf.if %low {{
    %phase = tme.barrier_arrive %i1 // named
  }}
  simt.barrier // needed
  scf.if %high {{
    tme.barrier_wait %i1 phase %i1 // named
  }} else {{
    %phase = tme.barrier_arrive %i1
  }}""",
    ),
    "more bytes than announced": case(
        "barrier-misuse",
        f"""{BARRIERS}
  scf.if %first {{
    tme.barrier_add_trans %i1 bytes %i8 // needed
    tme.barrier_dec_trans %i1 bytes %i8 // named
  }}""",
    ),
    "going round a barrier": case(
        "barrier-divergence",
        """
  scf.if %low {
    simt.barrier // named
  }
  scf.if %low { // needed
  memref.store %tid, %out[%t] : $out // named
  } // needed""",
    ),
    "going round a barrier in a loop": case(
        "barrier-divergence",
        """
  scf.for %lap = %c0 to %c3 step %c1 {
    scf.if %low {
      simt.barrier // named
    }
    scf.if %low { // needed
    memref.store %tid, %out[%t] : $out // named
    } // needed
  }""",
    ),
    "a free while others still write": case(
        "race",
        f"""
  %slot = simt.shared : memref<1xi64, 3>
  scf.if %first {{
    %new = musa.malloc(%c256) : {GLOBAL}
    %number = musa.ptr_to_int %new : {GLOBAL}
    memref.store %number, %slot[%c0] : memref<1xi64, 3>
  }}
  simt.barrier
  %address = memref.load %slot[%c0] : memref<1xi64, 3>
  %heap = musa.int_to_ptr %address : {GLOBAL}
  simt.store %i7, %heap : i32, {GLOBAL} // named
  simt.barrier // needed
  scf.if %first {{
    musa.free %heap : {GLOBAL} // named
  }}""",
    ),
    "all read what all have added to": case(
        "race",
        f"""
  %old = simt.atomic add %flag_ptr, %i1 : {GLOBAL}, i32 // named
  simt.warp_sync %all
  simt.barrier // needed
  %x = memref.load %flag[%c0] : $flag // named""",
    ),
    "all blocks read what all have added to": case(
        "race",
        f"""
  %old = simt.atomic add %out_ptr, %i1 : {GLOBAL}, i32 // named
  simt.barrier // needed
  scf.if %first {{
    simt.fence device
    %before = simt.atomic add %flag_ptr, %i1 : {GLOBAL}, i32
    {AWAIT.replace("eq, %seen, %i0", "ne, %seen, %i3")}
  }}
  simt.barrier
  %x = memref.load %out[%c0] : $out // named""",
        grid=3,
    ),
    "bytes that no arrival has to follow": case(
        "barrier-misuse",
        f"""{BARRIERS}
  scf.if %first {{
    tme.load_bulk %tile, %out_ptr bytes %i256 barrier %i1 // named
  }}
  simt.barrier // needed
  scf.if %high {{
    %phase = tme.barrier_arrive %i1 // named
  }}
  tme.barrier_wait %i1 phase %i0""",
    ),
    "a barrier is initialised again while in use": case(
        "barrier-misuse",
        f"""{BARRIERS}
  %phase = tme.barrier_arrive %i2
  tme.barrier_wait %i2 phase %i0 // named
  simt.barrier // needed
  scf.if %first {{
    tme.barrier_init %i2 warps %i2 // named
  }}""",
    ),
    "every initialisation counts, not only the last": case(
        "barrier-misuse",
        """
  tme.barrier_init %i1 warps %i1 // named
  simt.barrier // needed
  scf.if %high {
    %phase = tme.barrier_arrive %i1 // named
  }""",
    ),
    "an async barrier passes a fence on": case(
        "race",
        hand_off(f"""{BARRIERS}
  %writes = arith.cmpi eq, %t, %c127 : index
  scf.if %writes {{
    memref.store %i7, %out[%c1] : $out // named
    simt.fence device // needed
  }}
  %phase = tme.barrier_arrive %i2
  tme.barrier_wait %i2 phase %i0"""),
        grid=2,
    ),
    "part of a squad": case(
        "warp-misuse",
        """
  %squad = arith.cmpi ult, %lane, %c128 : index
  scf.if %squad { // needed
  ref.meet 128 // named
  } // needed""",
        block=160,
    ),
    "a value from a lane that is not there": case(
        "warp-misuse",
        """
  %below = simt.shuffle down %all, %tid, %i8 : i32 // named
  %has_source = arith.cmpi ult, %lane, %c8 : index
  scf.if %has_source { // needed
  memref.store %below, %out[%t] : $out // named
  } // needed""",
        block=16,
    ),
    **{
        f"undefined {name}": case(
            "uninitialized",
            f"""
  memref.store %i1, %row[%lane] : {ROW} // needed
  %x = memref.load %row[%lane] : {ROW} // named
  {use} // named""",
        )
        for name, use in {
            "in a branch": "%c = arith.trunci %x : i32 to i1\nscf.if %c { } ",
            "as an address": "%at = arith.index_cast %x : i32 to index\n"
            "%y = memref.load %out[%at] : $out",
            "in a print": '%n = simt.printf "", %x : i32',
            "in a computed store": "%y = arith.muli %x, %i0 : i32\n"
            "memref.store %y, %out[%t] : $out",
        }.items()
    },
    "undefined through shared memory": case(
        "uninitialized",
        f"""
  %local = simt.local : memref<i32, 5>
  memref.store %i1, %local[] : memref<i32, 5> // needed
  %x = memref.load %local[] : memref<i32, 5>
  %y = arith.addi %x, %i1 : i32
  memref.store %y, %row[%lane] : {ROW}
  %z = memref.load %row[%lane] : {ROW} // named
  memref.store %z, %out[%t] : $out // named""",
    ),
    "a local array is undefined again in each iteration": case(
        "uninitialized",
        """
  scf.for %k = %c0 to %c2 step %c1 {
    %local = simt.local : memref<i32, 5>
    %is_first = arith.cmpi eq, %k, %c0 : index
    scf.if %is_first {
      memref.store %i1, %local[] : memref<i32, 5>
    }
    memref.store %i1, %local[] : memref<i32, 5> // needed
    %x = memref.load %local[] : memref<i32, 5> // named
    %n = simt.printf "", %x : i32 // named
  }""",
    ),
    "a pointer keeps its allocation": case(
        "out-of-bounds",
        f"""
  %from = musa.ptr_to_int %out_ptr : {GLOBAL}
  %to = musa.ptr_to_int %flag_ptr : {GLOBAL}
  %gap = arith.subi %to, %from : i64
  %p = musa.ptr_add %out_ptr, %gap : {GLOBAL}, i64
  scf.if %producer {{ // needed
  %x = simt.load %p : {GLOBAL} -> i32 // named
  }} // needed""",
    ),
    "division by zero": case(
        "division-by-zero",
        """
  scf.if %high { // needed
  %x = arith.divsi %i7, %tid : i32 // named
  } // needed""",
    ),
}


def program_text(body, **launch):
    return source(PROLOGUE + body, {"out": zeros(192), "flag": zeros(1)}, **launch)


def execute(text, **options):
    return musair.compile(text, **options)(zeros(192), zeros(1))


def without_needed_lines(text):
    return "\n".join(line for line in text.splitlines() if not line.endswith("// needed"))


@pytest.mark.filterwarnings("ignore:.*returned before this block barrier")
@pytest.mark.parametrize("batch_lanes", [1, 1 << 15])
@pytest.mark.parametrize("name", CASES)
def test_case(name, batch_lanes, monkeypatch):
    monkeypatch.setattr(engine, "BATCH_LANES", batch_lanes)
    kind, body, launch = CASES[name]
    text = program_text(body, **launch)
    execute(text)
    faulty = without_needed_lines(text)
    with pytest.raises(musair.Fault) as caught:
        execute(faulty)
    fault = caught.value
    assert fault.kind == kind, fault
    marked = {n for n, line in enumerate(faulty.splitlines(), 1) if line.endswith("// named")}
    assert marked <= {each.position.line for each in (fault, *fault.notes)}, fault


SILENT = {
    "a copy of a member that was never set": """
  %unset = simt.undef : i32
  memref.store %unset, %out[%t] : $out
  memref.store %i7, %out[%t] : $out""",
    "writes of one value": "memref.store %i7, %out[%c0] : $out",
    "the seed of a compare-and-swap": f"""
  %guess = memref.load %flag[%c0] : $flag
  %last = scf.while (%expected = %guess) : (i32) -> i32 {{
    %sum = arith.addi %expected, %i1 : i32
    %found = simt.atomic_cas %flag_ptr, %expected, %sum : {GLOBAL}, i32
    %again = arith.cmpi ne, %found, %expected : i32
    scf.condition(%again) %found : i32
  }} do {{
  ^retry(%found: i32):
    scf.yield %found : i32
  }}""",
    "a shuffle of a value that only its source has": """
  %nothing = simt.undef : i32
  %leader = arith.andi %lane, %c31 : index
  %leads = arith.cmpi eq, %leader, %c0 : index
  %some = arith.select %leads, %i7, %nothing : i32
  %x = simt.shuffle index %all, %some, %i0 : i32
  %y = arith.addi %x, %i1 : i32
  memref.store %y, %out[%t] : $out""",
    "undefined bits that are masked or shifted away": """
  %nothing = simt.undef : i32
  %upper = arith.shli %nothing, %i8 : i32
  %word = arith.ori %upper, %i7 : i32
  %byte = arith.andi %word, %i255 : i32
  %y = arith.addi %byte, %i1 : i32
  memref.store %y, %out[%t] : $out""",
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SILENT)
def test_silent(name):
    out, flag = execute(program_text(SILENT[name], grid=3, block=64))
    assert (out[0], flag[0]) in [(7, 0), (8, 0), (0, 192)]


def test_a_seed_of_another_address_is_no_excuse():
    body = SILENT["the seed of a compare-and-swap"].replace(
        "%flag[%c0] : $flag", "%out[%c0] : $out"
    )
    body += f"\n%old = simt.atomic add %out_ptr, %i1 : {GLOBAL}, i32"
    with pytest.raises(musair.Fault, match=r"\[race\]"):
        execute(program_text(body, block=64))


def test_returning_before_a_barrier_warns_once():
    body = CASES["going round a barrier"][1]
    with pytest.warns(musair.MusairWarning, match="threads 32-63 of block") as warned:
        execute(program_text(body, grid=3, block=64))
    assert len(warned) == 1


def test_a_race_has_its_facts_as_fields():
    text = without_needed_lines(program_text(CASES["within a warp"][1], block=64))
    execute(text, check=False)
    with pytest.raises(musair.Fault) as caught:
        execute(text)
    fault = caught.value
    assert (fault.buffer, fault.element) == ("row", 1)
    facts = [(actor.kernel, actor.block, actor.thread) for actor in fault.actors]
    assert facts == [("kernel", (0, 0, 0), (0, 0, 0)), ("kernel", (0, 0, 0), (1, 0, 0))]
    lines = [text.splitlines()[actor.position.line - 1].split()[:3] for actor in fault.actors]
    assert lines == [["%x", "=", "memref.load"], ["memref.store", "%tid,", "%row[%lane]"]]
    assert "lockstep orders nothing" in str(fault)


@pytest.mark.parametrize(("copier", "is_reported"), [("low", False), ("high", True)])
def test_computed_undefined_bytes_do_not_taint_their_neighbours(copier, is_reported):
    body = f"""
  scf.if %high {{
    %x = memref.load %row[%lane] : {ROW}
    %y = arith.addi %x, %i1 : i32
    memref.store %y, %row[%lane] : {ROW}
  }}
  scf.if %{copier} {{
    %x = memref.load %row[%lane] : {ROW}
    memref.store %x, %out[%t] : $out
    memref.store %i7, %out[%t] : $out
  }}"""
    if is_reported:
        with pytest.raises(musair.Fault, match="uninitialized value is used in a store"):
            execute(program_text(body, block=64))
    else:
        assert execute(program_text(body, block=64))[0].sum() == 7 * 32


def test_an_undefined_result_is_reported():
    text = program_text(f"%x = memref.load %row[%lane] : {ROW}\nmemref.store %x, %out[%t] : $out")
    with pytest.raises(musair.Fault, match="32 of the 192 elements of result 0 are uninitialized"):
        execute(text)


STREAMS = """
simt.kernel @write(%p: !musa.ptr<global>) {{
  %one = arith.constant 1 : i32
  simt.store %one, %p : i32, !musa.ptr<global>
  simt.return
}}
simt.kernel @read(%p: !musa.ptr<global>) {{
  %x = simt.load %p : !musa.ptr<global> -> i32
  simt.return
}}
func.func @main() {{
  %size = arith.constant 4 : index
  %p = musa.malloc(%size) : !musa.ptr<global>
  %a = musa.stream_create
  %b = musa.stream_create
  %free = musa.stream_create non_blocking
  %event = musa.event_create
  musa.launch @write grid [1] block [1] {first} args(%p : !musa.ptr<global>)
  {between}
  musa.launch @read grid [1] block [1] {second} args(%p : !musa.ptr<global>)
  return
}}"""
RECORD, WAIT = "musa.event_record %event stream %a", "musa.event_wait %event stream %b"


def test_a_stream_race_names_both_threads():
    text = """
simt.kernel @fill(%a: memref<8xi32, 1>, %first: index, %x: i32) {
  %t = simt.thread_id x : index
  %b = simt.block_id x : index
  %two = arith.addi %b, %b : index
  %start = arith.addi %two, %first : index
  %i = arith.addi %start, %t : index
  memref.store %x, %a[%i] : memref<8xi32, 1>
  simt.return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %i1 = arith.constant 1 : i32
  %i2 = arith.constant 2 : i32
  %a = musa.malloc() : memref<8xi32, 1>
  %s = musa.stream_create
  %u = musa.stream_create
  musa.launch @fill grid [2] block [2] stream %s args(%a, %c3, %i1 : memref<8xi32, 1>, index, i32)
  musa.launch @fill grid [2] block [2] stream %u args(%a, %c0, %i2 : memref<8xi32, 1>, index, i32)
  return
}"""
    with pytest.raises(musair.Fault) as caught:
        musair.compile(text)()
    fault = caught.value
    assert (fault.kind, fault.buffer, fault.element) == ("race", "a", 3)
    assert [(actor.block[0], actor.thread[0]) for actor in fault.actors] == [(1, 1), (0, 0)]


@pytest.mark.parametrize("kind", ["", "non_blocking"])
def test_a_memset_from_before_the_first_stream(kind):
    kernels = STREAMS[: STREAMS.index("func.func")].format()
    program = musair.compile(f"""{kernels}
func.func @main() {{
  %size = arith.constant 4 : index
  %zero = arith.constant 0 : i8
  %p = musa.malloc(%size) : {GLOBAL}
  musa.memset %p, %zero bytes %size : {GLOBAL}
  %s = musa.stream_create {kind}
  musa.launch @read grid [1] block [1] stream %s args(%p : {GLOBAL})
  return
}}""")
    if kind:
        with pytest.raises(musair.Fault, match=r"(?s)\[race\].*a memset in the default stream"):
            program()
    else:
        program()
        assert len(program.stats["launches"]) == 1


def test_ragged_trip_counts_around_a_barrier_only_warn():
    body = """
  scf.for %i = %lane to %c100 step %c64 {
    simt.barrier
    memref.store %tid, %out[%i] : $out
  }"""
    with pytest.warns(musair.MusairWarning, match="threads 36-63 of block"):
        execute(program_text(body, block=64))


def test_the_blocks_at_a_grid_barrier_share_one_search(monkeypatch):
    learned = []
    learn = release_acquire._Search._learn
    monkeypatch.setattr(
        release_acquire._Search, "_learn", lambda *both: learned.append(learn(*both))
    )
    body = f"""
  memref.store %tid, %out[%t] : $out
  simt.fence device
  simt.barrier
  scf.if %first {{
    %before = simt.atomic add %flag_ptr, %i1 : {GLOBAL}, i32
    {AWAIT.replace("eq, %seen, %i0", "ne, %seen, %i48")}
  }}
  simt.barrier
  %mirror = arith.subi %c191, %t : index
  %x = memref.load %out[%mirror] : $out"""
    execute(program_text(body, grid=48, block=4))
    assert 0 < len(learned) < 3 * 192


def test_work_does_not_grow_with_the_square_of_the_threads_or_laps(monkeypatch):
    pairs = []
    find = Overflow.find

    def counting(self, cells):
        for found in find(self, cells):
            pairs.append(len(found[0]))
            yield found

    monkeypatch.setattr(Overflow, "find", counting)
    body = f"""
  scf.for %lap = %c0 to %c20 step %c1 {{
    %old = simt.atomic add %flag_ptr, %i1 : {GLOBAL}, i32
    simt.barrier
    %x = memref.load %flag[%c0] : $flag
    simt.barrier
  }}"""
    execute(program_text(body, block=512))
    # Twice a lap, one lane of each of 16 warps asks about 512 threads, on at most two levels.
    assert 0 < sum(pairs) <= 20 * 2 * 16 * 512 * 2


@pytest.mark.parametrize(
    ("first", "between", "second", "races"),
    [
        ("stream %a", "", "stream %a", False),
        ("stream %a", "", "stream %b", True),
        ("stream %a", "", "", False),
        ("", "", "stream %a", False),
        ("", "", "stream %free", True),
        ("stream %free", "", "", True),
        ("stream %a", f"{RECORD} {WAIT}", "stream %b", False),
        ("stream %a", f"{WAIT} {RECORD}", "stream %b", True),
        ("stream %a", f"{RECORD} musa.event_synchronize %event", "stream %b", False),
        ("stream %a", "musa.stream_synchronize %a", "stream %b", False),
        ("stream %a", "musa.stream_synchronize %b", "stream %b", True),
        ("stream %free", "musa.device_synchronize", "stream %b", False),
    ],
)
def test_streams(first, between, second, races):
    program = musair.compile(STREAMS.format(first=first, between=between, second=second))
    if races:
        with pytest.raises(musair.Fault, match=r"(?s)kernel 'read'.*\[race\].*kernel 'write'"):
            program()
    else:
        program()
        assert len(program.stats["launches"]) == 2
