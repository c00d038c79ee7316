"""The public analyses. A value's name says what the test expects of it."""

import pytest
from xdsl.traits import MemoryEffectKind

from musair.analysis.effects import effects, is_convergent, may_write
from musair.analysis.uniformity import Uniformity, Varies
from musair.driver.source import load_module

WANTED = {"never": Varies.NEVER, "block": Varies.BY_BLOCK, "thread": Varies.BY_THREAD}
START = """%thread_id = simt.thread_id x : index
    %block_id = simt.block_id x : index
    %never_one = arith.constant 1 : index
    %thread_flag = arith.cmpi eq, %thread_id, %never_one : index
    %block_flag = arith.cmpi eq, %block_id, %never_n : index"""


def kernel(body):
    parameters = "%never_n: index, %never_m: memref<?xindex, 1>"
    return load_module(f"simt.kernel @k({parameters}) {{ {START} {body} simt.return }}").ops.first


@pytest.mark.parametrize(
    "body",
    [
        """%never_size = simt.block_dim x : index
        %block_loaded = memref.load %never_m[%never_n] : memref<?xindex, 1>
        %thread_loaded = memref.load %never_m[%thread_id] : memref<?xindex, 1>
        %block_tile = simt.shared : memref<4xindex, 3>
        %thread_own = simt.local : memref<4xindex, 5>
        %thread_read = memref.load %thread_own[%never_one] : memref<4xindex, 5>
        %block_count = simt.barrier_vote count %thread_flag : i32
        %thread_mask = simt.activemask {control = "never"}
        %thread_undefined = simt.undef : i32""",
        """%thread_chosen = scf.if %thread_flag -> (index) {
          %never_inside = arith.addi %never_n, %never_n {control = "thread"} : index
          scf.yield %never_inside : index
        } else {
          scf.yield %never_n : index
        }
        %r:2 = scf.for %block_i = %block_id to %never_n step %never_one
            iter_args(%block_a = %never_n, %thread_b = %never_n) -> (index, index) {
          simt.barrier {control = "block"}
          scf.yield %block_a, %thread_id : index, index
        }""",
        """%thread_last = scf.while (%thread_i = %never_one) : (index) -> index {
          %thread_more = arith.cmpi slt, %thread_i, %thread_id {control = "thread"} : index
          scf.condition(%thread_more) %thread_i : index
        } do {
        ^next(%thread_j: index):
          %thread_next = arith.addi %thread_j, %never_one : index
          scf.yield %thread_next : index
        }""",
        """cf.br ^loop(%never_one : index)
        ^loop(%never_i: index):
          cf.cond_br %thread_flag, ^some, ^join(%never_one : index)
        ^some:
          simt.fence block {control = "thread"}
          cf.br ^join(%never_n : index)
        ^join(%thread_chosen: index):
          simt.barrier {control = "never"}
          %never_next = arith.addi %never_i, %never_one : index
          %never_more = arith.cmpi slt, %never_next, %never_n : index
          cf.cond_br %never_more, ^loop(%never_next : index), ^done
        ^done:""",
        """cf.br ^loop
        ^loop:
          %thread_polled = memref.load %never_m[%never_n] {control = "thread"} : memref<?xindex, 1>
          cf.cond_br %thread_flag, ^after, ^loop
        ^after:
          simt.barrier {control = "never"}
          cf.cond_br %block_flag, ^early, ^done
        ^early:
          simt.return
        ^done:
          simt.barrier {control = "block"}""",
    ],
    ids=["sources", "scf", "while", "join", "exits"],
)
def test_uniformity(body):
    function = kernel(body)
    uniformity = Uniformity(function)
    for op in function.walk():
        arguments = [each for region in op.regions for b in region.blocks for each in b.args]
        for value in (*op.results, *arguments):
            if (prefix := (value.name_hint or "").partition("_")[0]) in WANTED:
                assert uniformity.of(value) is WANTED[prefix], value.name_hint
        if control := op.attributes.get("control"):
            assert uniformity.control_of(op) is WANTED[control.data], op.name


LOAD = "%v = memref.load %never_m[%never_n] : memref<?xindex, 1>"
STORE = "memref.store %never_n, %never_m[%never_n] : memref<?xindex, 1>"


@pytest.mark.parametrize(
    ("line", "kinds", "writes", "convergent"),
    [
        ("%v = arith.addi %never_n, %never_n : index", set(), False, False),
        (LOAD, {"READ"}, False, False),
        (f"scf.if %thread_flag {{ {LOAD} {STORE} }}", {"READ", "WRITE"}, True, False),
        ("simt.fence device", None, True, False),
        ("scf.if %block_flag { simt.barrier }", None, True, True),
    ],
)
def test_effects(line, kinds, writes, convergent):
    op = kernel(line).body.block.last_op.prev_op
    assert effects(op) == (kinds and {MemoryEffectKind[kind] for kind in kinds})
    assert (may_write(op), is_convergent(op)) == (writes, convergent)
