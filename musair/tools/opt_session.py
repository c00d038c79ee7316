"""One run of musa-opt: the parts of a file, and the passes on each."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp

from musair.diagnostics import InternalError, MusairError, MusairWarning, Remark, UsageError
from musair.driver.context import make_context
from musair.driver.outputs import require_apart, write_output
from musair.driver.pass_hooks import Hook, Remarks, Timing
from musair.driver.passes import PassManager
from musair.driver.source import load_text, read_source
from musair.support.progress import compiling
from musair.tools.command import report
from musair.tools.opt_arguments import OptCommand
from musair.tools.pass_flags import reporting, watchers
from musair.tools.plugin_flags import printing_words
from musair.tools.split_input import DEFAULT_SPLIT_MARKER, split_input
from musair.upstream.printer import print_module

if TYPE_CHECKING:
    from musair.driver.check_each import EachPassCheck


class OptSession:
    def __init__(self, options: OptCommand) -> None:
        self._options = options
        self._flags = options.flags
        self._hooks: list[Hook] = []
        self._timing = Timing()
        self._status = 0

    def run(self) -> int:
        flags = self._flags
        require_apart([flags.output], flags.load_pass_plugin)
        if flags.verify_diagnostics:
            # A part that fails as expected has no output, and the others lose their comments.
            require_apart([flags.output], [flags.file])
        text, name = read_source(flags.file)
        process = self._check_diagnostics if flags.verify_diagnostics else self._report_errors
        parts = split_input(text) if flags.split_input_file else [(text, 1)]
        self._hooks = watchers(flags, self._options.registry)
        self._timing = next((h for h in self._hooks if isinstance(h, Timing)), self._timing)
        with reporting(self._hooks):
            with compiling(Path(name).name, is_shown=sys.stderr.isatty()):
                outputs = [process(part, name, first_line) for part, first_line in parts]
            if not self._status or (flags.output is None and flags.split_input_file):
                write_output(flags.output, f"{DEFAULT_SPLIT_MARKER}\n".join(outputs))
        return self._status

    def _fail(self, error: MusairError) -> None:
        report(error)
        self._status = self._status or error.exit_status

    def _report_errors(self, text: str, name: str, first_line: int) -> str:
        try:
            return self._transform(text, name, first_line, report)
        except UsageError:
            raise
        except MusairError as error:
            self._fail(error)
            return ""

    def _check_diagnostics(self, text: str, name: str, first_line: int) -> str:
        from musair.tools.expectations import unmet_expectations

        output = ""
        found: list[MusairError | MusairWarning] = []
        with warnings.catch_warnings(record=True) as caught:
            try:
                output = self._transform(text, name, first_line, found.append)
            except (UsageError, InternalError):
                raise
            except MusairError as error:
                found.append(error)
        found += (w.message for w in caught if isinstance(w.message, MusairWarning))
        for problem in unmet_expectations(text, name, first_line, found):
            self._fail(problem)
        return output

    def _transform(
        self, text: str, name: str, first_line: int, take_remark: Callable[[Remark], None]
    ) -> str:
        flags, options = self._flags, self._options
        ctx = make_context(flags.allow_unregistered_dialect)
        with self._timing.of("(parse and verify)"):
            module = load_text(ctx, text, name, flags.target, first_line)
        self._verify_round_trip(ctx, module)
        hooks = [*self._hooks]
        if check := self._start_checking(module, take_remark) if flags.check_each else None:
            hooks.insert(0, check)
        if flags.remarks:
            hooks.append(Remarks(take_remark))
        with self._dumping_pipeline(hooks) if flags.dump_pass_pipeline else nullcontext():
            manager = PassManager(
                flags.allow_tf32,
                options.before,
                options.after,
                hooks,
                verifies_each=flags.verify_each,
            )
            manager.run(module, options.pipeline, ctx)
        if check:
            check.finish()
        if options.pipeline and flags.verify_each:
            self._verify_round_trip(ctx, module)
        with self._timing.of("(print)"):
            if flags.verify_each and not printing_words(flags):
                return print_module(module)
            from musair.tools.printing import module_printer

            return module_printer(flags)(module)

    def _verify_round_trip(self, ctx: Context, module: ModuleOp) -> None:
        if self._flags.verify_roundtrip:
            from musair.driver.round_trip import verify_round_trip

            with self._timing.of("(round trip)"):
                verify_round_trip(ctx, module)

    @contextmanager
    def _dumping_pipeline(self, hooks: list[Hook]) -> Iterator[None]:
        """Which passes a level stands for, and so where others go, is known only afterwards."""
        from musair.driver.pipeline_text import PipelineRecord, pipeline_text

        options = self._options
        passes = [each for each in options.pipeline if not isinstance(each, str)]
        if len(passes) == len(options.pipeline) and not (options.before or options.after):
            report(pipeline_text(passes))
            yield
            return
        hooks.insert(0, record := PipelineRecord())
        try:
            yield
        finally:
            report(pipeline_text(record.passes))

    def _start_checking(
        self, module: ModuleOp, take_remark: Callable[[Remark], None]
    ) -> "EachPassCheck":
        # These bring in NumPy and the interpreter.
        from musair.driver.arrays import load_array
        from musair.driver.check_each import EachPassCheck, Settings
        from musair.driver.compare import Tolerance
        from musair.tools.data_flags import require_one_source
        from musair.tools.run_flags import run_options

        flags = self._flags
        require_one_source(flags)
        settings = Settings(
            entry=flags.entry,
            input=[load_array(path) for path in flags.input],
            expect=[load_array(path) for path in flags.expect],
            seed=flags.seed or 0,
            extent=flags.extent,
            tolerance=Tolerance(flags.rtol, flags.atol),
            options=run_options(flags),
            allow_tf32=flags.allow_tf32,
            allow_unregistered_dialect=flags.allow_unregistered_dialect,
            plugins=flags.load_pass_plugin,
        )
        return EachPassCheck(module, settings, self._timing, take_remark if flags.remarks else None)
