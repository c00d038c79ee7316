"""What the checks cost. Prints Markdown tables.

python benchmarks/check_cost.py [--before BIN]

BIN holds the commands of another version of musair. With it, checked launches are timed in both, in
turns, and the script fails if this one is over 15% slower on any kernel.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import launcher
import numpy as np
from usage import OWN
from workloads import KERNELS, WORKLOADS

ROUNDS, MOST_RATIO = 7, 1.15
HGEMM_SIZE = 1024


def host_seconds(scratch, *flags):
    program = scratch / "host"
    compiler = [OWN / "musa-cc", KERNELS / "host_product.mu"]
    subprocess.run([*compiler, *flags, "-o", program], check=True)
    return min(float(subprocess.check_output([program])) for _ in range(3))


def timer(commands, name, scratch):
    """Gives a function that runs the kernel, checks its result and gives its seconds."""
    if name != "hgemm":
        program = Path(tempfile.mkdtemp(dir=scratch)) / name
        launcher.build(WORKLOADS[name], program, commands)
        return partial(launcher.launch_seconds, program, WORKLOADS[name].launch(), scratch)
    shape = 2, HGEMM_SIZE, HGEMM_SIZE
    a, b = np.random.default_rng(0).integers(-4, 5, shape).astype(np.float16)
    for file, array in {"a": a, "b": b, "c": a.astype(np.float32) @ b.astype(np.float32)}.items():
        np.save(scratch / file, array)
    files = ["--input", "a.npy", "--input", "b.npy", "--expect", "c.npy", "--stats", "stats.json"]
    command = [commands / "musa-run", KERNELS / "hgemm.mlir", *files]

    def seconds():
        subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        return launcher.fastest_launch(scratch)

    return seconds


def compare_launches(before, scratch):
    """Gives the worst ratio."""
    print("\n| Kernel | Before (ms) | Now (ms) | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for name in ("vecadd", "reduce", "sgemm", "histogram", "hgemm"):
        pair = [timer(commands, name, scratch) for commands in (before, OWN)]
        old, new = np.min([[seconds() for seconds in pair] for _ in range(ROUNDS)], 0)
        ratios.append(new / old)
        print(f"| {name} | {1000 * old:.1f} | {1000 * new:.1f} | {ratios[-1]:.2f} |", flush=True)
    return max(ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before", type=Path, metavar="BIN")
    before = parser.parse_args().before
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        print("| Host code | Unchecked (s) | Checked (s) | Ratio |\n|---|--:|--:|--:|")
        for level in ("-O0", "-O3"):
            plain = host_seconds(scratch, level, "-fno-sanitize=thread")
            checked = host_seconds(scratch, level)
            print(f"| {level} | {plain:.2f} | {checked:.2f} | {checked / plain:.1f} |", flush=True)
        return int(bool(before) and compare_launches(before.resolve(), scratch) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
