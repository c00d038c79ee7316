"""--symbol-dce"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Data, Operation, ParametrizedAttribute
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import SymbolOpInterface, SymbolTable

from musair.analysis.symbols import children, name_of
from musair.rewrite.remarks import add_statistic, remark
from musair.support.graphs import reachable
from musair.upstream.checks import is_users

__all__ = ["SymbolDce"]


@dataclass(frozen=True)
class SymbolDce(ModulePass):
    """Erases the private functions, kernels and globals that nothing public leads to.

    As in MLIR, a symbol is public unless its `sym_visibility` is `private` or `nested`. So a kernel
    or a `musa.symbol`, which a host outside the module may use, stays unless it is given that
    attribute. `@main` always stays, since it can be run whatever its visibility.

    Any `@name` in an op's attributes or types is a use, however deep it lies. In a plugin's op, so
    is a string that holds the name. Symbols that only use each other are erased together.

    Example:
        func.func private @unused() {    // erased
          return
        }
    """

    name = "symbol-dce"
    keeps_unreachable_code: ClassVar[bool] = True
    needs_whole_module: ClassVar[bool] = True

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        roots: list[Operation] = [op]
        live = set(reachable(roots, _Uses(op).kept_by))
        for symbol in [each for each in op.walk() if each not in live and each.parent_op() in live]:
            remark(symbol, f"erased '@{name_of(symbol)}', which nothing uses")
            add_statistic("num-dce'd", description="Symbols erased")
            Rewriter.erase_op(symbol, safe_erase=False)


def _visibility(op: Operation) -> str | None:
    """None if `op` is no symbol."""
    if not op.has_trait(SymbolOpInterface, value_if_unregistered=False) or name_of(op) is None:
        return None
    written = op.get_attr_or_prop("sym_visibility")
    return written.data if isinstance(written, StringAttr) else "public"


def _is_table(op: Operation) -> bool:
    return op.has_trait(SymbolTable, value_if_unregistered=False)


def _paths_in(value: object, *, strings_count: bool) -> Iterator[list[str]]:
    """`@a::@b` is `["a", "b"]`."""
    parts: object = ()
    if isinstance(value, SymbolRefAttr):
        yield [name.data for name in (value.root_reference, *value.nested_references)]
    elif isinstance(value, str) and strings_count:
        yield [value]
    elif isinstance(value, ParametrizedAttribute):
        parts = value.parameters
    elif isinstance(value, Data):
        parts = [value.data]
    else:
        parts = list(value.values()) if isinstance(value, Mapping) else value
    for part in parts if isinstance(parts, tuple | list | frozenset) else ():
        yield from _paths_in(part, strings_count=strings_count)


def _paths_used_by(op: Operation) -> Iterator[list[str]]:
    named = (*op.properties.items(), *op.attributes.items())
    attributes = [value for key, value in named if key not in ("sym_name", "sym_visibility")]
    types = [block.arg_types for region in op.regions for block in region.blocks]
    return _paths_in([attributes, op.result_types, types], strings_count=is_users(op))


class _Uses:
    def __init__(self, module: ModuleOp) -> None:
        # A pipeline that is nested in a named module does not see the uses from outside it.
        self._sees_all = module.parent is None or name_of(module) is None
        self._members = cache(lambda table: {name_of(op): op for op in children(table)})

    def _may_go(self, member: Operation) -> bool:
        is_main = member.name == "func.func" and name_of(member) == "main"
        if is_main and (table := member.parent_op()) and table.parent is None:
            return False
        visibility = _visibility(member)
        is_hidden = visibility == "private" or (visibility == "nested" and self._sees_all)
        return is_hidden and not any(result.first_use for result in member.results)

    def kept_by(self, op: Operation) -> Iterator[Operation]:
        """The ops that must stay if `op` does."""
        is_table = _is_table(op)
        yield from (each for each in children(op) if not (is_table and self._may_go(each)))
        for path in _paths_used_by(op):
            if is_table:
                yield from self._follow(op, path)
            table = op.parent_op()
            while table and not (_is_table(table) and path[0] in self._members(table)):
                table = table.parent_op()
            if table:
                yield from self._follow(table, path)

    def _follow(self, table: Operation, path: list[str]) -> Iterator[Operation]:
        for name in path:
            if name not in self._members(table):
                return
            yield (table := self._members(table)[name])
