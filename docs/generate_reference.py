"""Writes docs/reference/ from the docstrings of ops, types and passes."""

import inspect
import re
import textwrap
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

FOLDER = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by `make docs` from docstrings. Edit those. -->"
COMPLETED = ("arith", "math", "vector", "affine", "tensor", "linalg")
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
    for name in COMPLETED:
        for op in sorted(make_context().get_dialect(name).operations, key=lambda op: op.name):
            if op.__module__.startswith("musair"):
                parts += op_section(op)
    return parts


def passes_page():
    parts = ["# Passes"]
    for name in PASSES:
        options = "\n".join(f"- `{option}`" for option in describe_options(pass_type(name)))
        parts += [f"## `--{name}`", markdown(pass_type(name)), options and f"Options:\n\n{options}"]
    return parts


def pages():
    """The text of each page, by file name."""
    parts = {name: dialect_page(name) for name in OUR_DIALECTS}
    parts |= {"upstream": upstream_page(), "passes": passes_page()}
    index = "\n".join(f"- [{page[0].removeprefix('# ')}]({n}.md)" for n, page in parts.items())
    parts["README"] = ["# Reference", index]
    return {
        f"{n}.md": "\n\n".join(filter(None, [NOTICE, *page])) + "\n" for n, page in parts.items()
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file, text in pages().items():
        (FOLDER / file).write_text(text, "utf-8")
