"""Builds MUSA C++ programs, and imports their kernels."""

from __future__ import annotations

import os
import re
import signal
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from musair.cpp import host_sharing
from musair.cpp.bundle import Bundle, compress
from musair.cpp.compilation import Compiler, Flags, Job
from musair.cpp.dependencies import Dependencies
from musair.cpp.libraries import is_library_file, library_note
from musair.diagnostics import InputError, UsageError
from musair.driver.imported_code import ImportedCode, has_device_code, import_verified
from musair.driver.outputs import install, require_apart, write_output
from musair.hardware.targets import DEFAULT_TARGET, TARGETS, Target
from musair.signals import unwinding_on_signals
from musair.support.cache import caching
from musair.support.progress import announce, compiling

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

__all__ = ["import_musa"]

_LONG_DOUBLE = re.compile(rb"\b(long\s+double|double\s+long|max_align_t)\b")


class Source(NamedTuple):
    """`language` is "musa", or one that clang's -x takes."""

    path: Path
    language: str


@dataclass
class Build:
    """`inputs` has the sources, and the words for the linker, in their order.

    Device code is built for all of `targets`, and the program runs as on the first.
    `pass_words` are musa-run's flags for plugins and passes, which go with the device code.
    """

    inputs: list[Source | str] = field(default_factory=list)
    flags: Flags = field(default_factory=Flags)
    dependencies: Dependencies = field(default_factory=Dependencies)
    targets: Sequence[Target] = (DEFAULT_TARGET,)
    output: Path | None = None
    links: bool = True
    links_device_code: bool = False
    uses_cache: bool = True
    pass_words: list[str] = field(default_factory=list)

    @property
    def sources(self) -> list[Source]:
        return [each for each in self.inputs if isinstance(each, Source)]


def target_named(name: str | None) -> Target:
    if name is not None and name not in TARGETS:
        raise UsageError(f"unknown target '{name}'; choose from {', '.join(TARGETS)}")
    return TARGETS[name] if name else DEFAULT_TARGET


def _require_file(path: Path) -> None:
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    with unwinding_on_signals(), TemporaryDirectory(prefix="musair-") as scratch:
        yield Path(scratch)


def _with_repairs(compiler: Compiler, start: Callable[[], Job], scratch: Path) -> None:
    while True:
        with start() as job:
            if not compiler.repair(job.messages(), scratch):
                return job.finish()


def _device_text(
    compiler: Compiler, source: Path, target: Target, scratch: Path, more: Sequence[str] = ()
) -> str:
    text, headers = scratch / "device.ll", scratch / "headers"

    def compiled(*flags: str) -> str:
        _with_repairs(compiler, partial(compiler.device, source, target, text, flags), scratch)
        return text.read_bytes().decode(errors="replace")

    announce(f"clang, for {target.name}")
    # clang appends to it.
    headers.write_bytes(b"")
    result = compiled(*more, "-Xclang", "-header-include-file", "-Xclang", str(headers))
    compiler.shares_memory = compiler.shares_memory or host_sharing.is_mentioned(text)
    included = set(map(os.fsdecode, headers.read_bytes().splitlines()))
    own = (Path(name) for name in (str(source), *included) if not is_library_file(name))
    if any(file.is_file() and _mentions_long_double(file.read_bytes()) for file in own):
        from musair.cpp import long_double

        long_double.refuse_shared(compiled(*long_double.WITH_TYPES), source)
    return result + "".join(map(library_note, compiler.library_folders))


def _mentions_long_double(text: bytes) -> bool:
    return (b"double" in text or b"max_align_t" in text) and bool(_LONG_DOUBLE.search(text))


def import_musa(path: Path, *, target: str | None = None, flags: Sequence[str] = ()) -> ModuleOp:
    """The kernels, device functions and variables of a source file. `flags` are for clang."""
    from musair.cpp.importer import Importer

    _require_file(path)
    compiler, chosen = Compiler(Flags(source=[[flag] for flag in flags])), target_named(target)
    with _scratch_folder() as scratch:
        importer = Importer([_device_text(compiler, path, chosen, scratch)], chosen.name)
    return import_verified(importer, importer.everything())


class _Object:
    """One source on its way to an object file. `output` is what its rule for make names."""

    def __init__(self, build: Build, compiler: Compiler, source: Source, path: Path) -> None:
        self._build, self._compiler, self._source, self.path = build, compiler, source, path
        self.output = build.output or Path(f"{source.path.stem}.o")
        self._rules: list[Path] = []
        # Whether its host code was compiled for a program that shares memory with the device.
        self.shares_memory = False

    def _dependency_flags(self) -> list[str]:
        self._rules.append(self.path.with_suffix(f".{len(self._rules)}.d"))
        return self._build.dependencies.flags(self.output, self._rules[-1])

    def rule(self) -> bytes:
        return self._build.dependencies.merged(str(self._source.path), self._rules)

    def compile(self) -> None:
        compiler = self._compiler
        if self._source.language == "musa":
            codes = self._compile_device_code()
            with self._start_host() as job:
                while codes:
                    # Each holds its importer, which is large.
                    code = codes.pop(0)
                    if self._build.links_device_code:
                        code.check_for_linking()
                    else:
                        code.import_all()
                announce("clang, for the host")
                job.finish()
        else:
            _with_repairs(compiler, self._start_host, self.path.parent)
        compiler.shares_memory = compiler.shares_memory or host_sharing.is_mentioned(self.path)

    def compile_host_again(self) -> None:
        with self._start_host() as job:
            job.finish(is_repeated=True)

    def _compile_device_code(self) -> list[ImportedCode]:
        """Writes the bundle, and gives what is to be imported."""
        build, first = self._build, self._build.targets[0]
        texts, codes, has_managed = {}, [], False
        for target in build.targets:
            flags = self._dependency_flags()
            text = _device_text(self._compiler, self._source.path, target, self.path.parent, flags)
            packed = compress(text)
            if target is first:
                has_managed = 'section "musair.managed"' in text
            if target is first or build.links_device_code:
                texts[target.name] = packed
            if has_device_code(text):
                codes.append(ImportedCode([packed], target.name))
        bundle = Bundle(texts, str(Path.cwd()), build.links_device_code, tuple(build.pass_words))
        self.path.with_suffix(".bundle").write_bytes(bundle.pack(has_managed_variables=has_managed))
        return codes

    def _start_host(self) -> Job:
        announce("clang, for the host")
        compiler, source, flags = self._compiler, self._source, self._dependency_flags()
        self.shares_memory = compiler.shares_memory
        if source.language != "musa":
            return compiler.plain(*source, self.path, flags)
        bundle = self.path.with_suffix(".bundle")
        return compiler.host(source.path, self._build.targets[0], bundle, self.path, flags)


def _compile_all(build: Build, compiler: Compiler, scratch: Path) -> list[str]:
    """Gives the words for the linker."""
    rules: dict[Path, bytes] = defaultdict(bytes)
    words, objects = [], []
    for number, each in enumerate(build.inputs):
        if not isinstance(each, Source):
            words.append(each)
            continue
        object = _Object(build, compiler, each, scratch / f"{number}-{each.path.stem}.o")
        object.compile()
        objects.append(object)
        words.append(str(object.path))
        if build.dependencies.kind:
            file = build.dependencies.file or object.output.with_suffix(".d")
            rules[file] += object.rule()
            write_output(file, rules[file])
        if not build.links:
            install(object.path, object.output)
    for object in objects:
        if object.shares_memory != compiler.shares_memory:
            object.compile_host_again()
    return words


def run_build(build: Build) -> None:
    for source in build.sources:
        _require_file(source.path)
    files = [each.path if isinstance(each, Source) else each for each in build.inputs]
    require_apart([build.output, build.dependencies.file], files)
    compiler = Compiler(build.flags)
    given = [each for each in build.inputs if isinstance(each, str)]
    is_whole = build.links and not host_sharing.may_be_linked(given)
    compiler.is_only_file = is_whole and len(build.sources) == 1
    compiler.shares_memory = not is_whole or any(
        not path.is_file() or host_sharing.is_mentioned(path) for path, _ in build.sources
    )
    name = ", ".join(source.path.name for source in build.sources) or "a program"
    is_shown = sys.stderr.isatty() and not build.flags.verbose
    with (
        _scratch_folder() as scratch,
        caching(build.uses_cache),
        compiling(name, is_shown=is_shown),
    ):
        words = _compile_all(build, compiler, scratch)
        if build.links:
            announce("linking")
            output = build.output or Path("a.out")
            compiler.link(words, scratch / "program", output, is_plain=not given)
            install(scratch / "program", output)


def become_program(source: Path, target: str | None, environment: Mapping[str, str]) -> NoReturn:
    """Builds a program and replaces this process with it, so that no file or process is left."""
    with _scratch_folder() as scratch:
        program = scratch / "program"
        run_build(Build([Source(source, "musa")], targets=[target_named(target)], output=program))
        opened = os.open(program, os.O_RDONLY)
    # Python ignores these for itself, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(opened, [str(source)], environment)
