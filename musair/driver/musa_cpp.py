"""Builds MUSA C++ programs, and imports their kernels."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from musair.cpp.bundle import Bundle
from musair.cpp.compilation import Compiler, Flags, Job
from musair.diagnostics import InputError, UsageError
from musair.hardware.targets import DEFAULT_TARGET, TARGETS, Target

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp

__all__ = ["import_musa"]


class Source(NamedTuple):
    """`language` is "musa", or one that clang's -x takes."""

    path: Path
    language: str


@dataclass
class Build:
    """`inputs` has the sources, and the words for the linker, in their order."""

    inputs: list[Source | str] = field(default_factory=list)
    flags: Flags = field(default_factory=Flags)
    target: Target = DEFAULT_TARGET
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


def _with_repairs(compiler: Compiler, start: Callable[[], Job], scratch: Path) -> None:
    while True:
        with start() as job:
            if not compiler.repairs.mend(job.messages(), scratch):
                return job.finish()


def _device_text(compiler: Compiler, source: Path, scratch: Path) -> str:
    text = scratch / "device.ll"

    def start() -> Job:
        job = compiler.device(source, text)
        # xDSL takes as long to load as clang takes to run.
        import_module("musair.cpp.importer")
        return job

    _with_repairs(compiler, start, scratch)
    return text.read_text("utf-8", "replace")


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
    compiler = Compiler(target_named(target), Flags(source=[[flag] for flag in flags]))
    with TemporaryDirectory(prefix="musair-") as scratch:
        return _import_all(_device_text(compiler, path, Path(scratch)), compiler.target)


def _compile_musa(build: Build, compiler: Compiler, source: Path, object: Path) -> None:
    text = _device_text(compiler, source, object.parent)
    bundle = object.with_suffix(".bundle")
    bundle.write_bytes(
        Bundle(text, build.target.name, str(Path.cwd()), build.links_device_code).pack()
    )
    with compiler.host(source, bundle, object) as job:
        # A kernel is imported again when it is first launched. Here it is only to be refused early.
        if build.links_device_code:
            from musair.cpp.importer import Importer

            importer = Importer([text], build.target.name, may_be_missing=True)
            importer.prepare(importer.everything())
        else:
            _import_all(text, build.target)
        job.finish()


def _install(built: Path, destination: Path) -> None:
    try:
        if destination.is_file():
            destination.unlink()
        (shutil.copyfile if destination.exists() else shutil.copy)(built, destination)
    except OSError as error:
        raise InputError(f"cannot write {destination}: {error.strerror}") from None


def run_build(build: Build) -> None:
    for source in build.sources:
        _require_file(source.path)
        if build.output and build.output.exists() and build.output.samefile(source.path):
            raise UsageError(f"the output would overwrite the source {source.path}")
    compiler = Compiler(build.target, build.flags)
    with TemporaryDirectory(prefix="musair-") as scratch:
        words = []
        for number, each in enumerate(build.inputs):
            if not isinstance(each, Source):
                words.append(each)
                continue
            object = Path(scratch, f"{number}-{each.path.stem}.o")
            words.append(str(object))
            if each.language == "musa":
                _compile_musa(build, compiler, each.path, object)
            else:
                _with_repairs(compiler, partial(compiler.plain, *each, object), object.parent)
            if not build.links:
                _install(object, build.output or Path(f"{each.path.stem}.o"))
        if build.links:
            with compiler.link(words, build.output or Path("a.out")) as job:
                job.finish()


def become_program(source: Path, target: str | None, environment: Mapping[str, str]) -> NoReturn:
    """Builds a program and replaces this process with it, so that no file or process is left."""
    with TemporaryDirectory(prefix="musair-") as scratch:
        program = Path(scratch, "program")
        run_build(Build([Source(source, "musa")], target=target_named(target), output=program))
        opened = os.open(program, os.O_RDONLY)
    os.execve(opened, [str(source)], environment)
