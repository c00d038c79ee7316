"""The CPU time of kernels on both engines, beside that of their peers. Prints a Markdown table.

python benchmarks/run_time.py [--peer-python PYTHON | --no-peers] [ENGINE...] [KERNEL...]

It fails if a speed-up is below its bound. A peer that cannot run here is left out.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

# Idle BLAS threads spin, which would inflate the CPU time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import launcher
import numpy as np
from workloads import KERNELS, WORKLOADS

import musair

PEERS = Path(__file__).resolve().parent / "peers.py"
HGEMM_SIZE = 1024
# The least speed-up in geometric mean, on each portable kernel, and on hgemm.
BOUNDS = {"native": (2, 1, 0.625), "interpreter": (250, 150, 4)}
# The peer of the portable kernels, and of hgemm.
PEER_NAMES = {
    "native": ("PoCL", "NumPy, f32"),
    "interpreter": ("Oclgrind, checked", "Triton's interpreter"),
}
# A short launch takes up to twice as long in some processes, depending on the cores that they get.
PROCESSES = {"native": 5, "interpreter": 1}


def hgemm_seconds(engine):
    shape, times = (2, HGEMM_SIZE, HGEMM_SIZE), []
    a, b = np.random.default_rng(0).integers(-4, 5, shape).astype(np.float16)
    program = musair.compile(KERNELS / "hgemm.mlir", engine=engine)
    for _ in range(launcher.LAUNCHES):
        np.testing.assert_array_equal(program(a, b), a.astype(np.float32) @ b.astype(np.float32))
        times.append(sum(each["cpu_seconds"] for each in program.stats["launches"]))
    return min(times)


def own_seconds(name, engine, folder):
    if name == "hgemm":
        return hgemm_seconds(engine)
    if not (program := folder / name).exists():
        launcher.build(WORKLOADS[name], program)
    return launcher.launch_seconds(program, WORKLOADS[name].launch(), folder, engine)


def peer_seconds(name, engine, python):
    """None if the peer cannot run here."""
    if name == "hgemm":
        command = [python, PEERS, "numpy" if engine == "native" else "triton", str(HGEMM_SIZE)]
    elif engine == "native":
        command = [python, PEERS, "pocl", name]
    else:
        command = ["oclgrind", "--data-races", "--uninitialized", python, PEERS, "oclgrind", name]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        said = (getattr(error, "stderr", "") or str(error)).strip().splitlines()[-1]
        print(f"a peer was left out: {said}", file=sys.stderr)
        return None
    return float(done.stdout.split()[-1])


def best_seconds(name, engine, python, folder):
    """Ours and the peer's, which take turns."""
    ours, theirs = [], []
    for _ in range(PROCESSES[engine]):
        ours.append(own_seconds(name, engine, folder))
        theirs.append(python and peer_seconds(name, engine, python))
    return min(ours), min(theirs) if all(theirs) else None


def measure(engine, names, python, folder):
    """Prints the engine's rows, and gives those that are below their bounds."""
    least_mean, least, least_hgemm = BOUNDS[engine]
    speedups, short = [], []
    for name in names:
        ours, theirs = best_seconds(name, engine, python, folder)
        peer = PEER_NAMES[engine][name == "hgemm"]
        figures = f"{1e3 * theirs:.1f} | {theirs / ours:.2f}" if theirs else "not run | "
        print(f"| {name} | {engine} | {1e3 * ours:.1f} | {peer} | {figures} |", flush=True)
        if theirs and theirs / ours < (least_hgemm if name == "hgemm" else least):
            short.append(name)
        if theirs and name != "hgemm":
            speedups.append(theirs / ours)
    if len(speedups) == len(WORKLOADS):
        mean = geometric_mean(speedups)
        print(f"| geometric mean, without hgemm | {engine} | | | | {mean:.2f} |")
        if mean < least_mean:
            short.append("the mean")
    return [f"{name} ({engine})" for name in short]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="engines and kernels; by default, all")
    parser.add_argument("--peer-python", default=sys.executable, help="has the peers installed")
    parser.add_argument("--no-peers", dest="peer_python", action="store_const", const=None)
    arguments = parser.parse_args()
    kinds = list(BOUNDS), [*WORKLOADS, "hgemm"]
    if unknown := set(arguments.names).difference(*kinds):
        parser.error(f"'{unknown.pop()}' is none of {', '.join(kinds[0] + kinds[1])}")
    engines, names = ([name for name in kind if name in arguments.names] or kind for kind in kinds)
    print("| Work | Engine | musair (ms) | Peer | Peer (ms) | Speed-up |")
    print("|---|---|--:|---|--:|--:|")
    short = []
    with tempfile.TemporaryDirectory() as folder:
        for engine in engines:
            short += measure(engine, names, arguments.peer_python, Path(folder))
    return f"below their bounds: {', '.join(short)}" if short else 0


if __name__ == "__main__":
    sys.exit(main())
