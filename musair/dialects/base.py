"""What the ops of every musair dialect are built from."""

import operator
from collections.abc import Collection, Iterable, Sequence
from typing import Any, ClassVar

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IntegerAttr,
    MemRefType,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
    i32,
    i64,
)
from xdsl.dialects.utils.dynamic_index_list import (
    DynamicIndexList,
    get_dynamic_index_list,
    split_dynamic_index_list,
    verify_dynamic_index_list,
)
from xdsl.dialects.utils.enum_attribute import EnumAttribute
from xdsl.ir import Attribute, Dialect, Operation, OpResult, SSAValue
from xdsl.irdl import AttrSizedOperandSegments, IRDLOperation
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.str_enum import StrEnum

from musair.upstream.arith import ConstantOp
from musair.upstream.checks import require

Value = SSAValue | Operation
# An entry of a list such as `[64, %n]`.
Mixed = int | SSAValue

SEGMENTS = (AttrSizedOperandSegments(as_property=True),)


def mixed_format(name: str) -> str:
    """The assembly format of a mixed list: operands `name`, and the property `static_name`."""
    return f"custom<DynamicIndexList>(${name}, $static_{name})"


def constant_int(value: Mixed | None) -> int | None:
    """The integer that `value` is known to be."""
    if value is None or isinstance(value, int):
        return value
    owner = value.op if isinstance(value, OpResult) else None
    if isinstance(owner, ConstantOp) and isinstance(owner.value, IntegerAttr):
        return int(owner.value.value.data)
    return None


def entries_of(op: Operation, name: str) -> list[Mixed]:
    """The entries of the list `name`, each an integer or a value."""
    static, dynamic = getattr(op, f"static_{name}").get_values(), getattr(op, name)
    verify_dynamic_index_list(static, dynamic, DYNAMIC_INDEX)
    return get_dynamic_index_list(static, dynamic, DYNAMIC_INDEX)


def memref_type(memory: SSAValue) -> MemRefType[Any]:
    if not isinstance(memory.type, MemRefType):
        raise VerifyException(f"a memref needs a known rank, got {memory.type}")
    return memory.type


def require_among(name: str, value: Mixed | None, allowed: Collection[int]) -> None:
    """Checks a value, if it is a constant. The engines check the others as they run."""
    known = constant_int(value)
    if known is not None and known not in allowed:
        if isinstance(allowed, range):
            wanted = f"between {allowed.start} and {allowed.stop - 1}"
        else:
            wanted = f"one of {', '.join(map(str, allowed))}"
        raise VerifyException(f"{name} must be {wanted}, got {known}")


def require_power_of_two(name: str, value: IntegerAttr[Any] | None) -> None:
    if value is not None:
        number = value.value.data
        require(
            number > 0 and number & (number - 1) == 0,
            f"{name} must be a power of two, got {number}",
        )


def _split(entries: Iterable[Any]) -> tuple[Sequence[int], Sequence[SSAValue]]:
    """An op stands for its result, and NumPy's integers count as Python's."""
    mixed = [SSAValue.get(e) if isinstance(e, Value) else operator.index(e) for e in entries]
    return split_dynamic_index_list(mixed, DYNAMIC_INDEX)


def _group(operands: SSAValue | Sequence[SSAValue] | None) -> Sequence[SSAValue]:
    return [operands] if isinstance(operands, SSAValue) else operands or ()


def _to_attribute(value: object, bases: Collection[type[Attribute]]) -> Attribute | None:
    if value is None or isinstance(value, Attribute):
        return value
    if isinstance(value, StrEnum):
        return next(base for base in bases if issubclass(base, EnumAttribute))(value)
    if isinstance(value, bool):
        return UnitAttr() if value else None
    if isinstance(value, int):
        return IntegerAttr(value, i64)
    if isinstance(value, str):
        return SymbolRefAttr(value) if SymbolRefAttr in bases else StringAttr(value)
    assert isinstance(value, Sequence)
    return DenseArrayBase.from_list(i64, value)


@irdl_custom_directive
class OptionalString(CustomDirective):
    """A string that may be left out. `($label^)?` would take any attribute that comes next."""

    string: AttributeVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        start = parser.pos
        if (text := parser.parse_optional_str_literal()) is None:
            return
        if parser.parse_optional_punctuation("("):  # It is the name of the next op.
            parser._resume_from(start)
        else:
            self.string.set(state, StringAttr(text))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        self.string.print(printer, state, op)


class Op(IRDLOperation):
    """An op whose constructor names its fields, and whose lists may mix integers and values."""

    custom_directives: ClassVar[tuple[type[CustomDirective], ...]] = (
        DynamicIndexList,
        OptionalString,
    )

    def _init(self, *result_types: Attribute | Sequence[Attribute] | None, **fields: Any) -> None:
        """Sets operands and properties by name, wrapping Python values in attributes."""
        definition = self.get_irdl_definition()
        for name in list(fields):
            if f"static_{name}" in definition.properties:
                fields[f"static_{name}"], fields[name] = _split(fields[name])
        IRDLOperation.__init__(
            self,
            operands=[fields[name] for name, _ in definition.operands],
            result_types=result_types,
            properties={
                name: _to_attribute(fields[name], field.constr.get_bases() or ())
                for name, field in definition.properties.items()
                if name in fields
            },
        )

    def _require_list(self, name: str) -> None:
        if f"static_{name}" not in (properties := self.get_irdl_definition().properties):
            names = [each.removeprefix("static_") for each in properties if "static_" in each]
            raise ValueError(
                f"'{self.name}' has no list '{name}' of integers and values; "
                f"it has {', '.join(names) or 'none'}"
            )

    def mixed(self, name: str) -> list[Mixed]:
        """The list `name` as it was given: each entry is an integer or a value."""
        self._require_list(name)
        return entries_of(self, name)

    def set_mixed(self, name: str, entries: Sequence[Mixed]) -> None:
        self._require_list(name)
        static, dynamic = _split(entries)
        self.properties[f"static_{name}"] = DenseArrayBase.from_list(i64, static)
        self.set_operands(name, dynamic)

    def set_operands(self, name: str, values: Sequence[SSAValue]) -> None:
        """Replaces the variadic or optional operand `name`."""
        fields = (field for field, _ in self.get_irdl_definition().operands)
        groups = [values if field == name else _group(getattr(self, field)) for field in fields]
        self.operands = [value for group in groups for value in group]
        if (sizes := AttrSizedOperandSegments.attribute_name) in self.properties:
            self.properties[sizes] = DenseArrayBase.from_list(i32, list(map(len, groups)))

    def known(self, name: str) -> list[int | None]:
        """The entries of the list `name`, with None for those that are not constants."""
        return [constant_int(entry) for entry in self.mixed(name)]


def dialect_of(name: str, members: Iterable[object]) -> Dialect:
    """The dialect made of those `members` that are ops or attributes named `name.something`."""
    classes = [
        member
        for member in members
        if isinstance(member, type) and getattr(member, "name", "").startswith(f"{name}.")
    ]
    return Dialect(
        name,
        [each for each in classes if issubclass(each, Operation)],
        # To find that a class is no `Attribute`, Python would ask each subclass of that.
        [each for each in classes if Attribute in each.__mro__],
    )
