"""One run of musa-opt: the parts of a file, the passes on each, and what is printed on the way."""

import re
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.diagnostics import InternalError, MusairError, MusairWarning, UsageError
from musair.driver.context import make_context
from musair.driver.outputs import require_apart, write_output
from musair.driver.passes import run_pass
from musair.driver.source import load_text, read_source
from musair.rewrite.remarks import listening
from musair.tools.command import report
from musair.tools.data_flags import require_one_source
from musair.tools.opt_arguments import DEFAULT_SPLIT_MARKER, Options
from musair.upstream.printer import print_module

if TYPE_CHECKING:
    from musair.driver.check_each import EachPassCheck


def _split(text: str) -> Iterator[tuple[str, int]]:
    """The parts of a file, each with the number of its first line."""
    first_line = 1
    for part in re.split(rf"^[ \t]*{DEFAULT_SPLIT_MARKER}[ \t]*$", text, flags=re.MULTILINE):
        yield part, first_line
        first_line += part.count("\n")


class _Remark(MusairWarning):
    severity = "remark"


class Session:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._flags = options.flags
        self._seconds: dict[str, float] = defaultdict(float)
        self._status = 0

    def run(self) -> int:
        flags = self._flags
        require_apart([flags.output], flags.load_pass_plugin)
        if flags.verify_diagnostics:
            # A part that fails as expected has no output, and the others lose their comments.
            require_apart([flags.output], [flags.file])
        text, name = read_source(flags.file)
        process = self._check_diagnostics if flags.verify_diagnostics else self._report_errors
        parts = _split(text) if flags.split_input_file else [(text, 1)]
        outputs = [process(part, name, first_line) for part, first_line in parts]
        if not self._status or (flags.output is None and flags.split_input_file):
            write_output(flags.output, f"{DEFAULT_SPLIT_MARKER}\n".join(outputs))
        if flags.mlir_timing:
            self._report_timing()
        return self._status

    def _fail(self, error: MusairError) -> None:
        report(error)
        self._status = self._status or error.exit_status

    def _remarks_to(self, take: Callable[[_Remark], None]) -> AbstractContextManager[None]:
        if not self._flags.remarks:
            return nullcontext()
        return listening(lambda message, position: take(_Remark(message, position)))

    def _report_errors(self, text: str, name: str, first_line: int) -> str:
        try:
            with self._remarks_to(report):
                return self._transform(text, name, first_line)
        except UsageError:
            raise
        except MusairError as error:
            self._fail(error)
            return ""

    def _check_diagnostics(self, text: str, name: str, first_line: int) -> str:
        from musair.tools.expectations import unmet_expectations

        output = ""
        found: list[MusairError | MusairWarning] = []
        with warnings.catch_warnings(record=True) as caught, self._remarks_to(found.append):
            try:
                output = self._transform(text, name, first_line)
            except (UsageError, InternalError):
                raise
            except MusairError as error:
                found.append(error)
        found += (w.message for w in caught if isinstance(w.message, MusairWarning))
        for problem in unmet_expectations(text, name, first_line, found):
            self._fail(problem)
        return output

    def _transform(self, text: str, name: str, first_line: int) -> str:
        ctx = make_context(self._flags.allow_unregistered_dialect)
        with self._timed("(parse and verify)"):
            module = load_text(ctx, text, name, self._flags.target, first_line)
        check = self._start_checking(module) if self._flags.check_each else None
        for module_pass in self._options.passes(module):
            with check.applying(module_pass) if check else nullcontext():
                self._run_pass(ctx, module, module_pass)
            if check:
                with self._timed("(check)"):
                    check.after(module_pass, module)
        with self._timed("(print)"):
            return self._print(module)

    def _start_checking(self, module: ModuleOp) -> "EachPassCheck":
        # These bring in NumPy and the interpreter.
        from musair.driver.arrays import load_array
        from musair.driver.check_each import EachPassCheck, Settings
        from musair.driver.compare import Tolerance

        flags = self._flags
        require_one_source(flags)
        settings = Settings(
            entry=flags.entry,
            input=[load_array(path) for path in flags.input],
            expect=[load_array(path) for path in flags.expect],
            seed=flags.seed or 0,
            extent=flags.extent,
            tolerance=Tolerance(flags.rtol, flags.atol),
            timeout=flags.timeout,
            allow_tf32=flags.allow_tf32,
            allow_unregistered_dialect=flags.allow_unregistered_dialect,
            plugins=flags.load_pass_plugin,
        )
        with self._timed("(check)"):
            return EachPassCheck(module, settings)

    def _print(self, module: ModuleOp, generic: bool = False) -> str:
        generic |= self._flags.mlir_print_op_generic
        return print_module(module, generic=generic, debuginfo=self._flags.mlir_print_debuginfo)

    def _run_pass(self, ctx: Context, module: ModuleOp, module_pass: ModulePass) -> None:
        flags, name = self._flags, module_pass.name
        only_changes = flags.mlir_print_ir_after_change
        dump_before = flags.mlir_print_ir_before_all or name in flags.mlir_print_ir_before
        dump_after = flags.mlir_print_ir_after_all or name in flags.mlir_print_ir_after
        dump_after |= only_changes and not flags.mlir_print_ir_after
        before = self._print(module) if dump_before or (dump_after and only_changes) else None
        if dump_before:
            report(f"// -----// IR Dump Before {name} //----- //\n{before}")
        try:
            with self._timed(name):
                run_pass(ctx, module, module_pass)
        except MusairError:
            if flags.mlir_print_ir_after_failure:
                try:
                    # Custom syntax takes a valid op for granted.
                    broken = self._print(module, generic=True)
                except Exception as error:
                    broken = f"// It cannot be printed: {error}"
                report(f"// -----// IR Dump After {name} Failed //----- //\n{broken}")
            raise
        if dump_after and ((after := self._print(module)) != before or not only_changes):
            report(f"// -----// IR Dump After {name} //----- //\n{after}")

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._seconds[name] += time.perf_counter() - start

    def _report_timing(self) -> None:
        total = sum(self._seconds.values()) or 1.0
        report("Execution time report (wall seconds; a pass includes verifying its result)")
        for name, seconds in [*self._seconds.items(), ("Total", total)]:
            report(f"{seconds:10.4f} ({seconds / total:6.1%})  {name}")
