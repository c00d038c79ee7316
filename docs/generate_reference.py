"""Writes docs/reference/ from the docstrings of ops, types and passes."""

import inspect
import re
import textwrap
from collections import defaultdict
from importlib import import_module
from pathlib import Path

from xdsl.ir import TypeAttribute
from xdsl.traits import (
    MemoryAllocEffect,
    MemoryFreeEffect,
    MemoryReadEffect,
    MemoryWriteEffect,
    NoMemoryEffect,
)

from musair.dialects import traits
from musair.driver.context import make_context
from musair.driver.pass_options import describe_options
from musair.driver.universe import OUR_DIALECTS
from musair.passes.table import PASSES, pass_type
from musair.upstream import DIALECTS, linalg, patch_all_dialects
from musair.upstream.patches.patch import PATCHES

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by `make docs` from docstrings. Edit those. -->"
TRAIT_WORDS = {
    traits.HostOnly: "host only",
    traits.DeviceOnly: "device only",
    traits.Blocking: "may wait",
    traits.Convergent: "convergent",
    NoMemoryEffect: "no effects",
    MemoryReadEffect: "reads",
    MemoryWriteEffect: "writes",
    MemoryAllocEffect: "allocates",
    MemoryFreeEffect: "frees",
}
# Indented lines after a blank line or after "Example:" are an example.
EXAMPLE = re.compile(
    r"(?:\n\n(?:Examples?:\n)?|\nExamples?:\n)((?:    .*(?:\n+(?=    )|$))+)", re.M
)


def fenced(example):
    is_ir = re.match(r"%|//|\w+\.\w+", example) and "..." not in example
    return f"\n\n```{'mlir' if is_ir else 'text'}\n{example}\n```"


def markdown(documented):
    # Not inspect.getdoc, which would take a missing docstring from a base class.
    text = inspect.cleandoc(documented.__doc__ or "")
    return EXAMPLE.sub(lambda match: fenced(textwrap.dedent(match[1]).rstrip()), text)


def constructor(op):
    if not op.__init__.__module__.startswith("musair"):
        return []
    _, *parameters = inspect.signature(op.__init__).parameters.values()
    names = (
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else Ellipsis)
        for p in parameters
    )
    signature = str(inspect.Signature(list(names))).replace("Ellipsis", "...")
    return [f"`{op.__name__}{signature}`"]


def op_section(op):
    words = [word for trait, word in TRAIT_WORDS.items() if op.has_trait(trait)]
    words += sorted(f"needs {trait.feature}" for trait in op.get_traits_of_type(traits.Needs))
    return [f"## `{op.name}`", markdown(op), " · ".join([*constructor(op), *words])]


def dialect_page(name):
    dialect = OUR_DIALECTS[name]()
    parts = [f"# The `{name}` dialect", markdown(import_module(f"musair.dialects.{name}"))]
    parts.append(f"The classes are in `musair.dialects.{name}`.")
    for type in dialect.attributes:
        if issubclass(type, TypeAttribute):
            parts += [f"## `!{type.name}`", markdown(type)]
    for op in sorted(dialect.operations, key=lambda op: op.name):
        parts += op_section(op)
    return parts


def upstream_page():
    parts = [
        "# Upstream ops that xDSL lacks",
        "They are spelled as in MLIR 22. The classes are in `musair.upstream.<dialect>`.",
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
    parts |= {"upstream": upstream_page(), "passes": passes_page(), "patches": patches_page()}
    index = "\n".join(f"- [{page[0].removeprefix('# ')}]({n}.md)" for n, page in parts.items())
    parts["README"] = ["# Reference", index]
    return {
        f"{n}.md": "\n\n".join(filter(None, [NOTICE, *page])) + "\n" for n, page in parts.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file, text in pages().items():
        (FOLDER / file).write_text(text, "utf-8")
