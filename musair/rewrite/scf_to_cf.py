"""From `scf` to `cf`, moving each op once and keeping blocks in source order."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, TypeVar

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, VectorType, i1, i64
from xdsl.ir import Block, Operation, Region, SSAValue

from musair.analysis.ranges import Ranges
from musair.rewrite.loop_steps import check_steps
from musair.upstream import arith, cf, memref, scf
from musair.upstream.locations import error_at

_Op = TypeVar("_Op", bound=Operation)


def lower_scf(body: Region, ranges: Ranges | None = None) -> None:
    """Takes a function's body. `scf` inside the regions of other ops stays."""
    ranges = ranges or Ranges()
    loops = [op for op in body.walk() if isinstance(op, scf.ForOp)]
    wrapping = set(filter(ranges.may_wrap, loops))
    check_steps(loops, ranges)
    for block in list(body.blocks):
        ops = list(block.ops)
        first = next((i for i, op in enumerate(ops) if _is_structured(op)), None)
        if first is not None:
            _BlockWriter(body, block, wrapping).move([block.detach_op(op) for op in ops[first:]])


def _is_structured(op: Operation) -> bool:
    return op.dialect_name() == "scf" or type(op) in _LOWERINGS


def _block(name: str | None, arguments: Sequence[SSAValue] = ()) -> Block:
    """A block whose arguments have the types and names of `arguments`."""
    block = Block(arg_types=[argument.type for argument in arguments])
    block.name_hint = name
    for new, old in zip(block.args, arguments, strict=True):
        new.name_hint = old.name_hint
    return block


def _substitute(old: Iterable[SSAValue], new: Iterable[SSAValue]) -> None:
    for before, after in zip(old, new, strict=True):
        before.replace_all_uses_with(after)


def _is_before_end(counter: SSAValue, loop: scf.ForOp) -> Operation:
    return arith.CmpiOp(counter, loop.ub, "ult" if scf.is_unsigned(loop) else "slt")


class _BlockWriter:
    """Appends to a growing chain of blocks. Each lowering gives the values of its op's results."""

    def __init__(self, body: Region, current: Block, wrapping: Container[Operation]) -> None:
        self.body = body
        self.wrapping = wrapping
        self.current = current

    def move(self, ops: Iterable[Operation]) -> None:
        """Appends ops that belong to no block."""
        for op in ops:
            if lowering := _LOWERINGS.get(type(op)):
                _substitute(op.results, lowering(self, op))
                op.erase()
            elif op.dialect_name() == "scf":
                raise error_at(op, f"'{op.name}' cannot be lowered; write it with scf.for")
            else:
                self.current.add_op(op)

    def _open(self, block: Block) -> None:
        self.body.insert_block_after(block, self.current)
        self.current = block

    def _add(self, op: _Op, origin: Operation) -> _Op:
        op.location = origin.location
        self.current.add_op(op)
        return op

    def _inline(self, block: Block) -> Sequence[SSAValue]:
        """Moves all but a block's terminator here, and gives that terminator's operands."""
        *ops, terminator = block.ops
        self.move([block.detach_op(op) for op in ops])
        return tuple(terminator.operands)

    def _arm(self, op: Operation, region: Region, start: Block, merge: Block) -> None:
        self._open(start)
        self._add(cf.BranchOp(merge, *self._inline(region.block)), op)

    def lower_if(self, op: scf.IfOp) -> Sequence[SSAValue]:
        then, merge = _block("then"), _block("endif", op.results)
        otherwise = op.false_region.first_block
        only_yields = otherwise is None or otherwise.first_op is otherwise.last_op
        other = merge if only_yields else _block("else")
        passed = self._inline(otherwise) if otherwise and only_yields else ()
        self._add(cf.ConditionalBranchOp(op.cond, then, (), other, passed), op)
        self._arm(op, op.true_region, then, merge)
        if not only_yields:
            self._arm(op, op.false_region, other, merge)
        self._open(merge)
        return merge.args

    def lower_for(self, op: scf.ForOp) -> Sequence[SSAValue]:
        if op in self.wrapping:
            return self._lower_wrapping_for(op)
        source = op.body.block
        header, body, done = _block("for", source.args), _block("body"), _block("endfor")
        _substitute(source.args, header.args)
        counter, *carried = header.args
        self._add(cf.BranchOp(header, op.lb, *op.iter_args), op)
        self._open(header)
        more = self._add(_is_before_end(counter, op), op)
        self._add(cf.ConditionalBranchOp(more, body, (), done, ()), op)
        self._open(body)
        yielded = self._inline(source)
        following = self._add(arith.AddiOp(counter, op.step), op)
        self._add(cf.BranchOp(header, following, *yielded), op)
        self._open(done)
        return carried

    def _lower_wrapping_for(self, op: scf.ForOp) -> Sequence[SSAValue]:
        """A counter that has wrapped looks small, so the test comes before the step."""
        source = op.body.block
        header, body, done = _block("for", source.args), _block("body"), _block("endfor")
        _substitute(source.args, header.args)
        counter, *carried = header.args
        more = header.insert_arg(i1, len(header.args))
        more.name_hint = "more"
        starts = self._add(_is_before_end(op.lb, op), op)
        self._add(cf.BranchOp(header, op.lb, *op.iter_args, starts), op)
        self._open(header)
        self._add(cf.ConditionalBranchOp(more, body, (), done, ()), op)
        self._open(body)
        yielded = self._inline(source)
        left = self._add(arith.SubiOp(op.ub, counter), op)
        goes_on = self._add(arith.CmpiOp(left, op.step, "ugt"), op)
        following = self._add(arith.AddiOp(counter, op.step), op)
        self._add(cf.BranchOp(header, following, *yielded, goes_on), op)
        self._open(done)
        return carried

    def lower_while(self, op: scf.WhileOp) -> Sequence[SSAValue]:
        before, after = op.before_region.block, op.after_region.block
        header, body, done = _block("while", before.args), _block("do"), _block("endwhile")
        _substitute(before.args, header.args)
        self._add(cf.BranchOp(header, *op.arguments), op)
        self._open(header)
        more, *passed = self._inline(before)
        self._add(cf.ConditionalBranchOp(more, body, (), done, ()), op)
        _substitute(after.args, passed)
        self._arm(op, op.after_region, body, header)
        self._open(done)
        return passed

    def lower_switch(self, op: scf.IndexSwitchOp) -> Sequence[SSAValue]:
        if not op.case_regions:
            return self._inline(op.default_region.block)
        cases = [_block("case") for _ in op.case_regions]
        default, merge = _block("default"), _block("endswitch", op.results)
        type = VectorType(i64, [len(cases)])
        values = DenseIntOrFPElementsAttr.from_list(type, op.cases.get_values())
        flag = self._add(arith.IndexCastOp(op.arg, i64), op)
        self._add(cf.SwitchOp(flag, default, (), values, cases, [()] * len(cases)), op)
        for region, start in zip(op.case_regions, cases, strict=True):
            self._arm(op, region, start, merge)
        self._arm(op, op.default_region, default, merge)
        self._open(merge)
        return merge.args

    def lower_region(self, op: scf.ExecuteRegionOp) -> Sequence[SSAValue]:
        entry, *others = op.region.blocks
        if not others and isinstance(entry.last_op, scf.YieldOp):
            return self._inline(entry)
        copies = {block: _block(block.name_hint, block.args) for block in others}
        merge = _block("endregion", op.results)
        for block in (entry, *others):
            if block is not entry:
                _substitute(block.args, copies[block].args)
                self._open(copies[block])
            operands, terminator = self._inline(block), block.last_op
            assert terminator is not None
            if isinstance(terminator, scf.YieldOp):
                self._add(cf.BranchOp(merge, *operands), op)
            else:
                terminator.successors = [copies[each] for each in terminator.successors]
                self.current.add_op(block.detach_op(terminator))
        self._open(merge)
        return merge.args

    def lower_scope(self, op: memref.AllocaScopeOp) -> Sequence[SSAValue]:
        return self._inline(op.scope.block)


_LOWERINGS: dict[type[Operation], Callable[[_BlockWriter, Any], Sequence[SSAValue]]] = {
    scf.IfOp: _BlockWriter.lower_if,
    scf.ForOp: _BlockWriter.lower_for,
    scf.WhileOp: _BlockWriter.lower_while,
    scf.IndexSwitchOp: _BlockWriter.lower_switch,
    scf.ExecuteRegionOp: _BlockWriter.lower_region,
    memref.AllocaScopeOp: _BlockWriter.lower_scope,
}
