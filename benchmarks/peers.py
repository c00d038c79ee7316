"""Prints the best CPU seconds that a peer takes for one launch.

python benchmarks/peers.py (pocl | oclgrind) KERNEL
python benchmarks/peers.py (triton | numpy) SIZE       for hgemm

It needs only NumPy and the peer. A launch warms up first, and each result is checked.
"""

import os
import sys
import time

# Idle BLAS threads spin, which would inflate the CPU time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["TRITON_INTERPRET"] = "1"

import numpy as np
from workloads import WORKLOADS, Output

REPEATS = 3
HGEMM_TILE, HGEMM_DEPTH = 128, 64
tl = None  # Triton's interpreter looks for its language among a kernel's globals.


def seconds(action):
    start = time.process_time()
    action()
    # Linux adds a thread's time to the process's only when it stops, or at a tick.
    time.sleep(0.001)
    return time.process_time() - start


def opencl_seconds(platform, workload, size, repeats):
    import pyopencl as cl

    (platform,) = (each for each in cl.get_platforms() if platform in each.name)
    queue = cl.CommandQueue(context := cl.Context(platform.get_devices()[:1]))
    header = (workload.folder / "portable.h").read_text().replace("#pragma once", "")
    text = workload.source.read_text().replace('#include "portable.h"', header)
    kernel = cl.Kernel(cl.Program(context, text).build(), workload.name)
    launch, values, outputs = workload.launch(size), [], {}
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    for each in launch.arguments:
        if isinstance(each, Output):
            outputs[each] = cl.Buffer(context, flags, hostbuf=each.start)
            values.append(outputs[each])
        else:
            values.append(cl.Buffer(context, flags, hostbuf=each) if each.ndim else each)
    kernel.set_args(*values)
    threads = [blocks * side for blocks, side in zip(launch.grid, launch.block, strict=True)]

    def run():
        cl.enqueue_nd_range_kernel(queue, kernel, threads, launch.block).wait()

    times = []
    for _ in range(1 + repeats):
        for output, buffer in outputs.items():
            cl.enqueue_copy(queue, buffer, output.start)
        times.append(seconds(run))
        for output, buffer in outputs.items():
            cl.enqueue_copy(queue, found := np.empty_like(output.start), buffer)
            output.check(found)
    return min(times[1:])


def on_numpy(a, b, out):
    a, b = a.astype(np.float32), b.astype(np.float32)
    return lambda: np.matmul(a, b, out=out)


def on_triton(a, b, out):
    global tl
    import torch
    import triton

    tl = triton.language

    @triton.jit
    def gemm(a, b, c, n, side: tl.constexpr, depth: tl.constexpr):
        row = (tl.program_id(1) * side + tl.arange(0, side))[:, None]
        column = (tl.program_id(0) * side + tl.arange(0, side))[None, :]
        k = tl.arange(0, depth)
        left, right = a + row * n + k[None, :], b + k[:, None] * n + column
        total = tl.zeros((side, side), tl.float32)
        for _ in range(0, n, depth):
            total = tl.dot(tl.load(left), tl.load(right), total, input_precision="ieee")
            left += depth
            right += depth * n
        tl.store(c + row * n + column, total)

    tensors, side = [torch.from_numpy(each) for each in (a, b, out)], len(out)
    return lambda: gemm[(side // HGEMM_TILE,) * 2](*tensors, side, HGEMM_TILE, HGEMM_DEPTH)


def hgemm_seconds(prepare, size):
    a, b = np.random.default_rng(0).standard_normal((2, size, size)).astype(np.float16)
    expected, out = Output(a.astype(float) @ b, np.float32), np.empty((size, size), np.float32)
    launch, times = prepare(a, b, out), []
    for _ in range(1 + REPEATS):
        out.fill(0)
        times.append(seconds(launch))
        expected.check(out.ravel())
    return min(times[1:])


def main():
    peer, what = sys.argv[1:]
    if peer == "pocl":
        work = WORKLOADS[what]
        print(opencl_seconds("Portable Computing Language", work, work.size, REPEATS))
    elif peer == "oclgrind":
        work = WORKLOADS[what]
        scale = (work.size / work.small) ** work.power
        print(scale * opencl_seconds("Oclgrind", work, work.small, 1))
    else:
        print(hgemm_seconds({"numpy": on_numpy, "triton": on_triton}[peer], int(what)))


if __name__ == "__main__":
    main()
