"""Weights are read in one pass from text, and without any text from MLIR's own modules."""

import subprocess
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import musair
from musair.diagnostics import InputError
from musair.driver.context import make_context
from musair.driver.source import load_module, text_of
from musair.upstream.parser import parse_module
from musair.upstream.printer import print_module

from support.mlir import MLIR_OPT, mlir_opt, needs_mlir_opt


def module_text(weights, alignment=4):
    """Its entry returns `weights`, which are bytes by the name of their resource."""
    types = [f"tensor<{len(each)}xi8>" for each in weights.values()]
    constants = [
        f"  %w{n} = arith.constant dense_resource<{name}> : {types[n]}\n"
        for n, name in enumerate(weights)
    ]
    header = alignment.to_bytes(4, "little").hex()
    blobs = (f'      {name}: "0x{header}{data.tobytes().hex()}"' for name, data in weights.items())
    values = ", ".join(f"%w{n}" for n in range(len(types)))
    return (
        f"func.func @main() -> ({', '.join(types)}) {{\n{''.join(constants)}"
        f"  return {values} : {', '.join(types)}\n}}\n"
        "{-#\n  dialect_resources: {\n    builtin: {\n" + ",\n".join(blobs) + "\n    }\n  }\n#-}\n"
    )


def random_weights(seed=0):
    rng = np.random.default_rng(seed)
    sizes = {"a": 3, '"权 重"': 200, "odd.name": 100_001, "ab": 70_000}
    return {name: rng.integers(-128, 128, size, np.int8) for name, size in sizes.items()}


class Bindings:
    """What musair asks of an `Operation`, answered by mlir-opt."""

    def __init__(self, text):
        self._text = text

    def get_asm(self, *, large_resource_limit):
        return mlir_opt(
            self._text, f"--mlir-elide-resource-strings-if-larger={large_resource_limit}"
        )

    def write_bytecode(self, file):
        data = subprocess.check_output([MLIR_OPT, "--emit-bytecode"], input=self._text.encode())
        for start in range(0, len(data), 1000):
            file.write(data[start : start + 1000])


@needs_mlir_opt
@pytest.mark.parametrize("alignment", [1, 64])
def test_a_module_of_the_bindings_gives_its_weights_without_digits(alignment):
    # The text is the same for both, so a key that left out the weights would find the first.
    for seed in range(2):
        weights = random_weights(seed)
        module = SimpleNamespace(operation=Bindings(module_text(weights, alignment)))
        for found, wanted in zip(musair.compile(module)(), weights.values(), strict=True):
            assert_array_equal(found, wanted)
    assert len(text_of(module).text) < 2000
    assert f'a: "0x{alignment:02X}000000' in print_module(load_module(module))


@needs_mlir_opt
def test_a_resource_that_the_bindings_hold_no_data_for_is_refused():
    text = module_text(random_weights()).replace("dense_resource<a>", "dense_resource<gone>")
    with pytest.raises(InputError, match="no data for dense_resource<gone>"):
        musair.compile(SimpleNamespace(operation=Bindings(text)))()


def test_older_bindings_are_read_through_their_text():
    weights = random_weights()
    module = SimpleNamespace(operation=SimpleNamespace(get_asm=lambda: module_text(weights)))
    assert_array_equal(musair.compile(module)()[2], weights["odd.name"])


def test_a_file_whose_weights_alone_have_changed_gives_the_new_ones(tmp_path):
    for seed in (0, 1, 0):
        weights = random_weights(seed)
        (path := tmp_path / "model.mlir").write_text(module_text(weights), encoding="utf-8")
        assert_array_equal(musair.compile(path)()[3], weights["ab"])


def outcome(read):
    try:
        return print_module(read())
    except InputError as error:
        return error.message, error.position.line, error.position.column


EDITS = [
    ("", ""),
    ("\n", "\r\n"),
    (",\n      ", ", "),
    ('"\n    }', '0"\n    }'),
    ('"\n    }', '00"\n    }'),
    ('"\n    }', 'zz"\n    }'),
    ('"\n    }', "\n    }"),
    ('"\n    }\n  }\n#-}\n', ""),
    ('ab: "0x04000000', 'ab: "0x04000000 '),
    ('ab: "0x04000000', 'ab: "0x04000000...0", c: "0x04000000'),
]


@pytest.mark.parametrize("old, new", EDITS)
def test_weights_that_are_read_apart_read_as_the_parser_reads_them(tmp_path, old, new):
    text = module_text(random_weights()).replace(old, new)
    (path := tmp_path / "model.mlir").write_bytes(text.encode())
    wanted = outcome(lambda: parse_module(make_context(), text.replace("\r", ""), "whole"))
    assert outcome(lambda: load_module(path)) == wanted
    assert outcome(lambda: load_module(text)) == wanted


def test_the_digits_of_a_file_are_never_all_in_memory(tmp_path):
    data = np.arange(1 << 22).astype(np.int8)
    (path := tmp_path / "model.mlir").write_text(module_text({"w": data}))
    tracemalloc.start()
    try:
        (blob,) = text_of(path).blobs
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * data.nbytes
    assert blob == data.tobytes()
