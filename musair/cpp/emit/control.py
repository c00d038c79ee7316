"""Control flow: `scf` as structured statements, and `cf` as labels and `goto`."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block, Operation, Region, SSAValue

from musair.cpp.emit.arithmetic import apply
from musair.cpp.emit.numbers import Number, bits_of, literal
from musair.cpp.emit.text import string_literal
from musair.cpp.emit.unit import declaration
from musair.cpp.emit.writer import Writer, rule
from musair.dialects import simt
from musair.dialects.hints import UNROLL
from musair.dialects.traits import runs_on_device
from musair.upstream import arith, cf, func, memref, scf
from musair.upstream.dominance import walk_dominator_tree


def write_region(w: Writer, region: Region) -> None:
    """Writes blocks that branch to each other. The caller has named the first one's arguments."""
    entry, *others = (block for block, entering in walk_dominator_tree(region) if entering)
    declarations: list[str] = []
    for block in others:
        w.outer_scopes[block] = declarations
        w.labels[block] = w.names.fresh(block.name_hint or "block")
        for argument in block.args:
            w.declare(argument)
    start = len(w.lines)
    w.write(entry.ops)
    # A block is written after those that define its values, but keeps its place in the IR.
    bodies = {}
    for block in others:
        with w.diverted() as bodies[block], w.braces(f"{w.labels[block]}:"):
            w.write(block.ops)
    w.lines += [line for block in region.blocks for line in bodies.get(block, ())]
    with w.diverted() as declared:
        for statement in declarations:
            w.line(statement)
    w.lines[start:start] = declared


def _jump(w: Writer, block: Block, arguments: Sequence[SSAValue]) -> None:
    w.assign(block.args, arguments)
    w.line(f"goto {w.labels[block]};")


@rule(cf.BranchOp)
def _branch(w: Writer, op: cf.BranchOp) -> None:
    _jump(w, op.successor, op.arguments)


@rule(cf.ConditionalBranchOp)
def _conditional_branch(w: Writer, op: cf.ConditionalBranchOp) -> None:
    with w.braces(f"if ({w.bare(op.cond)})"):
        _jump(w, op.then_block, op.then_arguments)
    with w.braces("} else"):
        _jump(w, op.else_block, op.else_arguments)


@rule(cf.SwitchOp)
def _switch(w: Writer, op: cf.SwitchOp) -> None:
    values = op.case_values.get_values() if op.case_values else ()
    cases = (Number("", op.flag.type, int(value)).unsigned for value in values)
    heads = ["default:", *(f"case {case}:" for case in cases)]
    with w.braces(f"switch ({w.number(op.flag).unsigned})"):
        for head, edge in zip(heads, cf.edges(op), strict=True):
            with w.braces(head):
                _jump(w, *edge)


@rule(cf.AssertOp)
def _assert(w: Writer, op: cf.AssertOp) -> None:
    if runs_on_device(w.function):
        w.line(f"assert({w[op.arg]} && {string_literal(op.msg.data)});")
    else:
        w.line(f"MUSAIR_REQUIRE({w.bare(op.arg)}, {string_literal(op.msg.data)});")


def _write_arm(w: Writer, block: Block, variables: Sequence[SSAValue]) -> None:
    *ops, terminator = block.ops
    w.write(ops)
    w.assign(variables, terminator.operands)


def _declare_results(w: Writer, op: Operation) -> None:
    for result in op.results:
        w.declare(result)


@rule(scf.IfOp)
def _if(w: Writer, op: scf.IfOp) -> None:
    _declare_results(w, op)
    with w.braces(f"if ({w.bare(op.cond)})"):
        _write_arm(w, op.true_region.block, op.results)
    if op.false_region.blocks and (op.results or len(op.false_region.block.ops) > 1):
        with w.braces("} else"):
            _write_arm(w, op.false_region.block, op.results)


def _unroll_hint(w: Writer, op: Operation) -> None:
    if (hint := op.attributes.get(UNROLL)) is not None:
        w.line(f"#pragma unroll {hint.value.data if isinstance(hint, IntegerAttr) else ''}".strip())


@rule(scf.ForOp)
def _for(w: Writer, op: scf.ForOp) -> None:
    counter, *carried = op.body.block.args
    for result, argument, initial in zip(op.results, carried, op.iter_args, strict=True):
        w.bind(argument, w.define(result, w[initial], argument.name_hint or "v"))
    name, type = w.name(counter, "i"), counter.type
    now, limit = w.number(counter), w.number(op.ub)
    more = f"{now.signed} < {limit.signed}"
    if scf.is_unsigned(op):
        more = f"{now.unsigned} < {limit.unsigned}"
    advance = f"{name} += {w[op.step]}"
    if bits_of(type) not in (32, 64):
        advance = f"{name} = {apply(arith.AddiOp, type, now, w.number(op.step))}"
    if w.unit.ranges.may_wrap(op):
        operands = ", ".join(each.unsigned for each in (now, limit, w.number(op.step)))
        advance = f"{name} = musair::next_counter<{bits_of(type)}>({operands})"
    _unroll_hint(w, op)
    start = f"{declaration(w.unit.type(type), name)} = {w[op.lb]}"
    with w.braces(f"for ({start}; {more}; {advance})"):
        _write_arm(w, op.body.block, op.results)


@rule(scf.WhileOp)
def _while(w: Writer, op: scf.WhileOp) -> None:
    before, after = op.before_region.block, op.after_region.block
    _declare_results(w, op)
    for argument, initial in zip(before.args, op.arguments, strict=True):
        w.define(argument, w[initial])
    *ops, condition = before.ops
    more, *passed = condition.operands
    _unroll_hint(w, op)
    with w.braces("while (true)"):
        w.write(ops)
        with w.braces(f"if (!{w[more]})"):
            w.assign(op.results, passed)
            w.line("break;")
        for argument, value in zip(after.args, passed, strict=True):
            w.alias(argument, value)
        _write_arm(w, after, before.args)


@rule(scf.IndexSwitchOp)
def _index_switch(w: Writer, op: scf.IndexSwitchOp) -> None:
    _declare_results(w, op)
    heads = [f"case {literal(value, op.arg.type)}:" for value in op.cases.get_values()]
    regions = (*op.case_regions, op.default_region)
    with w.braces(f"switch ({w[op.arg]})"):
        for head, region in zip([*heads, "default:"], regions, strict=True):
            with w.braces(head):
                _write_arm(w, region.block, op.results)
                w.line("break;")


@rule(scf.ExecuteRegionOp)
def _execute_region(w: Writer, op: scf.ExecuteRegionOp) -> None:
    _declare_results(w, op)
    with w.braces("do"):
        write_region(w, op.region)
    w.lines[-1] += " while (false);"


@rule(memref.AllocaScopeOp)
def _alloca_scope(w: Writer, op: memref.AllocaScopeOp) -> None:
    _declare_results(w, op)
    with w.braces():
        _write_arm(w, op.scope.block, op.results)


@rule(scf.YieldOp)
def _leave_region(w: Writer, op: scf.YieldOp) -> None:
    """The other ops of `scf` write their own terminators."""
    region = op.parent_op()
    assert isinstance(region, scf.ExecuteRegionOp)
    w.assign(region.results, op.operands)
    w.line("break;")


@rule(func.CallOp)
def _call(w: Writer, op: func.CallOp) -> None:
    # Qualified, or the types of the arguments could bring in a library function of the same name.
    call = f"program::{w.unit.global_name(op.callee)}({w.listed(op.arguments)})"
    if len(op.results) == 1:
        w.define(op.results[0], call)
    elif op.results:
        results = w.temporary(w.unit.result_type(tuple(op.result_types)), call, "results")
        for index, result in enumerate(op.results):
            w.define(result, f"{results}.f{index}")
    else:
        w.line(f"{call};")


@rule(func.ReturnOp, simt.ReturnOp)
def _return(w: Writer, op: func.ReturnOp | simt.ReturnOp) -> None:
    if op.operands:
        values = w.listed(op.operands)
        w.line(f"return {w.initializer(values) if len(op.operands) > 1 else values};")
    elif len(w.function.regions[0].blocks) > 1:
        w.line("return;")
