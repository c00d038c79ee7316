"""CPU time and peak memory when a program does ten times as much. Prints a Markdown table.

python benchmarks/growth.py [WORD ...]     only the rows whose name has one of these words

It fails if the time grows over 12 times, or the memory by over a tenth.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from usage import OWN, usage

KERNELS = Path(__file__).resolve().parent / "kernels"
MOST_TIME, MOST_MEMORY = 12, 1.1
CALLS = """
import gc, sys, numpy, musair
program = musair.compile('''func.func @main(%a: tensor<?x16xf32>) -> tensor<?x16xf32> {
  %b = arith.addf %a, %a : tensor<?x16xf32>
  return %b : tensor<?x16xf32> }''', engine=sys.argv[1])
gc.disable()
for _ in range(int(sys.argv[2])):
    assert (program(numpy.ones((4096, 16), numpy.float32)) == 2).all()
"""
BOTH = ("interpreter", "native")
# What makes the loop, the loop, the smaller count and the engines.
ROWS = [
    ("C++", "launches", 1000, BOTH),
    ("C++", "launches_with_waits", 1000, BOTH),
    ("C++", "launches_in_streams", 1000, BOTH),
    ("IR", "launches", 1000, BOTH),
    ("IR", "launches_in_streams", 1000, BOTH),
    ("Python", "calls", 200, BOTH),
    ("C++", "streams", 2000, BOTH[:1]),
    ("C++", "streams_without_waits", 2000, BOTH[:1]),
    ("C++", "streams_in_a_chain", 2000, BOTH[:1]),
    ("C++", "streams_that_are_joined", 2000, BOTH[:1]),
    ("C++", "events", 5000, BOTH[:1]),
    ("C++", "allocations", 5000, BOTH[:1]),
    ("C++", "managed_allocations", 2000, BOTH[:1]),
    ("C++", "copies", 5000, BOTH[:1]),
]


def measure(program, driver, loop, engine, count):
    """The CPU seconds of all the processes of one run, and the megabytes of the largest."""
    np.save(argument := program.with_name("count.npy"), np.int64(count))
    entry = ["--entry", loop, "--input", argument, "--engine", engine]
    command = {
        "C++": [program, loop, count],
        "IR": [OWN / "musa-run", KERNELS / "repeated.mlir", *entry],
        "Python": [sys.executable, "-c", CALLS, engine, count],
    }[driver]
    settings = {"MUSAIR_OPTIONS": f"--engine {engine}", "OPENBLAS_NUM_THREADS": "1"}
    return usage(command, env=os.environ | settings)


def report(name, count, run):
    """Prints a row, and says whether it is within the bounds."""
    # This also fills the cache of machine code.
    run(1)
    (time, memory), (more_time, more_memory) = run(count), run(10 * count)
    is_within = more_time <= MOST_TIME * time and more_memory <= MOST_MEMORY * memory
    print(
        f"| {name} | {count:,} | {time:.1f} s to {more_time:.1f} s: {more_time / time:.1f} "
        f"| {memory:.0f} MB to {more_memory:.0f} MB: {more_memory / memory:.2f} |",
        flush=True,
    )
    return is_within


def main():
    beyond = []
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "repeated")
        subprocess.run([OWN / "musa-cc", KERNELS / "repeated.mu", "-o", program], check=True)
        print("| Loop | Smaller count | CPU time | Peak memory |\n|---|--:|---|---|")
        for driver, loop, count, engines in ROWS:
            for engine in engines:
                name = f"{driver}: {loop.replace('_', ' ')}, {engine}"
                is_chosen = any(word in name for word in sys.argv[1:] or [""])
                run = partial(measure, program, driver, loop, engine)
                if is_chosen and not report(name, count, run):
                    beyond.append(name)
    if beyond:
        sys.exit(f"beyond the bounds: {'; '.join(beyond)}")


if __name__ == "__main__":
    main()
