"""How the checked interpreter's time and memory grow with the work. Prints a Markdown table."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import launcher
from usage import usage
from workloads import KERNELS, WORKLOADS, Output, Workload, in_a_line


def contended_swap(rng, n):
    return in_a_line(n, Output(n, float))


# Each kernel and its two sizes.
CASES = [
    (WORKLOADS["vecadd"], 1 << 20, 10 << 20),
    (WORKLOADS["vecadd"], 1 << 20, 1 << 26),
    (WORKLOADS["reduce"], 1 << 20, 10 << 20),
    (WORKLOADS["histogram"], 1 << 20, 10 << 20),
    (WORKLOADS["sgemm"], 256, 560),
    (Workload(contended_swap, 1 << 16, 1 << 13, folder=KERNELS), 1 << 13, 1 << 16),
]


def apart(step, *arguments):
    """Runs `step` in another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(with_launch, step, *arguments).result()


def with_launch(step, workload, size, folder):
    return step(workload.launch(size), folder)


def measure(program, workload, size):
    """CPU seconds of the fastest launch, and peak megabytes of the interpreter's process."""
    folder = program.parent
    words = apart(launcher.write_arguments, workload, size, folder)
    cost = usage([program, *words], cwd=folder, env=launcher.environment())
    apart(launcher.check_results, workload, size, folder)
    return launcher.fastest_launch(folder), cost.megabytes


def main():
    print("| Kernel | Sizes | Work | Time | Peak memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for workload, small, large in CASES:
            name, power = workload.name, workload.power
            program = launcher.build(workload, Path(folder, name))
            (before, least), (after, most) = (measure(program, workload, n) for n in (small, large))
            print(
                f"| {name} | {small:,} to {large:,} | {(large / small) ** power:.1f} times "
                f"| {before:.2f} s to {after:.2f} s: {after / before:.1f} times "
                f"| {least:.0f} MB to {most:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
