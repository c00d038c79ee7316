"""Wraps a kernel's body in a whole program, and holds what the tests of TME and TCE expect."""

import re

import ml_dtypes
import numpy as np

IR_TYPES = {
    "f16": "f16",
    "bf16": "bf16",
    "tf32": "tf32",
    "e4m3": "f8E4M3FN",
    "e5m2": "f8E5M2",
    "s8": "i8",
    "u8": "ui8",
    "s4": "i4",
}
DTYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "tf32": np.float32,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "s8": np.int8,
    "u8": np.uint8,
    "s4": np.int8,
}
GLOBAL, SHARED, DESC = "!musa.ptr<global>", "!musa.ptr<shared>", "!musa.tensor_desc"


def bits(name):
    return 4 if name == "s4" else 8 * np.dtype(DTYPES[name]).itemsize


def operand(name, count, seed=0):
    """Values whose products and sums are exact in f32, and their bytes in memory."""
    low, high = {"s8": (-128, 128), "u8": (0, 256), "s4": (-8, 8)}.get(name, (-4, 5))
    values = np.random.default_rng(seed).integers(low, high, count)
    if name == "s4":
        return values, (values[0::2] & 15 | (values[1::2] & 15) << 4).astype(np.uint8)
    return values, values.astype(DTYPES[name]).view(np.uint8)


def swizzled(address, granularity, stride=256, line=256):
    if not granularity:
        return address
    return address ^ granularity * (address // line % (stride // granularity))


def convolve(image, filters, padding, stride, dilation=None, fill=0):
    """`image` is N...C, `filters` is K...C, and `padding` has (low, high) for each dimension."""
    rank = image.ndim - 2
    padded = np.pad(image.astype(float), [(0, 0), *padding, (0, 0)], constant_values=fill)
    taps, dilation = filters.shape[1:-1], dilation or [1] * rank
    spans = [(count - 1) * gap + 1 for count, gap in zip(taps, dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, spans, tuple(range(1, rank + 1)))
    every = (slice(None, None, step) for step in (1, *stride, 1, *dilation))
    return np.tensordot(windows[*every], np.moveaxis(filters, (0, -1), (-1, 0)), rank + 1)


def _constants(text):
    """`%c8` is 8 and `%m8` is -8, as i32."""
    names = sorted(set(re.findall(r"%([cm]\d+)\b", text)))
    return "\n".join(f"%{n} = arith.constant {'-' * (n[0] == 'm')}{n[1:]} : i32" for n in names)


def program(body, inputs, outputs, *, block=32, grid=1, shared=None, host="", passed=None, rest=""):
    """`inputs`, `outputs` and `shared` give sizes in bytes, by the names of their pointers.

    Outputs start as zeros. `host` may define more arguments, whose types are in `passed`.
    """
    buffers = {name: f"memref<{size}xi8" for name, size in (inputs | outputs).items()}
    parameters = dict.fromkeys(buffers, GLOBAL) | (passed or {})
    tiles, before, after = [], [], []
    for name, size in (shared or {}).items():
        tiles += [
            f'%{name}_buffer = simt.shared "{name}" align 4096 : memref<{size}xi8, 3>',
            f"%{name} = musa.pointer_of %{name}_buffer : memref<{size}xi8, 3> -> {SHARED}",
        ]
    for name, type in buffers.items():
        there, here = f"{type}, 1>", f"{type}>"
        before += [
            f"%{name}_device = musa.malloc() : {there}",
            f"%{name} = musa.pointer_of %{name}_device : {there} -> {GLOBAL}",
            f"musa.memcpy host_to_device %{name}_device, %{name}_host : {there}, {here}"
            if name in inputs
            else f"musa.memset %{name}_device, %nothing : {there}",
        ]
        if name in outputs:
            after += [
                f"%{name}_host = memref.alloc() : {here}",
                f"musa.memcpy device_to_host %{name}_host, %{name}_device : {here}, {there}",
            ]
    results = ", ".join(f"{buffers[name]}>" for name in outputs)
    return "\n".join(
        [
            rest,
            f"simt.kernel @test({', '.join(f'%{n}: {t}' for n, t in parameters.items())}) {{",
            _constants(body),
            *tiles,
            "%thread = simt.thread_id x : i32",
            body,
            "simt.return\n}",
            f"func.func @main({', '.join(f'%{n}_host: {buffers[n]}>' for n in inputs)})",
            f"-> ({results}) {{",
            "%nothing = arith.constant 0 : i8",
            *before,
            host,
            f"musa.launch @test grid [{grid}] block [{block}]",
            f"args({', '.join(f'%{n}' for n in parameters)} : {', '.join(parameters.values())})",
            *after,
            f"return {', '.join(f'%{name}_host' for name in outputs)} : {results}\n}}",
        ]
    )


def as_bytes(array):
    return np.ascontiguousarray(array).ravel().view(np.int8)


def moved(name, pointer, offset, type=GLOBAL):
    return f"%{name} = musa.ptr_add %{pointer}, %c{offset} : {type}, i32"


def per_thread(name, pointer, size, type=GLOBAL):
    """A pointer to this thread's `size` bytes."""
    return (
        f"%{name}_offset = arith.muli %thread, %c{size} : i32\n"
        f"%{name} = musa.ptr_add %{pointer}, %{name}_offset : {type}, i32"
    )


def copy(destination, source, size, threads, *, to_shared):
    """The block copies `size` bytes with ordinary loads and stores."""
    spaces = (SHARED, GLOBAL) if to_shared else (GLOBAL, SHARED)
    share, name = size // threads, f"{source}_to_{destination}"
    assert share * threads == size
    return f"""
        {per_thread(f"{name}_from", source, share, spaces[1])}
        {per_thread(f"{name}_to", destination, share, spaces[0])}
        %{name} = simt.load %{name}_from align 1 : {spaces[1]} -> vector<{share}xi8>
        simt.store %{name}, %{name}_to align 1 : vector<{share}xi8>, {spaces[0]}
        simt.barrier"""
