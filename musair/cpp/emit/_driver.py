"""A `main` that reads the entry's arguments from .npy files and writes its results to others."""

from xdsl.dialects.builtin import IntegerType, MemRefType, NoneAttr, Signedness
from xdsl.ir import Attribute

from musair.cpp.emit._memrefs import View, members, view_in
from musair.cpp.emit._numbers import bits_of, is_integer, is_narrow_float, number_type
from musair.cpp.emit._unit import Unit, is_static, stated_numbers
from musair.dialects import musa, simt
from musair.dialects._base import require
from musair.upstream import func


def _file_format(element: Attribute) -> tuple[str, str]:
    """The C++ types in memory and in the file, and NumPy's letter for the latter's kind."""
    held = number_type(element)
    if is_integer(element):
        require(
            bits_of(element) in (1, 8, 16, 32, 64), f"a .npy file cannot hold elements of {element}"
        )
        is_unsigned = isinstance(element, IntegerType) and (
            element.signedness.data is Signedness.UNSIGNED
        )
        return f"{held}, {held}", "b" if held == "bool" else "u" if is_unsigned else "i"
    is_widened = is_narrow_float(element) and str(element) != "f16"
    return f"{held}, {'float' if is_widened else held}", "f"


def _parts(type: Attribute) -> tuple[Attribute, int]:
    """The element type and the rank."""
    if not isinstance(type, MemRefType):
        return type, 0
    require(
        musa.space_of(type) is musa.Space.HOST,
        f"the entry's arrays must be in host memory, got {type}",
    )
    return type.element_type, type.get_num_dims()


def _argument(index: int, type: Attribute) -> tuple[str, str]:
    """The statement that reads an argument, and the expression that passes it."""
    (element, rank), name = _parts(type), f"argument{index}"
    types, kind = _file_format(element)
    sizes, passed = "", f"{name}.base[0]"
    if isinstance(type, MemRefType):
        require(
            isinstance(type.layout, NoneAttr), f"the entry's arrays must be row-major, got {type}"
        )
        stated = stated_numbers(type)[1 : rank + 1]
        sizes = ", ".join("-1" if size is None else str(size) for size in stated)
        passed = f"{name}.base" if is_static(type) else name
    call = f"musair::read_array<{types}, {rank}>(argv[{index + 1}], '{kind}', {{{sizes}}})"
    return f"auto {name} = {call};", passed


def _result(path: int, name: str, type: Attribute) -> str:
    element, rank = _parts(type)
    types, kind = _file_format(element)
    view = view_in(name, type) if isinstance(type, MemRefType) else View.dense(f"&{name}", ())
    return f"musair::write_array<{types}, {rank}>(argv[{path}], '{kind}', {{{members(view)}}});"


def main_function(unit: Unit, entry: func.FuncOp) -> str:
    inputs, outputs = entry.function_type.inputs.data, entry.function_type.outputs.data
    arguments = [_argument(index, type) for index, type in enumerate(inputs)]
    call = f"program::{unit.identifiers[entry]}({', '.join(passed for _, passed in arguments)})"
    names = [f"result.f{i}" for i in range(len(outputs))] if len(outputs) > 1 else ["result"]
    has_kernels = any(isinstance(op, simt.KernelOp) for op in unit.symbols.values())
    statements = [
        f"musair::expect_files(argc, argv, {len(inputs)}, {len(outputs)});",
        *(statement for statement, _ in arguments),
        f"auto result = {call};" if outputs else f"{call};",
        *[f"MUSAIR_CHECK({unit.api('DeviceSynchronize')}());"] * has_kernels,
        *(_result(len(inputs) + 1 + i, names[i], type) for i, type in enumerate(outputs)),
        "return 0;",
    ]
    return "\n".join(["int main(int argc, char **argv) {", *(f"  {s}" for s in statements), "}"])
