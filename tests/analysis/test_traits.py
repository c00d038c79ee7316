"""An op's traits are believed, and the worst is assumed of an op that has none."""

import pytest

from musair.analysis.accesses import access_of
from musair.analysis.dataflow import forwarded
from musair.analysis.effects import FAULTS_IF, is_convergent
from musair.analysis.pointers import origin_of
from musair.analysis.stack_cells import outlives_iteration
from musair.analysis.uniformity import Uniformity, Varies
from musair.analysis.written_arguments import written_arguments
from musair.diagnostics import InputError
from musair.dialects import musa, ref, simt, upstream_traits, vf
from musair.dialects.traits import HostOnly, TouchKind, VariesBy
from musair.driver.context import make_context
from musair.driver.plugins import Registry
from musair.passes.lower_vf import LowerVf
from musair.passes.place_barriers import PlaceBarriers
from musair.rewrite.buffers import touches, touches_of
from musair.testing import transform

from support.paths import DATA

BUFFER = "memref<64xi32, 3>"


@pytest.fixture(scope="module", autouse=True)
def own_ops():
    Registry().load_file(DATA / "plugins" / "own_ops.py")


def kernel(body, *passes):
    text = f"""simt.kernel @k(%n: i32) {{
        %t = simt.thread_id x : i32
        %i = simt.thread_id x : index
        %zero = arith.constant 0 : index
        %buffer = simt.shared : {BUFFER}
        {body}
        simt.return
    }}"""
    return transform(text, *passes).ops.first


def last_op(body):
    return kernel(body).body.last_block.last_op.prev_op


def variation(op):
    return Uniformity(op.parent_op()).of(op.results[0])


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ('"own.lane_id"() : () -> i32', Varies.BY_THREAD),
        ('"own.pure"(%n) : (i32) -> i32', Varies.BY_THREAD),
        ('"own.mystery"(%n) : (i32) -> i32', Varies.BY_THREAD),
        ('"gpu.lane_id"() : () -> index', Varies.BY_THREAD),
        ('"own.cluster_id"() : () -> i32', Varies.BY_BLOCK),
        ('"own.scale"(%n) : (i32) -> i32', Varies.NEVER),
        ('"own.scale"(%t) : (i32) -> i32', Varies.BY_THREAD),
        ('"own.block_sum"(%t) : (i32) -> i32', Varies.BY_BLOCK),
        ("math.absi %n : i32", Varies.NEVER),
        ("vector.broadcast %n : i32 to vector<2xi32>", Varies.NEVER),
        (f"memref.atomic_rmw addi %n, %buffer[%zero] : (i32, {BUFFER}) -> i32", Varies.BY_THREAD),
        ("memref.alloca() : memref<2xi32>", Varies.BY_THREAD),
        ('ref.alloc "a" 1 of i32 align 4 : !musa.ptr<shared>', Varies.BY_BLOCK),
        ('ref.alloc "a" 1 of i32 align 4 : !musa.ptr<local>', Varies.BY_THREAD),
    ],
)
def test_variation(line, wanted):
    assert variation(last_op(f"%v = {line}")) is wanted


@pytest.mark.parametrize(
    ("word", "wanted"), [("", Varies.BY_BLOCK), ("volatile", Varies.BY_THREAD)]
)
def test_variation_of_loads(word, wanted):
    load = last_op(f"""%p = musa.pointer_of %buffer : {BUFFER} -> !musa.ptr<shared>
        %v = simt.load {word} %p : !musa.ptr<shared> -> i32""")
    assert variation(load) is wanted


def test_two_answers_are_refused():
    with pytest.raises(InputError, match=r"'own\.undecided' has 2 VariesBy traits"):
        variation(last_op('%v = "own.undecided"() : () -> i32'))


def test_threads_may_part_at_an_unknown_branch():
    function = kernel("""
        "own.branch"()[^some, ^all] : () -> ()
        ^some:
          simt.fence block
          cf.br ^all
        ^all:""")
    _, some, joined = function.body.blocks
    uniformity = Uniformity(function)
    assert uniformity.control_of(some.first_op) is Varies.BY_THREAD
    assert uniformity.control_of(joined.first_op) is Varies.NEVER


@pytest.mark.parametrize(("source", "barriers"), [("lane_id", 0), ("cluster_id", 1)])
def test_a_barrier_goes_only_into_a_branch_that_the_whole_block_takes(source, barriers):
    body = f"""%v = "own.{source}"() : () -> i32
        %is_chosen = arith.cmpi eq, %v, %n : i32
        scf.if %is_chosen {{
          memref.store %n, %buffer[%i] : {BUFFER}
          %first = memref.load %buffer[%zero] : {BUFFER}
        }}"""
    branch = kernel(body, PlaceBarriers()).body.block.last_op.prev_op
    assert sum(isinstance(op, simt.BarrierOp) for op in branch.walk()) == barriers


@pytest.mark.parametrize(
    ("line", "kinds"),
    [
        (f'"own.mystery"(%buffer) : ({BUFFER}) -> ()', [TouchKind.WRITE]),
        (f'"own.peek"(%buffer) : ({BUFFER}) -> ()', [TouchKind.READ]),
        (f'"own.pure"(%buffer) : ({BUFFER}) -> ()', []),
        (f'"own.copy_in"(%buffer) : ({BUFFER}) -> ()', [TouchKind.COPY_IN]),
        (f"%v = vector.transfer_read %buffer[%i], %n : {BUFFER}, vector<2xi32>", [TouchKind.READ]),
        (f"linalg.fill ins(%n : i32) outs(%buffer : {BUFFER})", [TouchKind.WRITE]),
    ],
)
def test_touches(line, kinds):
    assert [touch.kind for touch in touches(last_op(line))] == kinds


@pytest.mark.parametrize(("name", "is_known"), [("load", True), ("peek", False)])
def test_accesses(name, is_known):
    op = last_op(f'%v = "own.{name}"(%buffer) : ({BUFFER}) -> i32')
    assert (access_of(op) is not None) == is_known
    assert (touches_of(op.first.owner) is not None) == is_known


@pytest.mark.parametrize(("name", "is_known"), [("view", True), ("pure", False)])
def test_views(name, is_known):
    op = last_op(f'%v = "own.{name}"(%buffer) : ({BUFFER}) -> {BUFFER}')
    assert origin_of(op.results[0]) == (op.first if is_known else op.results[0], 0)
    assert (touches_of(op.first.owner) is not None) == is_known


@pytest.mark.parametrize(("name", "is_unknown"), [("mystery", True), ("peek", False)])
def test_an_op_without_traits_may_meet_other_threads_and_keep_an_address(name, is_unknown):
    loop = last_op(f"""scf.for %j = %zero to %i step %i {{
        %cell = memref.alloca() : memref<i32>
        "own.{name}"(%cell) : (memref<i32>) -> ()
    }}""")
    assert is_convergent(loop) == is_unknown
    assert outlives_iteration(loop.body.block.first_op) == is_unknown


def test_an_unknown_branch_may_pass_any_operand_to_any_argument():
    function = kernel("""
        "own.branch"(%n, %t)[^next] : (i32, i32) -> ()
        ^next(%either: i32):""")
    first, second = function.body.blocks
    branch = first.last_op
    assert list(forwarded(branch)) == [(each, second.args[0]) for each in branch.operands]


def test_calls():
    with pytest.raises(InputError, match=r"recursion is not supported \(@f -> @f\)"):
        transform('func.func @f() { "own.call"() <{callee = @f}> : () -> () \n func.return }')


@pytest.mark.parametrize(
    ("line", "written"),
    [
        ('"own.mystery"(%m) : (memref<4xi32>) -> ()', [0]),
        ('"own.peek"(%m) : (memref<4xi32>) -> ()', []),
        ("%a = memref.extract_aligned_pointer_as_index %m : memref<4xi32> -> index", [0]),
        ('%h = "own.pure"(%m) : (memref<4xi32>) -> none \n "own.mystery"(%h) : (none) -> ()', [0]),
    ],
)
def test_written_arguments(line, written):
    module = transform(f"func.func @main(%m: memref<4xi32>) {{ {line} \n func.return }}")
    assert written_arguments(module.ops.first) == written


@pytest.mark.parametrize(("name", "checks"), [("peek", 1), ("view", 0)])
def test_a_pointer_that_an_op_may_have_loaded_is_checked_in_a_vf_function(name, checks):
    text = f"""vf.func @f(%p: !musa.ptr<global>) {{
        %q = "own.{name}"(%p) : (!musa.ptr<global>) -> !musa.ptr
        %v = simt.load %q : !musa.ptr -> i32
        vf.return
    }}"""
    assert sum(isinstance(op, ref.CheckOp) for op in transform(text, LowerVf()).walk()) == checks


def test_each_op_of_ours_that_threads_get_results_from_says_how_they_vary():
    ops = [op for each in (simt, ref, musa, vf) for op in each.DIALECT.operations]
    silent = [
        op.name
        for op in ops
        if op.get_irdl_definition().results
        and not op.has_trait(VariesBy)
        and not op.has_trait(HostOnly)
    ]
    assert not silent


def test_upstream_traits_name_real_ops():
    context = make_context()
    names = (*upstream_traits.OF_OPS, *FAULTS_IF)
    assert [name for name in names if not context.get_optional_op(name)] == []
