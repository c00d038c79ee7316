"""Runs the body of a tile kernel on NumPy arrays."""

import ml_dtypes
import numpy as np

import musair
from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.hardware.targets import TARGETS
from musair.passes.lower_tile import LowerTile

ALL_TARGETS = tuple(TARGETS)
DTYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
}
_NAMES = {np.dtype(dtype): name for name, dtype in DTYPES.items()}


def tensor(shape, element):
    return f"tensor<{''.join(f'{extent}x' for extent in shape)}{element}>"


def small_numbers(rng, shape, element):
    """Integers whose products and sums are exact in every type."""
    return rng.integers(-3, 4, shape).astype(np.float32).astype(DTYPES[element])


def scattered(rng, array):
    """The same elements in a larger buffer, with the axes in any order, gaps and an offset."""
    order = rng.permutation(array.ndim)
    lead = rng.choice([0, 1, 16], array.ndim)
    steps = [1] * array.ndim
    steps[order[-1]] = rng.choice([1, 1, 1, 2])
    sizes = [lead[i] + steps[i] * array.shape[i] + rng.integers(3) for i in range(array.ndim)]
    if rng.random() < 0.5:
        sizes[order[-1]] += -sizes[order[-1]] % 16
    whole = np.full([sizes[i] for i in order], 77, np.float32).astype(array.dtype)
    box = (slice(a, a + s * n, s) for a, s, n in zip(lead, steps, array.shape, strict=True))
    view = whole.transpose(np.argsort(order))[tuple(box)]
    view[...] = array
    return view


def _parameter(name, array, dynamic):
    """The buffer behind an array, the array's memref type, and host code that makes `%name`."""
    buffer = array
    while isinstance(buffer.base, np.ndarray):
        buffer = buffer.base
    buffer = buffer.ravel("K")
    size, element = array.itemsize, _NAMES[array.dtype]
    offset = (array.ctypes.data - buffer.ctypes.data) // size if array.size else 0
    strides = [stride // size for stride in array.strides]

    def memref(shape, strides, offset):
        layout = f"strided<[{', '.join(map(str, strides))}], offset: {offset}>"
        return f"memref<{''.join(f'{n}x' for n in shape)}{element}, {layout}, 1>"

    exact, flat = memref(array.shape, strides, offset), f"{buffer.size}x{element}"
    unknown = "?" * array.ndim
    type = memref(unknown, unknown, "?") if dynamic else exact
    setup = f"""
      %{name}_d = musa.malloc() : memref<{flat}, 1>
      musa.memcpy host_to_device %{name}_d, %{name}_h : memref<{flat}, 1>, memref<{flat}>
      %{name}_v = memref.reinterpret_cast %{name}_d to offset: [{offset}],
          sizes: {list(array.shape)}, strides: {strides} : memref<{flat}, 1> to {exact}
      %{name} = memref.cast %{name}_v : {exact} to !{name}"""
    return buffer, type, flat, setup


def lowered(body, grid, arrays, *, target="mp_31", dynamic=False, passes=None, **options):
    """A module at the simt level whose entry takes and returns the buffers behind `arrays`.

    In `body`, each array is `%name` and its type is `!name`. `passes` replace `--lower-tile`.
    """
    found = {name: _parameter(name, array, dynamic) for name, array in arrays.items()}
    flats = {name: flat for name, (_, _, flat, _) in found.items()}

    def each(form, joint=", "):
        return joint.join(form.format(name=name, flat=flat) for name, flat in flats.items())

    copy_back = (
        "musa.memcpy device_to_host %{name}_h, %{name}_d : memref<{flat}>, memref<{flat}, 1>"
    )
    text = (
        "".join(f"!{name} = {type}\n" for name, (_, type, _, _) in found.items())
        + f"""
    tile.kernel @kernel({each("%{name}: !{name}")}) {{
      {body}
      tile.return
    }}
    func.func @main({each("%{name}_h: memref<{flat}>")}) -> ({each("memref<{flat}>")}) {{
      {"".join(setup for *_, setup in found.values())}
      musa.launch @kernel grid {list(grid)} args({each("%{name}")} : {each("!{name}")})
      {each(copy_back, chr(10))}
      return {each("%{name}_h")} : {each("memref<{flat}>")}
    }}"""
    )
    module = load_module(text, target=target)
    run_passes(module, passes or [LowerTile(**options)])
    return module, [buffer for buffer, *_ in found.values()]


def launch(body, grid, arrays, **options):
    """Runs the kernel, which updates `arrays`. Gives the statistics of the launches."""
    module, buffers = lowered(body, grid, arrays, **options)
    program = musair.compile(module)
    results = program(*buffers)
    for buffer, result in zip(buffers, results if len(buffers) > 1 else [results], strict=True):
        buffer[...] = result
    return program.stats["launches"]


def gemm_body(tile, factors, total, flags=""):
    """C += A x B."""
    m, n, k = tile
    a, b, c = tensor((m, k), factors[0]), tensor((k, n), factors[1]), tensor((m, n), total)
    return f"""
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %m = arith.constant {m} : index
      %n = arith.constant {n} : index
      %step = arith.constant {k} : index
      %x = tile.block_id x
      %y = tile.block_id y
      %row = arith.muli %y, %m : index
      %column = arith.muli %x, %n : index
      %depth = memref.dim %a, %c1 : !a
      %start = tile.load %c[%row, %column] : !c -> {c}
      %sums = scf.for %k = %c0 to %depth step %step iter_args(%so_far = %start) -> {c} {{
        %left = tile.load %a[%row, %k] : !a -> {a}
        %right = tile.load %b[%k, %column] : !b -> {b}
        %next = tile.dot %left, %right, %so_far {flags} : {a}, {b} -> {c}
        scf.yield %next : {c}
      }}
      tile.store %sums, %c[%row, %column] : {c}, !c"""
