"""Variables of the whole file: constant data on the host, and symbols on the device."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

from numpy.typing import NDArray
from xdsl.dialects.builtin import NoneAttr, UnitAttr
from xdsl.ir import Attribute

from musair.analysis.strided import allocated_elements, laid_out, stated_alignment
from musair.cpp.emit.numbers import bits_of, is_narrow_float, literal
from musair.cpp.emit.text import octal
from musair.cpp.emit.unit import TranslationUnit, declaration
from musair.dialects import musa
from musair.upstream import memref
from musair.upstream.checks import require
from musair.upstream.constants import constant_array

_QUALIFIERS = {
    musa.Space.GLOBAL: "__device__",
    musa.Space.CONSTANT: "__constant__",
    musa.Space.SHARED: "__shared__",
}
# Compilers take far longer over a list of numbers than over a string.
_LONGEST_LIST = 1024
_BYTES_PER_LINE = 1024
_POINTER_BYTES = 8
# Linkers place static data within 2 GiB of the code.
_LARGEST_GLOBAL = 2**31 - 1
# No code runs on the device before a kernel does, so each element must be written out.
_LONGEST_DEVICE_SPLAT = 2**20


def _braced(items: Sequence[object]) -> str:
    text = ", ".join(map(str, items))
    if len(text) < 60:
        return f"{{{text}}}"
    return "{\n" + fill(text, 100, initial_indent="  ", subsequent_indent="  ") + "}"


def _numbers(array: NDArray[Any], element: Attribute) -> list[str] | None:
    """The elements as literals, if a compiler can take those as constant."""
    if is_narrow_float(element) or bits_of(element) % 8:
        return None
    texts = [literal(each, element) for each in array]
    return None if any("musair::" in text for text in texts) else texts


def _array(unit: TranslationUnit, element: Attribute, name: str, size: int) -> str:
    return declaration(unit.type(element), f"{name}[{max(size // musa.size_of(element), 1)}]")


def _repeated(values: NDArray[Any]) -> bytes | None:
    """The one element of a splat that is too long to list."""
    is_long_splat = values.size > _LONGEST_LIST and not any(values.strides)
    return values.flat[:1].tobytes() if is_long_splat else None


def host_global(unit: TranslationUnit, op: memref.GlobalOp) -> str:
    name, element = unit.identifiers[op], op.type.element_type
    size = allocated_elements(op.type) * musa.size_of(element)
    require(size <= _LARGEST_GLOBAL, f"a global has at most {_LARGEST_GLOBAL} bytes, got {size}")
    alignment = max(stated_alignment(op) or 1, musa.alignment_of(element))
    value, head = op.properties.get("initial_value"), f"alignas({alignment}) static "
    if value is None or isinstance(value, UnitAttr):
        return f"{head}{_array(unit, element, name, size)};"
    values = constant_array(value)
    if isinstance(op.type.layout, NoneAttr) and (pattern := _repeated(values)):
        variable = f"// The bytes of a {op.type}.\n{head}char {name}[{size}];"
        if not any(pattern):
            return variable
        flag = unit.names.fresh(f"{name}_is_filled")
        return f'{variable}\nstatic const bool {flag} = musair::repeat({name}, "{octal(pattern)}");'
    array = laid_out(values, op.type)
    if op.constant is not None:
        head += "const "
    if size <= _LONGEST_LIST * musa.size_of(element) and (numbers := _numbers(array, element)):
        return f"{head}{_array(unit, element, name, size)} = {_braced(numbers)};"
    data = array.tobytes()
    starts = range(0, max(len(data), 1), _BYTES_PER_LINE)
    lines = "".join(f'\n  "{octal(data[at : at + _BYTES_PER_LINE])}"' for at in starts)
    return f"// The bytes of a {op.type}.\n{head}char {name}[] ={lines};"


def _with_addresses(unit: TranslationUnit, op: musa.SymbolOp, data: bytes) -> tuple[str, list[str]]:
    """A struct of bytes and pointers, and its initial members."""
    fields: list[str] = []
    members: list[str] = []
    end = 0
    for offset, symbol, addend in [*sorted(op.relocations()), (op.size, "", 0)]:
        if offset > end:
            fields.append(f"uint8_t f{len(fields)}[{offset - end}];")
            members.append(_braced(data[end:offset]))
        if symbol:
            require(
                offset >= end and not offset % _POINTER_BYTES,
                f"in C++ a pointer must lie at a multiple of 8 bytes, got offset {offset}",
            )
            fields.append(f"char *f{len(fields)};")
            members.append(f"(char *)&{unit.identifiers[unit.symbols[symbol]]} + {addend}")
        end = offset + _POINTER_BYTES
    name = f"Struct{len(unit.definitions)}"
    unit.definitions.append(f"struct {name} {{ {' '.join(fields)} }};")
    return f"{name} {unit.identifiers[op]}", members


def device_symbol(unit: TranslationUnit, op: musa.SymbolOp) -> str:
    name, element = unit.identifiers[op], op.type.element_type
    alignment = max(op.alignment, musa.alignment_of(element))
    if op.addresses is not None:
        alignment = max(alignment, _POINTER_BYTES)
    head = f"alignas({alignment}) {_QUALIFIERS[op.space]} "
    is_zero = op.init is None
    if op.init is not None and (pattern := _repeated(values := constant_array(op.init))):
        is_zero = not any(pattern)
        require(
            is_zero or values.size <= _LONGEST_DEVICE_SPLAT,
            f"in C++ a symbol starts as at most {_LONGEST_DEVICE_SPLAT} copies of a value other "
            f"than 0, got {values.size}; fill it with a kernel",
        )
    if is_zero and op.addresses is None:
        return f"{head}{_array(unit, element, name, op.size)};"
    data = bytes(op.size) if op.init is None else constant_array(op.init).tobytes()
    items: Sequence[object]
    if op.addresses is not None:
        variable, items = _with_addresses(unit, op, data)
    elif (
        op.init is not None
        and getattr(op.init.type, "element_type", None) == element
        and (found := _numbers(constant_array(op.init).ravel(), element))
    ):
        variable, items = _array(unit, element, name, op.size), found
    else:
        variable, items = f"uint8_t {name}[{max(op.size, 1)}]", data
    return f"{head}{variable} = {_braced(items)};"
