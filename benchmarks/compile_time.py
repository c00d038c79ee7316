"""Compile time as ratios of CPU time in one run: against xdsl-opt, and as programs grow.

python benchmarks/compile_time.py [--quick] [peers] [scaling]

It fails if musa-opt takes over 0.75 of xdsl-opt's time on a tiny file, or 0.3 on a large one.
"""

import argparse
import compileall
import gc
import io
import os
import shutil
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from itertools import pairwise
from pathlib import Path

from usage import OWN, usage

import musair
from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.passes.table import pass_type
from musair.upstream.printer import print_module

CLEAN_UP = ["licm", "cse", "dce", "canonicalize"]


def mixed_ops(count):
    """Index arithmetic, loads, float arithmetic and stores, with some to fold and some to merge."""
    groups = (
        f"""
  %c{i} = arith.constant {i % 7} : index
  %at{i} = arith.addi %i, %c{i} : index
  %again{i} = arith.addi %i, %c{i} : index
  %a{i} = memref.load %m[%at{i}, %i] : memref<64x64xf32>
  %k{i} = arith.constant {i % 5}.5 : f32
  %p{i} = arith.mulf %a{i}, %k{i} : f32
  %s{i} = arith.addf %p{i}, %x : f32
  %less{i} = arith.cmpf olt, %s{i}, %x : f32
  %r{i} = arith.select %less{i}, %s{i}, %p{i} : f32
  memref.store %r{i}, %m[%again{i}, %i] : memref<64x64xf32>"""
        for i in range(count // 10)
    )
    arguments = "%m: memref<64x64xf32>, %i: index, %x: f32"
    return f"func.func @f({arguments}) {{{''.join(groups)}\n  return\n}}\n"


def functions(count):
    return "func.func @f0(%x: i32) -> i32 { return %x : i32 }\n" + "".join(
        f"func.func @f{i + 1}(%x: i32) -> i32 {{\n"
        f"  %y = func.call @f0(%x) : (i32) -> i32\n  return %y : i32\n}}\n"
        for i in range(count // 3)
    )


def branches(count):
    body = "".join(
        f"  %v{i} = memref.load %m[] : memref<i1, 1>\n"
        f"  scf.if %v{i} {{\n    memref.store %c, %m[] : memref<i1, 1>\n  }}\n"
        for i in range(count // 4)
    )
    return f"simt.kernel @f(%m: memref<i1, 1>, %c: i1) {{\n{body}  simt.return\n}}\n"


def kernels(count):
    return "".join(
        f"""simt.kernel @k{i}(%m: memref<?xf32, 1>, %barrier: i32) {{
  %t = simt.thread_id x : index
  %v = memref.load %m[%t] : memref<?xf32, 1>
  %phase = tme.barrier_arrive %barrier
  tme.barrier_wait %barrier phase %phase
  memref.store %v, %m[%t] : memref<?xf32, 1>
  simt.return
}}
"""
        for i in range(count // 7)
    )


def shared_buffers(count):
    """One kernel, with many loops that each pass a value through a shared buffer of their own."""
    body = "".join(
        f"""  %s{i} = simt.shared : memref<2xindex, 3>
  scf.for %i = %zero to %two step %one {{
    memref.store %t, %s{i}[%i] : memref<2xindex, 3>
    %v = memref.load %s{i}[%zero] : memref<2xindex, 3>
    memref.store %v, %m[%t] : memref<?xindex, 1>
  }} {{musa.unroll}}
"""
        for i in range(count // 6)
    )
    head = "".join(
        f"  %{name} = arith.constant {value} : index\n"
        for value, name in enumerate(("zero", "one", "two"))
    )
    head += "  %t = simt.thread_id x : index\n"
    return f"simt.kernel @f(%m: memref<?xindex, 1>) {{\n{head}{body}  simt.return\n}}\n"


def copy_loops(count):
    """Kernels with a loop that loads a row by TME, waits for it and reads it."""
    return "".join(
        f"""simt.kernel @k{i}(%rows: !musa.ptr<global>, %n: index, %first: i1, %bytes: i32) {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %full = arith.constant 1 : i32
  %row = simt.shared align 128 : memref<64xi32, 3>
  tme.barrier_init %full warps %full
  scf.for %i = %zero to %n step %one {{
    %start = musa.pointer_of %row : memref<64xi32, 3> -> !musa.ptr<shared>
    scf.if %first {{
      tme.load_bulk %start, %rows bytes %bytes barrier %full
    }}
    %phase = tme.barrier_arrive %full
    tme.barrier_wait %full phase %phase
    %v = simt.load %start : !musa.ptr<shared> -> i32
  }}
  simt.return
}}
"""
        for i in range(count // 16)
    )


def vf_calls(count):
    """One scalar core that starts many thread functions."""
    numbers = range(count // 5)
    callees = "".join(
        f"""vf.func @f{i}(%m: memref<64xindex, 1>) {{
  %t = simt.thread_id x : index
  memref.store %t, %m[%t] : memref<64xindex, 1>
  vf.return
}}
"""
        for i in numbers
    )
    calls = "".join(
        f"  vf.call @f{i} threads [64] args(%m : memref<64xindex, 1>)\n" for i in numbers
    )
    return f"{callees}vf.kernel @core(%m: memref<64xindex, 1>) {{\n{calls}  vf.return\n}}\n"


def layers(count):
    """A chain of linalg ops, each of which lowers to a kernel of some hundred ops."""
    type = "tensor<64x64xf16>"
    body = "".join(
        f"  %t{i + 1} = linalg.matmul ins(%t{i}, %w : {type}, {type}) outs(%w : {type}) -> {type}\n"
        for i in range(count // 250)
    )
    signature = f"func.func @main(%t0: {type}, %w: {type}) -> {type}"
    return f"{signature} {{\n{body}  return %t{count // 250} : {type}\n}}\n"


SCHEDULING = ["pipeline-copies", "place-barriers", "pack-shared", "unroll-loops"]
LOWERING = ["convert-linalg-to-tile", "lower-tile", "lower-tme", "lower-tce", "lower-simt"]
PROGRAMS = {
    mixed_ops: CLEAN_UP,
    functions: [*CLEAN_UP, "inline"],
    branches: [*CLEAN_UP, "lower-simt", *CLEAN_UP],
    kernels: [*CLEAN_UP, *SCHEDULING, "print-occupancy", "lower-tme", "lower-simt"],
    shared_buffers: [*SCHEDULING, "lower-simt"],
    copy_loops: SCHEDULING,
    vf_calls: ["lower-vf", "lower-simt"],
    layers: ["fuse-linalg", *LOWERING],
}


def compare_with_peers(repeats):
    """Gives the rows that are above their bounds."""
    # An installed package has its bytecode, as xDSL does. A checkout may not.
    compileall.compile_dir(Path(musair.__file__).parent, quiet=1)
    mlir_opt = os.environ.get("MLIR_OPT") or shutil.which("mlir-opt")
    print("| Input | musa-opt | xdsl-opt | Ratio | mlir-opt |\n|---|---|---|---|---|")
    slow, passes = [], ["canonicalize", "cse"]
    for label, count, runs, most in (
        ("10 ops", 10, 5 * repeats, 0.75),
        ("10,000 ops", 10_000, repeats, 0.3),
    ):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "input.mlir")
            file.write_text(mixed_ops(count))
            flags = [f"--{name}" for name in passes]
            commands = [
                [OWN / "musa-opt", file, *flags],
                [OWN / "xdsl-opt", file, "-p", ",".join(passes)],
                *([[mlir_opt, file, *flags]] if mlir_opt else []),
            ]
            # In turns, so that a change in the machine's load meets them all.
            times = [[usage(command).seconds for command in commands] for _ in range(runs)]
        ours, xdsl, *mlir = map(min, zip(*times, strict=True))
        native = f"{mlir[0]:.2f} s" if mlir else "not installed"
        print(f"| {label} | {ours:.2f} s | {xdsl:.2f} s | {ours / xdsl:.2f} | {native} |")
        if ours > most * xdsl:
            slow.append(label)
    return slow


def step_seconds(text, passes):
    """The time to read, to run each pass and verify its result, and to print."""
    types = [pass_type(name) for name in passes]
    gc.collect()
    marks = [time.process_time()]
    module = load_module(text)
    marks.append(time.process_time())
    for make in types:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            run_passes(module, [make()])
        marks.append(time.process_time())
    print_module(module)
    marks.append(time.process_time())
    return [end - start for start, end in pairwise(marks)]


def measure_scaling(repeats, small):
    print("| Ten times more | Time of each step, as a multiple |\n|---|---|")
    gc.disable()  # musa-opt collects seldom enough not to matter here.
    for program, passes in PROGRAMS.items():
        step_seconds(program(small // 4), passes)
        few, many = (
            map(min, zip(*(step_seconds(text, passes) for _ in range(repeats)), strict=True))
            for text in (program(small), program(10 * small))
        )
        steps = zip(["parse", *passes, "print"], few, many, strict=True)
        ratios = ", ".join(f"{name} {b / a:.1f}" for name, a, b in steps)
        print(f"| {program.__name__.replace('_', ' ')} | {ratios} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["peers", "scaling"])
    parser.add_argument("--quick", action="store_true", help="one run of each, not the best of 3")
    arguments = parser.parse_args()
    repeats = 1 if arguments.quick else 3
    slow = []
    if "peers" in arguments.tables:
        slow = compare_with_peers(repeats)
        print()
    if "scaling" in arguments.tables:
        measure_scaling(repeats, 1000)
    return f"above their bounds: {'; '.join(slow)}" if slow else 0


if __name__ == "__main__":
    sys.exit(main())
