"""Runs a pass on the ops of one name alone, as `func.func(cse)` asks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region
from xdsl.passes import ModulePass
from xdsl.traits import IsolatedFromAbove

from musair.analysis.launches import noting_questions
from musair.analysis.symbols import children, name_of, used_from
from musair.diagnostics import MusairWarning, UsageError
from musair.dialects.common.kernel import KernelBase
from musair.driver.context import make_context
from musair.driver.pass_failures import is_ours
from musair.rewrite.remarks import leaving_out, warn
from musair.upstream.locations import position_of

ANY_OP = "any"


def require_anchor(name: str) -> None:
    if name == ANY_OP:
        return
    op_type = make_context().get_optional_op(name)
    if op_type is None:
        raise UsageError(
            f"'{name}' is no op, so a pipeline cannot be nested in it; "
            "write 'func.func(cse)' to nest, or 'cse{key=value}' for options"
        )
    if not op_type.has_trait(IsolatedFromAbove):
        raise UsageError(
            f"a pipeline cannot be nested in '{name}', which uses values from around it; "
            "nest it in a function, a kernel or a module"
        )


def _matches(op: Operation, anchor: str) -> bool:
    return op.has_trait(IsolatedFromAbove) if anchor == ANY_OP else op.name == anchor


def _blocks(op: Operation, anchors: Sequence[str]) -> Iterator[Block]:
    """Those of the ops that `anchors` lead to."""
    if not anchors:
        yield from (block for region in op.regions for block in region.blocks)
        return
    for child in children(op):
        if _matches(child, anchors[0]):
            yield from _blocks(child, anchors[1:])


@dataclass(frozen=True)
class Nested(ModulePass):
    """`anchors` names the ops that lead from the module to those that `inner` runs on."""

    inner: ModulePass
    anchors: tuple[str, ...]

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.inner.name

    @property
    def defined_in(self) -> str:
        return type(self.inner).__module__

    @property
    def keeps_unreachable_code(self) -> bool:
        return getattr(self.inner, "keeps_unreachable_code", False)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for block in list(_blocks(op, self.anchors[:-1])):
            chosen = [each for each in block.ops if _matches(each, self.anchors[-1])]
            # A pass that only reports can be shown each op as it stands.
            if report_on := getattr(self.inner, "report_on", None):
                for each in chosen:
                    report_on(each)
                continue
            for module in chosen:
                if isinstance(module, ModuleOp):
                    self.inner.apply(ctx, module)
            if others := [each for each in chosen if not isinstance(each, ModuleOp)]:
                self._apply_apart(ctx, op, block, others)

    def _apply_apart(
        self, ctx: Context, module: ModuleOp, block: Block, chosen: list[Operation]
    ) -> None:
        """Shows the pass a module of the chosen ops and what they refer to, and takes back those.

        An op that the pass erases stays, since the ops that it did not see may use it.
        """
        if getattr(self.inner, "needs_whole_module", False):
            raise UsageError(
                f"'{self.name}' needs a module, so it cannot be nested in '{chosen[0].name}'"
            )
        members, is_chosen = list(block.ops), set(chosen)
        if getattr(self.inner, "changes_launches", False):
            outside = used_from([], [op for op in members if op not in is_chosen])
            for name in sorted(outside.intersection(map(name_of, chosen))):
                raise UsageError(
                    f"'{self.name}' changes the launches of '@{name}', so it cannot be nested in "
                    f"'{self.anchors[-1]}'"
                )
        needed = used_from(members, chosen)
        shown = [op for op in members if op in is_chosen or name_of(op) in needed]
        context = [op for op in shown if op not in is_chosen]
        # The pass gets the chosen ops themselves, so that what it leaves alone stays the same op.
        stand_ins = {op: _swap_for_a_copy(op, block) for op in chosen}
        given = {op if op in is_chosen else op.clone(): op for op in shown}
        by_name = {name_of(op): op for op in shown if name_of(op)}
        apart = ModuleOp(Region(Block(given)), dict(module.attributes))
        apart.location = module.location
        with (
            leaving_out({position_of(each) for op in context for each in op.walk()}),
            self._minding_users(apart, chosen, [op for op in members if op not in is_chosen]),
        ):
            self.inner.apply(ctx, apart)
        module.attributes = apart.attributes
        added: list[Operation] = []
        for new in list(apart.ops):
            apart.body.block.detach_op(new)
            if (old := given.get(new) or by_name.get(name_of(new))) is None:
                added.append(new)
            elif stand_in := stand_ins.pop(old, None):
                block.insert_ops_before([*added, new], stand_in)
                block.erase_op(stand_in)
                added = []
            elif old in is_chosen:
                added.append(new)
        block.add_ops(added)

    @contextmanager
    def _minding_users(
        self, apart: ModuleOp, chosen: list[Operation], others: list[Operation]
    ) -> Iterator[None]:
        """Warns if the pass needs the launches or calls that `others` make of the chosen ops."""
        if is_ours(self):
            yield
            return
        types = _function_types(chosen)
        try:
            with noting_questions() as asked:
                yield
        finally:
            # Also if the pass fails, which it may for want of a launch.
            now = _function_types(list(apart.ops))
            needing = asked | {name for name in types if now.get(name, types[name]) != types[name]}
            needing &= used_from([], others) if needing else set()
            for op in [each for each in chosen if name_of(each) in needing][:1]:
                users = "launches" if isinstance(op, KernelBase) else "calls"
                message = f"pass '{self.name}' is nested in '{self.anchors[-1]}', so it cannot see "
                message += f"or change the {users} of '@{name_of(op)}'; run it without nesting"
                warn(MusairWarning(message, position_of(op)))


def _function_types(ops: Sequence[Operation]) -> dict[str, object]:
    return {name: op.properties.get("function_type") for op in ops if (name := name_of(op))}


def _swap_for_a_copy(op: Operation, block: Block) -> Operation:
    copy = op.clone()
    block.insert_op_before(copy, op)
    block.detach_op(op)
    return copy
