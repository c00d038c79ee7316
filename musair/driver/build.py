"""Builds MUSA C++ programs, and imports their kernels."""

from __future__ import annotations

import os
import signal
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from musair.cpp import host_sharing
from musair.cpp.bundle import Bundle
from musair.cpp.compilation import Compiler, Flags, Job
from musair.cpp.dependencies import Dependencies
from musair.diagnostics import InputError, UsageError
from musair.driver.outputs import install, require_apart, write_output
from musair.hardware.targets import DEFAULT_TARGET, TARGETS, Target
from musair.signals import unwinding_on_signals

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

__all__ = ["import_musa"]


class Source(NamedTuple):
    """`language` is "musa", or one that clang's -x takes."""

    path: Path
    language: str


@dataclass
class Build:
    """`inputs` has the sources, and the words for the linker, in their order.

    Device code is built for all of `targets`, and the program runs as on the first.
    """

    inputs: list[Source | str] = field(default_factory=list)
    flags: Flags = field(default_factory=Flags)
    dependencies: Dependencies = field(default_factory=Dependencies)
    targets: Sequence[Target] = (DEFAULT_TARGET,)
    output: Path | None = None
    links: bool = True
    links_device_code: bool = False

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

    def start(flags: Sequence[str]) -> Job:
        job = compiler.device(source, target, text, flags)
        # xDSL takes as long to load as clang takes to run.
        import_module("musair.cpp.importer")
        return job

    def compiled(*flags: str) -> str:
        _with_repairs(compiler, partial(start, flags), scratch)
        return text.read_text("utf-8", "replace")

    # clang appends to it.
    headers.write_bytes(b"")
    result = compiled(*more, "-Xclang", "-header-include-file", "-Xclang", str(headers))
    compiler.shares_memory |= host_sharing.is_mentioned(text)
    from musair.cpp import long_double

    included = map(os.fsdecode, headers.read_bytes().splitlines())
    if long_double.is_mentioned({source, *map(Path, included)}):
        long_double.refuse_shared(compiled(*long_double.WITH_TYPES), source)
    from musair.cpp.libraries import library_note

    return result + "".join(map(library_note, compiler.library_folders))


def _import_all(text: str, target: Target) -> ModuleOp:
    from musair.cpp.importer import Importer
    from musair.driver.passes import verify

    importer = Importer([text], target.name)
    module = importer.run(importer.everything())
    verify(module)
    return module


def import_musa(path: Path, *, target: str | None = None, flags: Sequence[str] = ()) -> ModuleOp:
    """The kernels, device functions and variables of a source file. `flags` are for clang."""
    _require_file(path)
    compiler, chosen = Compiler(Flags(source=[[flag] for flag in flags])), target_named(target)
    with _scratch_folder() as scratch:
        return _import_all(_device_text(compiler, path, chosen, scratch), chosen)


def _refuse_early(build: Build, text: str, target: Target) -> None:
    """A kernel is imported again when it is first launched."""
    if build.links_device_code:
        from musair.cpp.importer import Importer

        importer = Importer([text], target.name, may_be_missing=True)
        importer.prepare(importer.everything())
    else:
        _import_all(text, target)


def _compile(build: Build, compiler: Compiler, source: Source, object: Path, output: Path) -> bytes:
    """Gives the source's rule for make, which names `output`, if one is wanted."""
    scratch, parts = object.parent, list[Path]()

    def dependency_flags() -> list[str]:
        parts.append(object.with_suffix(f".{len(parts)}.d"))
        return build.dependencies.flags(output, parts[-1])

    if source.language == "musa":
        texts = {
            target.name: _device_text(compiler, source.path, target, scratch, dependency_flags())
            for target in build.targets
        }
        first, bundle = build.targets[0], object.with_suffix(".bundle")
        others = dict(list(texts.items())[1:]) if build.links_device_code else {}
        bundle.write_bytes(
            Bundle(
                texts[first.name], first.name, str(Path.cwd()), build.links_device_code, others
            ).pack()
        )
        with compiler.host(source.path, first, bundle, object, dependency_flags()) as job:
            for target in build.targets:
                _refuse_early(build, texts[target.name], target)
            job.finish()
    else:
        start = partial(compiler.plain, *source, object, dependency_flags())
        _with_repairs(compiler, start, scratch)
    compiler.shares_memory |= host_sharing.is_mentioned(object)
    return build.dependencies.merged(str(source.path), parts) if build.dependencies.kind else b""


def _compile_all(build: Build, compiler: Compiler, scratch: Path) -> list[str]:
    """Gives the words for the linker."""
    rules: dict[Path, bytes] = defaultdict(bytes)
    words = []
    for number, each in enumerate(build.inputs):
        if not isinstance(each, Source):
            words.append(each)
            continue
        object = scratch / f"{number}-{each.path.stem}.o"
        output = build.output or Path(f"{each.path.stem}.o")
        words.append(str(object))
        if rule := _compile(build, compiler, each, object, output):
            file = build.dependencies.file or output.with_suffix(".d")
            rules[file] += rule
            write_output(file, rules[file])
        if not build.links:
            install(object, output)
    return words


def run_build(build: Build) -> None:
    for source in build.sources:
        _require_file(source.path)
    files = [each.path if isinstance(each, Source) else each for each in build.inputs]
    require_apart([build.output, build.dependencies.file], files)
    compiler = Compiler(build.flags)
    compiler.shares_memory = guess = (
        not build.links
        or host_sharing.may_be_linked(each for each in build.inputs if isinstance(each, str))
        or any(not path.is_file() or host_sharing.is_mentioned(path) for path, _ in build.sources)
    )
    with _scratch_folder() as scratch:
        words = _compile_all(build, compiler, scratch)
        if compiler.shares_memory != guess:
            words = _compile_all(build, compiler, scratch)
        if build.links:
            output = build.output or Path("a.out")
            with compiler.link(words, scratch / "program", output) as job:
                job.finish()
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
