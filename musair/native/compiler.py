"""From LLVM's text to machine code. As a script, it does so from standard input to output."""

from __future__ import annotations

import os
import select
import sys
import threading
from functools import cache
from typing import Any

from llvmlite import binding

OPTIMIZATION_LEVEL = 2


@cache
def processor() -> tuple[str, str, str]:
    """The triple, the name and the features of this machine's CPU."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    features = binding.get_host_cpu_features().flatten()
    return binding.get_process_triple(), binding.get_host_cpu_name(), features


def target_machine() -> Any:
    triple, name, features = processor()
    return binding.Target.from_triple(triple).create_target_machine(
        name, features, opt=OPTIMIZATION_LEVEL, reloc="pic", codemodel="small"
    )


def compile_text(text: str) -> bytes:
    machine, module = target_machine(), binding.parse_assembly(text, binding.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = binding.create_pipeline_tuning_options(OPTIMIZATION_LEVEL)
    # The code is in vector form already.
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_interleaving = False
    builder = binding.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return bytes(machine.emit_object(module))


def _leave_with_the_reader() -> None:
    watch = select.poll()
    watch.register(sys.stdout, select.POLLERR)
    watch.poll()
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_leave_with_the_reader, daemon=True).start()
    sys.stdout.buffer.write(compile_text(sys.stdin.buffer.read().decode()))
