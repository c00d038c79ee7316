"""The CPU time of kernels on both engines, beside that of their peers. Prints a Markdown table.

python benchmarks/run_time.py [--peer-python PYTHON] [native] [interpreter]
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from statistics import geometric_mean

# Idle BLAS threads spin, which would inflate the CPU time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

import musair

HERE = Path(__file__).resolve().parent
SIZES = {"vecadd": 1 << 20, "reduce": 1 << 20, "sgemm": 256, "histogram": 1 << 20, "hgemm": 1024}
# Oclgrind needs minutes at full size: the size that it runs, and how much less work that is.
REDUCED = {
    "vecadd": (1 << 16, 16),
    "reduce": (1 << 16, 16),
    "sgemm": (64, 64),
    "histogram": (1 << 16, 16),
}
REPEATS = 3


def simt_seconds(workload, engine):
    """The program launches its kernel three times, and fails if the result is wrong."""
    with tempfile.TemporaryDirectory() as scratch:
        program, stats = Path(scratch) / workload, Path(scratch) / "stats.json"
        compiler = Path(sysconfig.get_path("scripts")) / "musa-cc"
        source = HERE / "kernels" / f"{workload}.mu"
        subprocess.run([compiler, source, "-O2", "-lmusart", "-o", program], check=True)
        options = {"MUSAIR_OPTIONS": f"--engine {engine} --stats {stats.name}"}
        subprocess.run([program], cwd=scratch, env=os.environ | options, check=True)
        return min(each["cpu_seconds"] for each in json.loads(stats.read_text())["launches"])


def hgemm_seconds(engine):
    size, times = SIZES["hgemm"], []
    a, b = np.random.default_rng(0).integers(-4, 5, (2, size, size)).astype(np.float16)
    program = musair.compile(HERE / "kernels" / "hgemm.mlir", engine=engine)
    for _ in range(REPEATS):
        np.testing.assert_array_equal(program(a, b), a.astype(np.float32) @ b.astype(np.float32))
        times.append(sum(each["cpu_seconds"] for each in program.stats["launches"]))
    return min(times)


def peer_seconds(command):
    """None if the peer cannot run here."""
    try:
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        said = (getattr(error, "stderr", "") or str(error)).strip().splitlines()[-1]
        print(f"a peer was left out: {said}", file=sys.stderr)
        return None
    return float(done.stdout.split()[-1])


def native_rows(peers):
    for workload in REDUCED:
        pocl = [*peers, "opencl", "Portable Computing Language", workload, SIZES[workload], REPEATS]
        yield workload, simt_seconds(workload, "native"), "PoCL", peer_seconds(pocl)
    numpy = [*peers, "numpy", "hgemm", SIZES["hgemm"], REPEATS]
    yield "hgemm", hgemm_seconds("native"), "NumPy, f32", peer_seconds(numpy)


def interpreter_rows(peers):
    for workload, (size, scale) in REDUCED.items():
        launcher = ["oclgrind", "--data-races", "--uninitialized"]
        seconds = peer_seconds([*launcher, *peers, "opencl", "Oclgrind", workload, size, 1])
        ours = simt_seconds(workload, "interpreter")
        yield workload, ours, "Oclgrind, checked", seconds and seconds * scale
    triton = [*peers, "triton", "hgemm", SIZES["hgemm"], REPEATS]
    yield "hgemm", hgemm_seconds("interpreter"), "Triton's interpreter", peer_seconds(triton)


ENGINES = {"native": native_rows, "interpreter": interpreter_rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", default=list(ENGINES))
    parser.add_argument("--peer-python", default=sys.executable, help="has the peers installed")
    arguments = parser.parse_args()
    if unknown := set(arguments.engines) - set(ENGINES):
        parser.error(f"there is no engine '{unknown.pop()}'")
    print("| Work | Engine | musair (ms) | Peer | Peer (ms) | Speed-up |")
    print("|---|---|--:|---|--:|--:|")
    for engine in arguments.engines:
        speedups, peers = [], [arguments.peer_python, HERE / "peers.py"]
        for workload, ours, peer, theirs in ENGINES[engine](peers):
            figures = f"{1e3 * theirs:.1f} | {theirs / ours:.2f}" if theirs else "not run | "
            print(f"| {workload} | {engine} | {1e3 * ours:.1f} | {peer} | {figures} |", flush=True)
            speedups += [theirs / ours] if theirs and workload in REDUCED else []
        if len(speedups) == len(REDUCED):
            mean = geometric_mean(speedups)
            print(f"| geometric mean, without hgemm | {engine} | | | | {mean:.2f} |")


if __name__ == "__main__":
    main()
