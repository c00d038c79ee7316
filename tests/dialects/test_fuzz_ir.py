"""Truncated and mangled IR is refused with a position, or else prints, parses back and lowers.

Set MUSAIR_FUZZ_ROUNDS for a longer run.
"""

import os
import random
import re

import pytest

from musair.diagnostics import InputError
from musair.driver.passes import lower, run_passes
from musair.driver.source import load_module
from musair.passes.table import pass_type
from musair.tensor_graph.tensor_ops import FUSED
from musair.upstream.printer import print_module

from support.paths import ROOT
from support.sampling import sweep_only

ROUNDS = range(int(os.environ.get("MUSAIR_FUZZ_ROUNDS", "25")))
SEEDS = [
    *(f"tests/data/upstream/{name}.mlir" for name in ("control_flow", "memref", "vector")),
    *(f"examples/{name}.mlir" for name in ("tme_copy", "tile_gemm", "wmma_gemm")),
    *(f"tests/data/fuzz/{name}.mlir" for name in ("linalg", "fused")),
    *(f"lit_tests/frozen/{name}.mlir" for name in ("tile", "tce")),
    *os.environ.get("MUSAIR_FUZZ_FILES", "").split(),
]
TOKEN = re.compile(r'"[^"\n]*"|[%^@#!]?[A-Za-z_][\w.]*|%\d+|\d+|->|\S')
ODD = ["0", "-1", "7", "99999999999999999999", "?", '"', "{", "}", "()", "i1", "f16", "\0", "变"]


def kind(token):
    return token[0] if not token[0].isalnum() else (token[0].isdigit(), "." in token)


def mangle(text, rng):
    tokens = list(TOKEN.finditer(text))
    victim = rng.choice(tokens)
    head, tail = text[: victim.start()], text[victim.end() :]
    lines = text.splitlines(keepends=True)
    line = lines.pop(rng.randrange(len(lines)))
    at = rng.randrange(len(lines))
    # Swapping like for like gets past the parser most often.
    alike = [token[0] for token in tokens if kind(token[0]) == kind(victim[0])]
    return rng.choice(
        [
            head,
            head + tail,
            head + rng.choice(ODD) + tail,
            *[head + rng.choice(alike) + tail] * 4,
            "".join(lines),
            "".join([*lines[:at], line, *lines[at:]]),
        ]
    )


def exercise(text):
    module = load_module(text)
    try:
        load_module(print_module(module))
    except InputError as error:
        raise AssertionError(f"valid IR does not parse back: {error}") from None
    run_passes(module.clone(), [pass_type(name)() for name in ("licm", "cse", "canonicalize")])
    if FUSED in text:
        # Alone, this pass meets regions that fusion has not looked at.
        run_passes(module.clone(), [pass_type("outline-kernels")()])
    lower(module)


@pytest.mark.parametrize("rounds", [ROUNDS[:6], sweep_only(ROUNDS[6:])], ids=["first", "rest"])
@pytest.mark.parametrize("generic", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_mangled_ir(seed, generic, rounds):
    text = print_module(load_module(ROOT / seed), generic=generic)
    for round in rounds:
        mangled = mangle(text, random.Random(f"{seed} {round}"))
        try:
            exercise(mangled)
        except InputError as error:
            assert error.position is not None, error
        except Exception as error:
            changed = set(mangled.splitlines()) ^ set(text.splitlines())
            error.add_note(f"round {round}, lines changed:\n" + "\n".join(sorted(changed)[:4]))
            raise
