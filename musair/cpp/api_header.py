"""Writes api.inc, which is api.def as C's preprocessor can use it. `make api` runs this."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from musair.cpp.api_table import TABLE, Function, Parameter, read_table

HEADER = TABLE.with_suffix(".inc")

_C_TYPES = {"Device": "int", "Kernel": "const void*", "Symbol": "const void*"}
# For each type that a template widens, the type there and how it becomes the C one. Only the first
# that a function has is widened.
_TEMPLATES = {
    "Kernel": ("T*", "(const void*){}"),
    "Symbol": ("const T&", "(const void*)__builtin_addressof({})"),
    "void**": ("T**", "(void**){}"),
}


def _listed(words: Iterable[str]) -> str:
    return f"({', '.join(words)})"


def _declaration(parameter: Parameter, type: str | None = None) -> str:
    default = f" MUSAIR_OR({parameter.default})" if parameter.default else ""
    return f"{type or _C_TYPES.get(parameter.type, parameter.type)} {parameter.name}{default}"


def _call(message: str, function: Function) -> str:
    if not (parameters := function.parameters()):
        return f"MUSAIR_CALL_0({function.name})"
    lists = _listed(map(_declaration, parameters)), _listed(each.name for each in parameters)
    if message != function.name:
        return "MUSAIR_OVERLOAD" + _listed([function.name, f'"{message}"', *lists])
    macro = "MUSAIR_COMPOSED" if "composed" in function.traits else "MUSAIR_CALL"
    return macro + _listed([function.name, *lists])


def _template(function: Function) -> Iterator[str]:
    parameters = function.parameters()
    candidates = [each for each in parameters if each.type != "void**" or each.is_result]
    if wide := next((each for t in _TEMPLATES for each in candidates if each.type == t), None):
        type, conversion = _TEMPLATES[wide.type]
        declared = (_declaration(each, type if each is wide else None) for each in parameters)
        passed = ((conversion if each is wide else "{}").format(each.name) for each in parameters)
        yield "MUSAIR_TYPED" + _listed([function.name, _listed(declared), _listed(passed)])


def header_text() -> str:
    functions = read_table().functions
    names = dict.fromkeys(each.name for each in functions.values())
    parts = {
        "MUSAIR_CALL": [_call(*each) for each in functions.items()],
        "MUSAIR_TYPED": [line for each in functions.values() for line in _template(each)],
        "MUSAIR_RENAMES": [f"#define {name}(...) {name}_at(__VA_ARGS__)" for name in names],
    }
    lines = ["// Generated from api.def by `make api`. Do not edit."]
    for macro, rows in parts.items():
        lines += "", f"#ifdef {macro}", *rows, "#endif"
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    HEADER.write_text(header_text())
