"""From LLVM's text to machine code. As a script, it does so from standard input to output."""

from __future__ import annotations

import os
import select
import sys
import threading
from functools import cache
from typing import Any

from llvmlite import binding

# The text is in vector form already, and what does not change in a loop is mostly outside it. So
# these do nearly as well as LLVM's own pipelines, in a tenth of the time.
_QUICK_PASSES = ("always_inliner", "sroa", "simplify_cfg")
_PASSES = (*_QUICK_PASSES, "sccp", "instruction_combine", "simplify_cfg")


@cache
def processor() -> tuple[str, str, str]:
    """The triple, the name and the features of this machine's CPU."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    features = binding.get_host_cpu_features().flatten()
    return binding.get_process_triple(), binding.get_host_cpu_name(), features


def target_machine(level: int = 0) -> Any:
    triple, name, features = processor()
    return binding.Target.from_triple(triple).create_target_machine(
        name, features, opt=level, reloc="pic", codemodel="small"
    )


def compile_text(text: str, is_quick: bool) -> bytes:
    machine = target_machine(0 if is_quick else 1)
    module = binding.parse_assembly(text, binding.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    passes = binding.create_new_module_pass_manager()
    for name in _QUICK_PASSES if is_quick else _PASSES:
        getattr(passes, f"add_{name}_pass")()
    tuning = binding.create_pipeline_tuning_options()
    passes.run(module, binding.create_pass_builder(machine, tuning))
    return bytes(machine.emit_object(module))


def _leave_with_the_reader() -> None:
    watch = select.poll()
    watch.register(sys.stdout, select.POLLERR)
    watch.poll()
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_leave_with_the_reader, daemon=True).start()
    sys.stdout.buffer.write(compile_text(sys.stdin.buffer.read().decode(), "--quick" in sys.argv))
