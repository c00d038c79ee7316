"""How the checked interpreter's time and memory grow with the work. Prints a Markdown table."""

import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

KERNELS = Path(__file__).parent / "kernels"
# Each kernel's two sizes, and the power of the size that its work grows with.
CASES = [
    ("vecadd", 1 << 20, 10 << 20, 1),
    ("vecadd", 1 << 20, 1 << 26, 1),
    ("reduce", 1 << 20, 10 << 20, 1),
    ("histogram", 1 << 20, 10 << 20, 1),
    ("sgemm", 256, 560, 3),
    ("contended_swap", 1 << 13, 1 << 16, 1),
]


def measure(program, size):
    """CPU seconds of the fastest launch, and peak megabytes of the interpreter's process."""
    stats = program.with_suffix(".json")
    environment = os.environ | {"MUSAIR_OPTIONS": f"--stats {stats}"}
    process = subprocess.Popen([program, str(size)], env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{program.name} {size} exited with {process.returncode}")
    launches = json.loads(stats.read_text())["launches"]
    return min(launch["cpu_seconds"] for launch in launches), usage.ru_maxrss / 1024


def main():
    print("| Kernel | Sizes | Work | Time | Peak memory |\n|---|---|---|---|---|")
    compiler = Path(sysconfig.get_path("scripts"), "musa-cc")
    with tempfile.TemporaryDirectory() as folder:
        for name, small, large, power in CASES:
            program = Path(folder, name)
            subprocess.run([compiler, KERNELS / f"{name}.mu", "-O2", "-o", program], check=True)
            (before, least), (after, most) = measure(program, small), measure(program, large)
            print(
                f"| {name} | {small:,} to {large:,} | {(large / small) ** power:.1f} times "
                f"| {before:.2f} s to {after:.2f} s: {after / before:.1f} times "
                f"| {least:.0f} MB to {most:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
