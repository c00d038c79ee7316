"""The device code that a program has registered. Each kernel is imported at its first use."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from musair.cpp import bundle
from musair.cpp.importer import Importer
from musair.diagnostics import InputError, remember_source
from musair.driver.executable import Executable
from musair.driver.passes import PassManager, verify
from musair.musart.channel import Channel
from musair.runtime.image import Image, Kernel
from musair.support.text import read_text


@dataclass(eq=False)
class DeviceProgram:
    """One source file's device code, or that of all the files that were built to be linked.

    `others` has the same code for each further target, which a kernel must fit as well.
    """

    importer: Importer
    others: list[Importer]
    passes: PassManager
    _kernels: dict[str, Kernel] = field(default_factory=dict)
    _variables: Image | None = None

    def kernel(self, symbol: str) -> Kernel:
        if symbol not in self._kernels:
            for other in self.others:
                if other.module.function(symbol):
                    verify(other.run([symbol]))
            module = self.importer.run([symbol])
            verify(module)
            self._kernels[symbol] = ProgramImage(module, self).kernel(self.importer.names[symbol])
        return self._kernels[symbol]

    @property
    def variables(self) -> Image:
        """Holds the variables that all kernels share."""
        self._variables = self._variables or Image(self.importer.run(self.importer.variables()))
        return self._variables


class ProgramImage(Executable):
    def __init__(self, module: ModuleOp, program: DeviceProgram) -> None:
        program.passes.lower(module)
        super().__init__(module)
        self.program = program


class DeviceCode:
    """Knows kernels and variables by the address of their stand-ins on the host."""

    def __init__(self, channel: Channel, passes: PassManager) -> None:
        self._channel, self._passes = channel, passes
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
        linked = [handle for handle, each in bundles.items() if each.is_linked]
        for group in filter(None, [linked, *([h] for h in bundles if h not in linked)]):
            first = bundles[group[0]]
            importer = Importer([bundles[handle].text for handle in group], first.target)
            others = [
                Importer([bundles[handle].other_texts[target] for handle in group], target)
                for target in first.other_texts
                if all(target in bundles[handle].other_texts for handle in group)
            ]
            program = DeviceProgram(importer, others, self._passes)
            self._units |= {handle: (program, unit) for unit, handle in enumerate(group)}
            for name in importer.module.files:
                # The program may run in another folder than it was built in.
                if text := read_text(path := Path(first.directory, name)):
                    remember_source(name, text, path)
        self.targets |= {each.target for each in bundles.values()}
        if len(self.targets) > 1:
            raise InputError(
                f"the program's files were built for {' and '.join(sorted(self.targets))}; "
                "give them all the same --offload-arch"
            )
        return True

    def find(self, stand_in: int) -> tuple[DeviceProgram, str] | None:
        handle, symbol = self._names.get(stand_in, (0, ""))
        if handle not in self._units:
            return None
        program, unit = self._units[handle]
        return program, program.importer.module.symbol(unit, symbol)

    def managed_variables(self) -> Iterator[tuple[int, DeviceProgram, str]]:
        for stand_in in self._names:
            if found := self.find(stand_in):
                variable = found[0].importer.module.variables.get(found[1])
                if variable and variable.is_managed:
                    yield stand_in, *found
