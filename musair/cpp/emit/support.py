"""The includes and helpers that a file needs, so that it stands alone and holds no others."""

import re
from importlib.resources import files

from musair.cpp.emit.numbers import NARROW_FLOATS
from musair.cpp.emit.unit import Language

_STANDARD_HEADERS = ("assert.h", "math.h", "stdint.h", "stdio.h", "stdlib.h", "string.h")
# A header is included if the code matches its pattern. `{}` is the prefix of the runtime.
_HEADERS = {
    "{}_runtime.h": "",
    "musa.h": r"\b(MU[a-z]|muTensor)",
    "{}_fp16.h": r"\b__half\b",
    "{}_bf16.h": r"_bfloat16\b",
    "{}_fp8.h": r"_fp8_e",
    "{}_pipeline.h": r"\b__pipeline_",
    "cooperative_groups.h": r"\bcooperative_groups::",
    "mma.h": r"\bwmma::",
    "sqmma.h": r"\b(sqmma|conv)::",
}
_ALIASES = dict(zip(("f16", "bf16", "e4m3", "e5m2"), NARROW_FLOATS.values(), strict=True))
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"')


def _pieces(language: Language) -> list[tuple[str, str]]:
    """The name and text of each helper. In the files, a helper follows those that it uses."""
    pieces = [(n, f"using {n} = {t.format(language.vendor)};") for n, t in _ALIASES.items()]
    for file in ("support.h", "arithmetic.h", "checks.h", "npy.h"):
        text = files(__package__).joinpath(file).read_text("utf-8")
        text = re.sub(r"\bmusa(?=[A-Z])", language.api, text)
        text = text.replace("__MUSA_ARCH__", f"__{language.name}_ARCH__")
        for piece in re.split(r"\n\n(?=// \w+:)", text.strip())[1:]:
            pieces.append((piece[len("// ") : piece.index(":")], piece))
    return pieces


def preamble(language: Language, code: str) -> tuple[str, list[str]]:
    """What must come before `code`, and the namespaces of the vendor's that it uses."""
    code = _STRING.sub("", code)
    wanted = {*re.findall(r"musair::(\w+)", code), *re.findall(r"\bMUSAIR_\w+", code)}
    used: list[str] = []
    for name, text in reversed(_pieces(language)):
        if name in wanted:
            used.insert(0, text)
            wanted.update(re.findall(r"\w+", re.sub(r"//.*", "", text)))
    helpers = "\n\n".join(used)
    headers = [name for name, pattern in _HEADERS.items() if re.search(pattern, helpers + code)]
    includes = [
        f"#include <{name.format(language.api)}>" for name in (*_STANDARD_HEADERS, *headers)
    ]
    parts = ["\n".join(includes)]
    if used:
        parts.append(f"namespace musair {{\n\n{helpers}\n\n}}")
    namespaces = [name for name in ("wmma", "sqmma", "conv") if re.search(rf"\b{name}::", code)]
    return "\n\n".join(parts), namespaces
