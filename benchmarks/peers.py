"""Prints the best CPU seconds that a peer takes for one launch of a workload.

python benchmarks/peers.py (opencl PLATFORM | triton | numpy) WORKLOAD SIZE REPEATS

It needs only NumPy and the peer. A launch warms up first, and each result is checked.
"""

import os
import sys
import time
from pathlib import Path

# Idle BLAS threads spin, which would inflate the CPU time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["TRITON_INTERPRET"] = "1"

import numpy as np

BLOCK, BINS, TILE = 256, 256, 16
HGEMM_TILE, HGEMM_DEPTH = 128, 64
tl = None  # Triton's interpreter looks for its language among a kernel's globals.


def problem(workload, size):
    """The inputs and the expected output."""
    rng = np.random.default_rng(0)
    if workload.endswith("gemm"):
        dtype = np.float16 if workload == "hgemm" else np.float32
        a, b = rng.standard_normal((2, size, size)).astype(dtype)
        return (a, b), (a.astype(float) @ b.astype(float)).astype(np.float32)
    if workload == "histogram":
        x = rng.integers(0, BINS, size, np.int32)
        return (x,), np.bincount(x, minlength=BINS).astype(np.int32)
    a, b = rng.random((2, size), np.float32)
    return ((a, b), a + b) if workload == "vecadd" else ((a,), a.reshape(-1, BLOCK).sum(axis=1))


def nothing():
    pass


def on_numpy(workload, inputs, out):
    """Gives what to do before a launch, the launch, and what fetches `out`."""
    a, b = (each.astype(np.float32) for each in inputs)
    return nothing, lambda: np.matmul(a, b, out=out), nothing


def on_opencl(platform, workload, inputs, out):
    import pyopencl as cl

    (platform,) = (each for each in cl.get_platforms() if platform in each.name)
    queue = cl.CommandQueue(context := cl.Context(platform.get_devices()[:1]))
    text = (Path(__file__).parent / "kernels" / "peers.cl").read_text()
    program = cl.Program(context, text).build([f"-DBLOCK={BLOCK}", f"-DTILE={TILE}"])
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(context, flags, hostbuf=each) for each in (*inputs, out)]
    kernel = cl.Kernel(program, workload)
    kernel.set_args(*buffers, np.int32(len(inputs[0])))
    block = (TILE, TILE) if workload == "sgemm" else (BLOCK,)
    return (
        lambda: cl.enqueue_copy(queue, buffers[-1], out),
        lambda: cl.enqueue_nd_range_kernel(queue, kernel, inputs[0].shape, block).wait(),
        lambda: cl.enqueue_copy(queue, out, buffers[-1]),
    )


def on_triton(workload, inputs, out):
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

    tensors, grid = (
        [torch.from_numpy(each) for each in (*inputs, out)],
        (len(out) // HGEMM_TILE,) * 2,
    )
    return nothing, lambda: gemm[grid](*tensors, len(out), HGEMM_TILE, HGEMM_DEPTH), nothing


def main():
    peer, *options, workload, size, repeats = sys.argv[1:]
    inputs, expected = problem(workload, int(size))
    out, times = np.zeros_like(expected), []
    prepare = {"numpy": on_numpy, "opencl": on_opencl, "triton": on_triton}[peer]
    clear, launch, fetch = prepare(*options, workload, inputs, out)
    for _ in range(1 + int(repeats)):
        out.fill(0)
        clear()
        start = time.process_time()
        launch()
        times.append(time.process_time() - start)
        fetch()
        np.testing.assert_allclose(out, expected, rtol=1e-4, atol=1e-3)
    print(min(times[1:]))


if __name__ == "__main__":
    main()
