"""Prints the IR around passes: to a stream, or to a file for each dump."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from musair.analysis.symbols import name_of
from musair.diagnostics import InputError, MusairError
from musair.driver.outputs import require_apart, write_output
from musair.driver.pass_hooks import Hook, PassRun
from musair.upstream.printer import print_module

_HEADING = "// -----// IR Dump"
_LONGEST_NAME = 50  # In characters, of up to four bytes each.


@dataclass(eq=False, repr=False)
class PrintIr(Hook):
    """The fields are named after mlir-opt's flags. A sequence is printed only if it is named.

    `print_module` has the form that the user chose.
    """

    write: Callable[[PassRun, str], None]
    before: Collection[str] = ()
    after: Collection[str] = ()
    before_all: bool = False
    after_all: bool = False
    after_change: bool = False
    after_failure: bool = False
    print_module: Callable[..., str] = print_module

    def _dump(self, run: PassRun, heading: str, text: str) -> None:
        self.write(run, f"{_HEADING} {heading} //----- //\n{text}")

    def _whole(self, run: PassRun) -> str:
        """A change to elided data is a change too."""
        if not self.after_change:
            return ""
        return self.print_module(run.module, most_elements=None, most_characters=None)

    @contextmanager
    def _dumping(self, run: PassRun, *, before: bool, after: bool) -> Iterator[None]:
        name = run.module_pass.name
        if before:
            self._dump(run, f"Before {name}", self.print_module(run.module))
        old = self._whole(run) if after else ""
        yield
        if after and (not self.after_change or self._whole(run) != old):
            self._dump(run, f"After {name}", self.print_module(run.module))

    def around_sequence(self, run: PassRun) -> AbstractContextManager[None]:
        name = run.module_pass.name
        return self._dumping(run, before=name in self.before, after=name in self.after)

    @contextmanager
    def around_pass(self, run: PassRun) -> Iterator[None]:
        name = run.module_pass.name
        before = self.before_all or name in self.before
        after = self.after_all or name in self.after or (self.after_change and not self.after)
        try:
            with self._dumping(run, before=before, after=after):
                yield
        except MusairError:
            if self.after_failure:
                try:
                    # Custom syntax takes a valid op for granted.
                    broken = self.print_module(run.module, generic=True)
                except Exception as error:
                    broken = f"// It cannot be printed: {error}\n"
                self._dump(run, f"After {name} Failed", broken)
            raise


def _for_a_file(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)[:_LONGEST_NAME]


def _sealed(name: str, dump: bytes) -> bytes:
    """The last line tells a dump from one that its user has edited, or copied to another name."""
    checksum = sha256(name.encode() + dump).hexdigest()[:16]
    return dump + f"// The next run into this folder replaces this dump. {checksum}\n".encode()


class DumpTree:
    """Numbered files, laid out as mlir-opt's `--mlir-print-ir-tree-dir` has them."""

    def __init__(self, root: Path, inputs: Iterable[Path | str | None] = ()) -> None:
        """Removes the dumps of an earlier run, unless one has been edited or is in `inputs`."""
        self._root, self._count = root, 0
        if root.exists() and not root.is_dir():
            raise InputError(f"cannot write dumps into {root}, which is no folder")
        stale = list(filter(self._is_dump, sorted(root.glob("builtin_module_*/[0-9]*_*.mlir"))))
        require_apart(stale, inputs)
        for file in stale:
            file.unlink(missing_ok=True)
            with suppress(OSError):
                file.parent.rmdir()

    @staticmethod
    def _is_dump(file: Path) -> bool:
        data = file.read_bytes() if file.is_file() and not file.is_symlink() else b""
        if not data.startswith(_HEADING.encode()):
            return False
        if data != _sealed(file.name, data[: data.rfind(b"\n", 0, -1) + 1]):
            raise _in_the_way(file)
        return True

    def write(self, run: PassRun, dump: str) -> None:
        module = _for_a_file(name_of(run.module) or "no-symbol-name")
        name = f"{self._count}_{_for_a_file(run.module_pass.name)}.mlir"
        file = self._root / f"builtin_module_{module}" / name
        if file.exists() or file.is_symlink():
            raise _in_the_way(file)
        file.parent.mkdir(parents=True, exist_ok=True)
        write_output(file, _sealed(name, dump.encode()))
        self._count += 1


def _in_the_way(file: Path) -> InputError:
    return InputError(
        f"{file} is not as musair wrote it, so new dumps cannot take its place; "
        "move it, or name another folder"
    )
