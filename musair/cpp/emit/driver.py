"""A `main` that reads the entry's arguments from .npy files and writes its results to others."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType, MemRefType, NoneAttr, Signedness
from xdsl.ir import Attribute

from musair.analysis.strided import is_static, stated_numbers
from musair.cpp.emit.memrefs import CppView, members, view_in
from musair.cpp.emit.numbers import bits_of, is_integer, is_narrow_float, number_type
from musair.cpp.emit.unit import TranslationUnit
from musair.dialects import musa, simt
from musair.upstream import func
from musair.upstream.checks import require


class Outputs(NamedTuple):
    """The numbers of the arguments that the entry may write, and of results whose sign is given."""

    written: Sequence[int] = ()
    signed: Sequence[int] = ()
    unsigned: Sequence[int] = ()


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
        if held == "bool":
            return "bool, uint8_t", "b"
        return f"{held}, {held}", "u" if is_unsigned else "i"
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


def _is_signless(type: Attribute) -> bool:
    element, _ = _parts(type)
    has_sign = (
        isinstance(element, IntegerType) and element.signedness.data is not Signedness.SIGNLESS
    )
    return _file_format(element)[1] == "i" and not has_sign


def _elements(name: str, type: Attribute) -> str:
    """A result as a `musair::Memref`."""
    view = view_in(name, type) if isinstance(type, MemRefType) else CppView.dense(f"&{name}", ())
    return f"{{{members(view)}}}"


def _write(path: int, array: str, type: Attribute, kind: str | None) -> str:
    """`kind` is an expression that replaces the type's own letter."""
    element, rank = _parts(type)
    types, own = _file_format(element)
    return f"musair::write_array<{types}, {rank}>(argv[{path}], {kind or repr(own)}, {array});"


def _sign_checks(entry: func.FuncOp, names: Sequence[str], outputs: Outputs) -> Iterator[str]:
    """A signless result may be unsigned, if a signless argument of its width was."""
    signless = [each for each in entry.args if _is_signless(each.type)]
    for number, type in enumerate(entry.function_type.outputs):
        element, rank = _parts(type)
        alike = [each for each in signless if bits_of(_parts(each.type)[0]) == bits_of(element)]
        if alike and _is_signless(type) and number not in (*outputs.signed, *outputs.unsigned):
            doubt = " || ".join(f"argument{each.index}.kind == 'u'" for each in alike)
            call = f"musair::expect_no_sign<{number_type(element)}, {rank}>"
            yield f"if ({doubt}) {call}({number}, {_elements(names[number], type)});"


def main_function(unit: TranslationUnit, entry: func.FuncOp, outputs: Outputs) -> str:
    inputs, results = entry.function_type.inputs.data, entry.function_type.outputs.data
    arguments = [_argument(index, type) for index, type in enumerate(inputs)]
    call = f"program::{unit.identifiers[entry]}({', '.join(passed for _, passed in arguments)})"
    names = [f"result.f{i}" for i in range(len(results))] if len(results) > 1 else ["result"]
    statements = [
        f"musair::expect_files(argc, argv, {len(inputs)}, {len(results)}, {len(outputs.written)});",
        *(statement for statement, _ in arguments),
        f"auto result = {call};" if results else f"{call};",
    ]
    if any(isinstance(op, simt.KernelOp) for op in unit.symbols.values()):
        statements.append(f"MUSAIR_CHECK({unit.api('DeviceSynchronize')}());")
    statements += _sign_checks(entry, names, outputs)
    for number, type in enumerate(results):
        kind = "'u'" if number in outputs.unsigned else None
        statements.append(
            _write(1 + len(inputs) + number, _elements(names[number], type), type, kind)
        )
    for path, number in enumerate(outputs.written, 1 + len(inputs) + len(results)):
        kind = f"argument{number}.kind" if _is_signless(inputs[number]) else None
        write = _write(path, f"argument{number}", inputs[number], kind)
        statements.append(f"if (argc > {path}) {write}")
    statements.append("return musair::finish_printing();")
    return "\n".join(["int main(int argc, char **argv) {", *(f"  {s}" for s in statements), "}"])
