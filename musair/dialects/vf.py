"""Kernels that run on a scalar core, and the thread functions that they start.

The rules are those of Ascend C's SIMT VF functions. The unified buffer is `simt.shared` in memory
space 6, and the module's `musa.ubuf_bytes` gives its size.
"""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import (
    I64,
    DenseArrayBase,
    FunctionType,
    IndexType,
    MemRefType,
    SymbolRefAttr,
)
from xdsl.dialects.utils.dynamic_index_list import DynamicIndexList
from xdsl.ir import Attribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from musair.dialects.base import SEGMENTS, Mixed, Op, Value, dialect_of, mixed_format
from musair.dialects.common import thread_ops
from musair.dialects.common.kernel import KernelBase
from musair.dialects.musa.data_layout import is_aggregate, is_pod
from musair.dialects.musa.types import PointerType, Space, StructType, space_of
from musair.dialects.traits import (
    Calls,
    Convergent,
    DeviceOnly,
    Launchable,
    Varies,
    VariesBy,
    enclosing_function,
)
from musair.upstream.checks import require

__all__ = ["DIALECT", "CallOp", "FuncOp", "KernelOp", "LoadStructOp", "ReturnOp"]

# The memory that the scalar core and the threads both reach.
COMMON_SPACES = (Space.GLOBAL, Space.UBUF)
# The launch bound of a function that states none.
DEFAULT_MAX_THREADS = 1024

_NO_INDIRECT_CALLS = "VF functions cannot be called indirectly; name one, as in 'vf.call @name'"


@irdl_op_definition
class KernelOp(KernelBase):
    """A kernel whose body runs once per block, on a scalar core. Its launches give no `block`.

    Example:
        vf.kernel @nothing(%x: !musa.ptr<global>) {
          vf.return
        }
    """

    name = "vf.kernel"
    traits = traits_def(Launchable(takes_block=False))


@irdl_op_definition
class FuncOp(KernelBase):
    """A function that `vf.call` runs once per thread. Its body is `simt` code.

    It takes scalars by value, and pointers or memrefs to global memory or the unified buffer.
    `musa.max_threads` is its launch bound, 1024 by default. Inline hints are ignored.

    Example:
        vf.func @nothing(%x: !musa.ptr<ubuf>, %n: i32) attributes {musa.max_threads = 256} {
          vf.return
        }
    """

    name = "vf.func"

    @property
    def launch_bound(self) -> int:
        return self.max_threads or DEFAULT_MAX_THREADS

    def verify_parameter(self, index: int, parameter: Attribute) -> None:
        subject = f"parameter {index} of a VF function"
        require(
            not isinstance(parameter, FunctionType),
            f"{subject} is a function, but {_NO_INDIRECT_CALLS}",
        )
        if not isinstance(parameter, PointerType | MemRefType):
            require(
                not is_aggregate(parameter),
                f"{subject} cannot be a struct or array, got {parameter}; pass its members, or "
                "a pointer to it in global memory or the unified buffer",
            )
            require(is_pod(parameter), f"{subject} must be a scalar or a pointer, got {parameter}")
            return
        require(
            isinstance(parameter, PointerType) or parameter.get_shape(),
            f"{subject} refers to a scalar, got {parameter}; pass scalars by value",
        )
        require(
            space_of(parameter) in COMMON_SPACES,
            f"{subject} needs an explicit address space, global (1) or ubuf (6), got {parameter}",
        )


@irdl_op_definition
class ReturnOp(thread_ops.ReturnBase):
    """Ends a `vf.kernel`, or one thread of a `vf.func`.

    Example:
        vf.return
    """

    name = "vf.return"


@irdl_custom_directive
class _Callee(CustomDirective):
    """A symbol, with a reason for refusing a value in its place."""

    symbol: AttributeVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        start = parser.pos
        if parser.parse_optional_unresolved_operand() is not None:
            parser.raise_error(_NO_INDIRECT_CALLS, start)
        self.symbol.set(state, SymbolRefAttr(parser.parse_symbol_name()))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        self.symbol.print(printer, state, op)


@irdl_op_definition
class CallOp(Op):
    """Runs a `vf.func` on one to three extents of threads, x first, and waits for all of them.

    The threads see what the scalar core wrote before, and it sees what they wrote.

    Example:
        vf.call @scale threads [256] args(%x, %n : !musa.ptr<global>, i32)
    """

    name = "vf.call"
    callee = prop_def(SymbolRefAttr)
    threads = var_operand_def(IndexType)
    static_threads = prop_def(DenseArrayBase[I64])
    arguments = var_operand_def()
    irdl_options = SEGMENTS
    traits = traits_def(Convergent(), Calls())
    custom_directives: ClassVar = (DynamicIndexList, _Callee)
    assembly_format = (
        f"custom<_Callee>($callee) `threads` {mixed_format('threads')} "
        "(`args` `(` $arguments^ `:` type($arguments) `)`)? attr-dict"
    )

    def __init__(self, callee: str, threads: Sequence[Mixed], arguments: Sequence[Value]) -> None:
        self._init(callee=callee, threads=threads, arguments=arguments)

    def verify_(self) -> None:
        extents = self.mixed("threads")
        require(1 <= len(extents) <= 3, f"'threads' has 1 to 3 extents, got {len(extents)}")
        for extent in extents:
            require(
                not isinstance(extent, int) or extent > 0,
                f"each extent must be positive, got {extent}",
            )
        caller = enclosing_function(self)
        require(
            caller is None or isinstance(caller, KernelOp),
            "only the scalar core starts threads, so 'vf.call' must stand in a vf.kernel",
        )


@irdl_op_definition
class LoadStructOp(Op):
    """Reads a struct from global memory or the unified buffer, by the copy function it names.

    That is a device function from this pointer type to the struct, which reads member by member.

    Example:
        %s = vf.load_struct %p using @copy_from_global : !musa.ptr<global> -> !musa.struct<i32, f32>
    """

    name = "vf.load_struct"
    pointer = operand_def(PointerType)
    callee = prop_def(SymbolRefAttr)
    result = result_def(StructType)
    # The copy function is the user's code, and may do anything.
    traits = traits_def(DeviceOnly(), VariesBy(Varies.BY_THREAD), Calls())
    assembly_format = "$pointer `using` $callee attr-dict `:` type($pointer) `->` type($result)"

    def __init__(self, pointer: Value, callee: str, type: StructType) -> None:
        self._init(type, pointer=pointer, callee=callee)

    def verify_(self) -> None:
        require(
            space_of(self.pointer.type) in COMMON_SPACES,
            f"the pointer must be global or ubuf, got {self.pointer.type}; "
            "simt.load reads a struct from other memory",
        )


DIALECT = dialect_of("vf", globals().values())
