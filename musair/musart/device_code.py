"""The device code that a program has registered. Each kernel is lowered at its first use."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from musair.cpp import bundle
from musair.diagnostics import InputError, remember_source
from musair.driver.compile_cache import lower_cached
from musair.driver.executable import Executable
from musair.driver.imported_code import ImportedCode
from musair.driver.passes import PassManager
from musair.musart.channel import Channel
from musair.runtime.image import Image, Kernel
from musair.support.cache import digest
from musair.support.progress import compiling
from musair.support.text import read_text

PassesFor = Callable[[tuple[str, ...]], PassManager]
"""Gives the passes for device code that was built with these flags."""


@dataclass(eq=False)
class DeviceProgram:
    """One source file's device code, or that of all the files that were built to be linked.

    `others` has the same code for each further target, which a kernel must fit as well.
    """

    code: ImportedCode
    others: list[ImportedCode]
    passes: PassManager
    shows_progress: bool
    _kernels: dict[str, Kernel] = field(default_factory=dict)

    def kernel(self, symbol: str) -> Kernel:
        if symbol not in self._kernels:
            name = self.code.outline.names[symbol]
            key = digest(symbol, [each.key for each in (self.code, *self.others)])
            with compiling(name, is_shown=self.shows_progress):
                module = lower_cached(partial(self._load, symbol), key, self.passes).module
            self._kernels[symbol] = ProgramImage(module, self).kernel(name)
        return self._kernels[symbol]

    def _load(self, symbol: str) -> ModuleOp:
        for other in self.others:
            if symbol in other.outline.kernels:
                other.kernel(symbol)
        return self.code.kernel(symbol)

    @cached_property
    def variables(self) -> Image:
        """Holds the variables that all kernels share."""
        return Image(self.code.variables())


class ProgramImage(Executable):
    def __init__(self, module: ModuleOp, program: DeviceProgram) -> None:
        super().__init__(module)
        self.program = program


class DeviceCode:
    """Knows kernels and variables by the address of their stand-ins on the host."""

    def __init__(self, channel: Channel, passes: PassesFor, *, shows_progress: bool) -> None:
        self._channel, self._passes, self._shows_progress = channel, passes, shows_progress
        self._unread: list[int] = []
        self._units: dict[int, tuple[DeviceProgram, int]] = {}
        self._names: dict[int, tuple[int, str]] = {}
        self.targets: set[str] = set()

    def add_bundle(self, handle: int) -> None:
        self._unread.append(handle)

    def drop_bundle(self, handle: int) -> None:
        """Static destructors may still launch kernels, so what has been read is kept."""
        self._unread = [each for each in self._unread if each != handle]

    def add_name(self, handle: int, stand_in: int, symbol: str) -> None:
        self._names[stand_in] = handle, symbol

    def _read(self, handle: int) -> bundle.Bundle:
        _, version, length = self._channel.get(handle, bundle.HEADER.format)
        if version != bundle.VERSION:
            raise InputError("this program was built by another version of musair; build it again")
        return bundle.Bundle.unpack(
            self._channel.read(handle + bundle.HEADER.size, length).tobytes()
        )

    def read_bundles(self) -> bool:
        """Says whether there were new ones."""
        if not self._unread:
            return False
        bundles = {handle: self._read(handle) for handle in self._unread}
        self._unread = []
        self.targets |= {each.target for each in bundles.values()}
        if len(self.targets) > 1:
            raise InputError(
                f"the program's files were built for {' and '.join(sorted(self.targets))}; "
                "give them all the same --offload-arch"
            )
        # This loads all plugins first, since MUSAIR_OPTIONS may name the passes of any.
        self._passes(tuple(word for each in bundles.values() for word in each.pass_words))
        linked = [handle for handle, each in bundles.items() if each.is_linked]
        for group in filter(None, [linked, *([h] for h in bundles if h not in linked)]):
            first = bundles[group[0]]
            code, *others = (
                ImportedCode([bundles[handle].texts[target] for handle in group], target)
                for target in first.texts
                if all(target in bundles[handle].texts for handle in group)
            )
            built_with = dict.fromkeys(bundles[handle].pass_words for handle in group)
            passes = self._passes(tuple(word for words in built_with for word in words))
            program = DeviceProgram(code, others, passes, self._shows_progress)
            self._units |= {handle: (program, unit) for unit, handle in enumerate(group)}
            for name in code.outline.sources:
                # The program may run in another folder than it was built in.
                if text := read_text(path := Path(first.directory, name)):
                    remember_source(name, text, path)
        return True

    def find(self, stand_in: int) -> tuple[DeviceProgram, str] | None:
        handle, symbol = self._names.get(stand_in, (0, ""))
        if handle not in self._units:
            return None
        program, unit = self._units[handle]
        return program, program.code.outline.renamed[unit].get(symbol, symbol)

    def managed_variables(self) -> Iterator[tuple[int, DeviceProgram, str]]:
        for stand_in in self._names:
            if (found := self.find(stand_in)) and found[1] in found[0].code.outline.managed:
                yield stand_in, *found
