"""Imports a program's device code once: the build leaves the result in the cache for the runs.

A run that does not find it there imports what it launches. Each step loads only the modules that it
needs, so a build that finds it loads no xDSL, and a run that finds it no importer.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from musair.cpp.bundle import expand
from musair.diagnostics import InputError
from musair.support import cache
from musair.support.progress import announce

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

    from musair.cpp.importer import Importer
    from musair.upstream.snapshot import Snapshot

_KIND = "imported"
# Any function or variable but those that the headers put in every file.
_DEFINITION = re.compile(r"\n(?:@(?!llvm\.compiler\.used )|define (?!.*@__musair_(?:copy|fill)\())")


class Outline(NamedTuple):
    """What the host can ask of device code without a launch. Symbols are those of clang."""

    # What each kernel and variable is called in the IR.
    names: dict[str, str]
    # For each kernel, whether it runs on a scalar core.
    kernels: dict[str, bool]
    managed: list[str]
    # For each file, the symbols that linking has renamed.
    renamed: list[dict[str, str]]
    sources: list[str]


def has_device_code(text: str) -> bool:
    return _DEFINITION.search(text) is not None


def import_verified(importer: Importer, symbols: Sequence[str]) -> ModuleOp:
    from musair.driver.passes import verify

    announce("importing")
    module = importer.run(symbols)
    verify(module)
    return module


class ImportedCode:
    """One file's device code for a target, or that of all the files that are linked."""

    def __init__(self, packed_texts: Sequence[bytes], target: str) -> None:
        self._packed_texts, self._target = packed_texts, target
        self.key = cache.digest(target, *packed_texts)

    def _read(self, part: str) -> bytes | None:
        return cache.read_entry(_KIND, f"{self.key} {part}")

    def _write(self, part: str, data: bytes) -> None:
        cache.write_entry(_KIND, f"{self.key} {part}", data)

    def _new_importer(self, *, may_be_missing: bool = False) -> Importer:
        # This comes first, since it makes the dialects cheaper to import.
        import musair.upstream.patches.definitions  # noqa: F401
        from musair.cpp.importer import Importer

        texts = list(map(expand, self._packed_texts))
        return Importer(texts, self._target, may_be_missing=may_be_missing)

    @cached_property
    def _importer(self) -> Importer:
        return self._new_importer()

    def check_for_linking(self) -> None:
        """Raises `InputError` for what no other file can mend."""
        if self._read("checked") is None:
            announce("importing")
            importer = self._new_importer(may_be_missing=True)
            importer.prepare(importer.everything())
            self._write("checked", b"")

    def import_all(self) -> None:
        """Raises `InputError` for what cannot run, and else leaves all of it in the cache."""
        if self._read("all") is not None:
            return
        importer = self._importer
        module = import_verified(importer, importer.everything())
        if cache.is_on():
            from musair.upstream.snapshot import take_snapshot

            uses = {kernel: importer.first_uses(kernel) for kernel in self.outline.kernels}
            self._write("all", take_snapshot(module, uses))
            # A constant that no kernel reads is refused only if the host asks for a variable.
            with suppress(InputError):
                self.variables()

    @cached_property
    def outline(self) -> Outline:
        if data := self._read("outline"):
            return Outline(*json.loads(data))
        module, names = self._importer.module, self._importer.names
        kernels = [each for each in module.functions.values() if each.is_kernel]
        outline = Outline(
            {symbol: names[symbol] for symbol in (*(k.symbol for k in kernels), *module.variables)},
            {kernel.symbol: "aicore" in kernel.annotations for kernel in kernels},
            [symbol for symbol, variable in module.variables.items() if variable.is_managed],
            module.renamed,
            sorted(module.files),
        )
        self._write("outline", json.dumps(outline).encode())
        return outline

    def variables(self) -> ModuleOp:
        """Those that all kernels share."""
        from musair.upstream.snapshot import Snapshot, take_snapshot

        if data := self._read("variables"):
            return Snapshot(data).module()
        module = self._importer.run(self._importer.variables())
        self._write("variables", take_snapshot(module))
        return module

    @cached_property
    def _snapshot(self) -> Snapshot | None:
        from musair.upstream.snapshot import Snapshot

        return Snapshot(data) if (data := self._read("all")) else None

    def kernel(self, symbol: str) -> ModuleOp:
        """A verified module with the kernel and all that it needs."""
        if self._snapshot is None:
            return import_verified(self._importer, [symbol])
        from musair.analysis.symbols import symbols_of

        module = self._snapshot.module([self.outline.names[symbol]])
        ops, block = symbols_of(module), module.body.block
        # In the whole program, another kernel may have been the first to use a variable.
        for name, location in reversed(self._snapshot.facts[symbol]):
            if (variable := ops.get(name)) is not None:
                variable.location = location
                block.detach_op(variable)
                assert block.first_op is not None
                block.insert_op_before(variable, block.first_op)
        return module
