"""What the kernels of all levels have in common."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    SymbolNameConstraint,
)
from xdsl.dialects.utils import parse_func_op_like, print_func_op_like
from xdsl.ir import Attribute, Block, Region
from xdsl.irdl import opt_prop_def, opt_region_def, prop_def, region_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove, SymbolOpInterface
from xdsl.utils.exceptions import VerifyException

from musair.dialects.base import Op
from musair.dialects.musa.data_layout import is_pod
from musair.dialects.musa.types import ArrayType, PointerType, Space, StructType, space_of
from musair.dialects.traits import MAX_THREADS_ATTRIBUTE, RunsOnDevice
from musair.upstream.checks import is_users, require

_RESERVED = ("sym_name", "function_type", "arg_attrs")


def _references(type: Attribute) -> list[Attribute]:
    """The pointers and memrefs that a value of this type is or holds."""
    if isinstance(type, StructType):
        return [reference for field in type.fields for reference in _references(field)]
    if isinstance(type, ArrayType):
        return _references(type.element)
    return [type] if isinstance(type, PointerType | MemRefType) else []


class KernelBase(Op):
    """A function that the host launches. It has no results."""

    body = region_def()
    # Always empty. mlir-opt takes an unregistered op with exactly one region for a symbol table
    # that it cannot read, and would refuse each `func.call` in the body.
    spare = opt_region_def()
    sym_name = prop_def(SymbolNameConstraint())
    function_type = prop_def(FunctionType)
    arg_attrs = opt_prop_def(ArrayAttr[DictionaryAttr])
    traits = traits_def(IsolatedFromAbove(), SymbolOpInterface(), RunsOnDevice())

    def __init__(
        self,
        name: str,
        parameters: Sequence[Attribute],
        body: Region | None = None,
        *,
        arg_attrs: ArrayAttr[DictionaryAttr] | None = None,
    ) -> None:
        super().__init__(
            properties={
                "sym_name": StringAttr(name),
                "function_type": FunctionType.from_lists(parameters, []),
                "arg_attrs": arg_attrs,
            },
            regions=[Region(Block(arg_types=parameters)) if body is None else body, Region()],
        )

    @classmethod
    def taking_over(cls, other: "KernelBase") -> Self:
        """A kernel with the name, attributes and location of `other`, whose body it takes."""
        kernel = cls(
            other.sym_name.data,
            other.function_type.inputs.data,
            other.detach_region(other.body),
            arg_attrs=other.arg_attrs,
        )
        kernel.attributes, kernel.location = dict(other.attributes), other.location
        return kernel

    @property
    def max_threads(self) -> int | None:
        """The launch bound, if there is one."""
        bound = self.attributes.get(MAX_THREADS_ATTRIBUTE)
        return int(bound.value.data) if isinstance(bound, IntegerAttr) else None

    def verify_parameter(self, index: int, parameter: Attribute) -> None:
        for reference in _references(parameter):
            require(
                space_of(reference) in (Space.GLOBAL, Space.GENERIC),
                f"kernel parameter {index} must point to global memory (space 1), got {reference}",
            )
        if not (isinstance(parameter, MemRefType) or is_users(parameter)):
            require(
                is_pod(parameter),
                f"kernel parameter {index} must be a scalar, a vector, a struct, a descriptor or "
                f"a pointer to global memory, got {parameter}",
            )

    def verify_(self) -> None:
        require(not self.function_type.outputs.data, "a kernel has no results")
        require(not (self.spare and self.spare.blocks), "a kernel's second region must be empty")
        if (entry := self.body.blocks.first) is None:
            raise VerifyException("a kernel needs a body")
        require(
            entry.arg_types == self.function_type.inputs.data,
            "the arguments of a kernel's first block must have the types of its parameters",
        )
        for index, parameter in enumerate(entry.arg_types):
            self.verify_parameter(index, parameter)
        if (bound := self.attributes.get(MAX_THREADS_ATTRIBUTE)) is not None:
            require(
                (self.max_threads or 0) > 0,
                f"'{MAX_THREADS_ATTRIBUTE}' must be a positive integer, got {bound}",
            )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        name, inputs, outputs, body, attributes, arg_attrs, _ = parse_func_op_like(
            parser, reserved_attr_names=_RESERVED
        )
        if outputs:
            parser.raise_error("a kernel has no results; write them through a parameter", start)
        kernel = cls(name, inputs, body, arg_attrs=arg_attrs)
        if attributes is not None:
            kernel.attributes |= attributes.data
        return kernel

    def print(self, printer: Printer) -> None:
        print_func_op_like(
            printer,
            self.sym_name,
            self.function_type,
            self.body,
            self.attributes,
            arg_attrs=self.arg_attrs,
            reserved_attr_names=_RESERVED,
        )
