"""`musair.compile`: from IR at any level to something that can be called with arrays."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect

from musair.dialects.musa.module import device_count_of, target_of
from musair.driver.calls import Outcome
from musair.driver.device import Device
from musair.driver.engines import make_engine
from musair.driver.executable import Executable
from musair.driver.loading import Entry, load_program
from musair.driver.outputs import require_apart, write_output
from musair.driver.passes import Insertions, PassManager, by_anchor
from musair.driver.plugins import added_dialects
from musair.driver.run_log import logged, statistics_text
from musair.driver.signature import Signature
from musair.driver.source import IrSource, as_it_is_now, load_module
from musair.driver.write_back import write_back
from musair.passes.pipeline import require_level
from musair.runtime.arrays import Array
from musair.runtime.options import OPTIONS, RunOptions
from musair.support.collector import collecting_rarely
from musair.support.recursion import deep_recursion
from musair.upstream import patch_all_dialects


class Program:
    """What `compile` gives. Each call starts from a fresh device.

    `stats` is what `musa-run --stats` writes, for the latest call.
    """

    def __init__(
        self,
        code: Executable,
        signature: Signature,
        options: RunOptions,
        lower_to: Callable[[str], ModuleOp] | None = None,
    ) -> None:
        """Not public: use `compile`."""
        self._code, self._signature, self._options = code, signature, options
        self._lower_to = lower_to
        self._engine = cache(make_engine)
        # Both may refuse, and should do so before the first call.
        self._engine(options.engine)
        code.routine(signature.name)
        self.stats: dict[str, Any] = {"launches": []}

    def __call__(self, *arguments: object) -> Array | tuple[Array, ...] | None:
        """Takes NumPy arrays, DLPack tensors and numbers. Gives None, an array or a tuple.

        What the entry writes into a memref argument that it does not return is written back.
        """
        signature = self._signature
        with logged(self._options) as options:
            results, left, changed, _ = run_program(self, arguments, on_finding=options.on_finding)
        signature.require_known_signs(left, results)
        changes = {number: left[number] for number in changed if number in signature.unreturned}
        write_back(signature, arguments, changes)
        if self._options.stats:
            write_output(self._options.stats, statistics_text(self.stats["launches"]))
        return tuple(results) if len(results) > 1 else next(iter(results), None)

    @deep_recursion()
    def ir(self, level: str = "ref") -> ModuleOp:
        """A copy of the program's IR at a level: "tile", "simt" or "ref".

        That at "ref" is what runs. The others are lowered again, so added passes run again.
        """
        # The caller may go on to build ops in the result.
        patch_all_dialects()
        if level == "ref":
            return self._code.module.clone()
        assert self._lower_to
        return self._lower_to(level)


def run_program(program: Program, arguments: Sequence[object], **changes: Any) -> Outcome:
    """Leaves `arguments` as they are. `changes` are fields of `RunOptions`, for this run alone."""
    module, options = program._code.module, replace(program._options, **changes)
    engine, count = program._engine(options.engine), device_count_of(module)
    device = Device(target_of(module).name, options, engine=engine, device_count=count)
    program.stats = {"launches": device.launches}
    device.streams.may_fork = program._code.may_fork
    with device.reporter.whole_run():
        outcome = device.call(program._code, program._signature, arguments)
        device.report_leaks()
    return outcome


@deep_recursion()
@collecting_rarely()
def compile(
    source: IrSource,
    *,
    target: str | None = None,
    entry: str | None = None,
    allow_tf32: bool = False,
    before: Insertions | None = None,
    after: Insertions | None = None,
    dialects: Sequence[Dialect] = (),
    signed: Sequence[int] = (),
    unsigned: Sequence[int] = (),
    **options: object,
) -> Program:
    """Lowers IR text, the file at a `Path`, or a copy of a module, and makes it callable.

    The module may be xDSL's, or one of MLIR's Python bindings, as torch-mlir gives.
    `before` and `after` add passes to the standard ones: `after={"lower-tile": [MyPass(), "cse"]}`.
    `dialects` are read besides musair's own, and each is lowered as its `Lowering` says.
    `signed` and `unsigned` number the signless integer results that are to be read so.
    The other keywords are musa-run's flags for a run: `engine="native"`, `check=False`, ...
    Raises `InputError` if the program is refused. A call raises `Fault` if it goes wrong.
    """
    run_options = RunOptions.from_keywords(options)
    inputs = [source if isinstance(source, Path) else None, run_options.suppressions]
    require_apart([run_options.sarif, run_options.stats], inputs)
    dialects = added_dialects(dialects)
    # They are read more than once, and the caller may give an iterator, or edit them later.
    before, after = by_anchor(before, dialects), by_anchor(after, dialects)
    passes = PassManager(allow_tf32, before, after, trusts_own_passes=True, dialects=dialects)
    chosen = Entry(entry, signed, unsigned)
    source = as_it_is_now(source)
    code, signature = load_program(source, target, passes, run_options, chosen)
    return Program(code, signature, run_options, partial(_lower_to, source, target, passes))


def _lower_to(source: IrSource, target: str | None, passes: PassManager, level: str) -> ModuleOp:
    require_level(level)
    module = load_module(source, target=target, dialects=passes.dialects)
    passes.lower_partly(module, level)
    return module


def _with_run_options(signature: inspect.Signature) -> inspect.Signature:
    *named, _ = signature.parameters.values()
    kind = inspect.Parameter.KEYWORD_ONLY
    named += (inspect.Parameter(each.name, kind, default=each.default) for each in OPTIONS.values())
    return signature.replace(parameters=named)


# So that `help` and editors show each option.
vars(compile)["__signature__"] = _with_run_options(inspect.signature(compile))
