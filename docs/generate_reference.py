"""Writes docs/reference/ from the docstrings of ops, types and passes."""

import inspect
import re
from collections import defaultdict
from enum import Enum
from importlib import import_module
from pathlib import Path

from xdsl.dialects.utils.enum_attribute import EnumAttribute
from xdsl.ir import Attribute, Operation, TypeAttribute

from musair.driver.context import make_context
from musair.driver.pass_options import describe_options
from musair.driver.universe import OUR_DIALECTS
from musair.passes.table import PASSES, pass_type
from musair.tools.docstrings import markdown, trait_words
from musair.tools.op_signatures import constructor_text, fields_of_attribute, fields_of_op
from musair.upstream import DIALECTS, linalg, patch_all_dialects
from musair.upstream.patches.patch import PATCHES

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by `make docs` from docstrings. Edit those. -->"
KEY = "[The key](README.md#python-signatures) explains the signatures."
SIGNATURES = """\
Each op has its constructor, and then what can be read from it: `op.pointer` for an operand
`pointer`. `SSAValue[T]` is a value whose `.type` is a `T`. `SSAValue`, `OpResult`, `Operation`,
`Attribute`, `Block` and `Region` are in `xdsl.ir`, and MLIR's builtin types and attributes in
`xdsl.dialects.builtin`. The types and enumerations that our dialects share are in
[`musair.dialects.musa`](musa.md#enumerations).

| In a signature | Means |
| --- | --- |
| `Value` | An `SSAValue`, or an op with one result |
| `Mixed` | An `int` or an `SSAValue`, as in `[64, %n]` |
| `mixed("grid")` | Gives such a list back as it was given |
| `SSAValue[i32]` | A value of exactly that type |
| `Layout` | Which thread holds which element of a tile, from `musair.hardware.layouts` |
| `Shape` | The M, N and K of a matrix instruction, as `Shape(m, n, k)` from `musair.hardware.mma` |
| `Swizzle` | `Swizzle(granularity, stride, line)` from `musair.hardware.swizzle` |
| `Descriptor` | A named tuple of a kernel's `parameter` and the `order` of its dimensions |
| `FaultKind` | `musair.FaultKind` |
| `Class.build(...)` | xDSL's general builder. Lists are in the order of the fields |

A constructor takes Python values, and a property holds an attribute. To get the value back:

| A property of type | Is read by |
| --- | --- |
| `IntegerAttr`, `FloatAttr` | `.value.data` |
| `StringAttr`, `IntAttr`, `ArrayAttr` | `.data` |
| `SymbolRefAttr` | `.root_reference.data` |
| `UnitAttr \\| None` | `is not None` |
| `DenseArrayBase`, `DenseIntOrFPElementsAttr` | `.get_values()` |
| `FunctionType` | `.inputs.data`, `.outputs.data` |
| An enumeration's, such as `ScopeAttr` | `.data`, which is a `Scope` |"""


def field_lines(fields):
    return "\n".join(
        f"- {heading}: {', '.join(f'`{name}: {type}`' for name, type in each.items())}"
        for heading, each in fields.items()
    )


def op_section(op):
    summary = " · ".join([f"`{constructor_text(op)}`", *trait_words(op)])
    return [f"## `{op.name}`", markdown(op), summary, field_lines(fields_of_op(op))]


def class_section(heading, each):
    fields = fields_of_attribute(each) if issubclass(each, Attribute) else {}
    is_described = not (each.__doc__ or "").startswith(f"{each.__name__}(")
    description = markdown(each) if is_described else ""
    return [f"## `{heading}`", description, f"`{constructor_text(each)}`", field_lines(fields)]


def exported_classes(module):
    members = (getattr(module, name) for name in sorted(module.__all__))
    return [each for each in members if isinstance(each, type)]


def dialect_page(name):
    dialect, module = OUR_DIALECTS[name](), import_module(f"musair.dialects.{name}")
    parts = [f"# The `{name}` dialect", markdown(module)]
    parts.append(f"The classes are in `{module.__name__}`. {KEY}")
    for each in dialect.attributes:
        if not issubclass(each, EnumAttribute):
            parts += class_section(
                f"{'!' if issubclass(each, TypeAttribute) else '#'}{each.name}", each
            )
    for op in sorted(dialect.operations, key=lambda op: op.name):
        parts += op_section(op)
    classes = exported_classes(module)
    for each in classes:
        if not issubclass(each, Operation | Attribute | Enum):
            parts += class_section(each.__name__, each)
    enums = [(f"`{e.__name__}`", listed(e.__members__)) for e in classes if issubclass(e, Enum)]
    return [*parts, "## Enumerations", table(("Class", "Members"), enums)] if enums else parts


def xdsl_page():
    """Ops that differ only in their names share a section."""
    parts = [
        "# Upstream ops from xDSL",
        f"The classes are in `musair.upstream.<dialect>`. MLIR's manual says what they do. {KEY}",
    ]
    for name in DIALECTS:
        alike = defaultdict(list)
        for op in sorted(make_context().get_dialect(name).operations, key=lambda op: op.name):
            if not op.__module__.startswith("musair"):
                parameters = constructor_text(op).removeprefix(op.__name__)
                alike[parameters, field_lines(fields_of_op(op))].append(op)
        for (parameters, fields), (first, *others) in alike.items():
            likewise = ", ".join(f"`{op.__name__}` (`{op.name}`)" for op in others)
            parts += [f"## `{first.name}`", f"`{first.__name__}{parameters}`", fields]
            parts.append(likewise and f"Likewise: {likewise}.")
    return parts


def upstream_page():
    parts = [
        "# Upstream ops that xDSL lacks",
        f"They are spelled as in MLIR 22. The classes are in `musair.upstream.<dialect>`. {KEY}",
    ]
    for name in DIALECTS:
        for op in sorted(make_context().get_dialect(name).operations, key=lambda op: op.name):
            if op.__module__.startswith("musair") and op not in linalg.NAMED_OPS:
                parts += op_section(op)
    added = [op for op in linalg.NAMED_OPS if op.__module__.startswith("musair")]
    return [
        *parts,
        "## Named `linalg` ops",
        "Each is built as `BatchMatmulOp(inputs, outputs, properties=...)` is, with its body.",
        table(("Op", "Class"), sorted((f"`{op.name}`", f"`{op.__name__}`") for op in added)),
    ]


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def listed(names):
    return ", ".join(f"`{name}`" for name in sorted(names))


def patch_table(patches):
    """One row for each reason."""
    owners, members = defaultdict(set), defaultdict(set)
    for patch in patches:
        owners[patch.reason].add(getattr(patch.owner, "__qualname__", patch.owner.__name__))
        # A new definition brings a new accessor for each operand, result and property.
        is_definition = "get_irdl_definition" in patch.names
        members[patch.reason] |= {"get_irdl_definition"} if is_definition else {*patch.names}
    rows = [(listed(owners[why]), listed(members[why]) or "generic form", why) for why in owners]
    return table(("Classes", "What changes", "Why"), sorted(rows))


def overridden_private_names():
    rows = []
    for name in ("lexer", "attribute_parser", "parser"):
        module = import_module(f"musair.upstream.{name}")
        for _, ours in inspect.getmembers(module, inspect.isclass):
            theirs = [base for base in ours.__mro__ if base.__module__.startswith("xdsl.")]
            private = [key for key in vars(ours) if re.match(r"_(?!_|abc_)", key)]
            found = [key for key in private if any(key in vars(base) for base in theirs)]
            if found and ours.__module__ == module.__name__:
                rows.append((f"`{name}.{ours.__name__}`", listed(found)))
    return table(("Our subclass", "Overrides"), rows)


def patches_page():
    patch_all_dialects()
    by_module = defaultdict(list)
    for patch in PATCHES:
        if not patch.for_speed:
            by_module[patch.owner.__module__].append(patch)
    parts = [
        "# Patches to xDSL",
        "`musair/upstream/` changes these classes of xDSL in place, so that patterns written for\n"
        "them still match. At an upgrade of xDSL, work through this page: where a reason no\n"
        "longer holds, search for its text, delete the patch, and run the tests.",
    ]
    for module in sorted(by_module):
        parts += [f"## `{module}`", patch_table(by_module[module])]
    return [
        *parts,
        "## For speed",
        "These change no result. Measure before deleting one.",
        patch_table(patch for patch in PATCHES if patch.for_speed),
        "## Private names that our parser overrides",
        "These are no patches, but one that xDSL renames would silently have no effect.",
        overridden_private_names(),
    ]


def passes_page():
    parts = ["# Passes"]
    for name in PASSES:
        options = "\n".join(f"- `{option}`" for option in describe_options(pass_type(name)))
        parts += [f"## `--{name}`", markdown(pass_type(name)), options and f"Options:\n\n{options}"]
    return parts


def pages():
    """The text of each page, by file name."""
    parts = {name: dialect_page(name) for name in OUR_DIALECTS}
    parts |= {"upstream": upstream_page(), "xdsl": xdsl_page()}
    parts |= {"passes": passes_page(), "patches": patches_page()}
    index = "\n".join(f"- [{page[0].removeprefix('# ')}]({n}.md)" for n, page in parts.items())
    parts["README"] = ["# Reference", index, "## Python signatures", SIGNATURES]
    return {
        f"{n}.md": "\n\n".join(filter(None, [NOTICE, *page])) + "\n" for n, page in parts.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file, text in pages().items():
        (FOLDER / file).write_text(text, "utf-8")
