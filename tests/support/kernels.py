"""Runs the body of a kernel on NumPy arrays, with the host code filled in."""

import re
from string import Template
from types import SimpleNamespace

import numpy as np

import musair
from musair.driver.passes import run_passes
from musair.driver.source import load_module

_THREAD = """
  %lane_x = simt.thread_id x : i32
  %block_x = simt.block_id x : i32
  %threads_x = simt.block_dim x : i32
  %threads_before = arith.muli %block_x, %threads_x : i32
  %tid = arith.addi %threads_before, %lane_x : i32
  %t = arith.index_cast %tid : i32 to index
  %all = arith.constant -1 : i32
"""


def element(dtype):
    dtype = np.dtype(dtype)
    return f"{'f' if dtype.kind == 'f' else 'i'}{8 * dtype.itemsize}"


def memref(array, space=""):
    return f"memref<{''.join(f'{n}x' for n in array.shape)}{element(array.dtype)}{space}>"


def with_constants(body):
    """Defines each `%c4` (an index) and `%i4` (an i32) that the text uses."""
    used = sorted(set(re.findall(r"%([ci])(\d+)\b", body)))
    types = {"c": "index", "i": "i32"}
    return "".join(f"  %{k}{n} = arith.constant {n} : {types[k]}\n" for k, n in used) + body


def source(body, arrays, *, grid=1, block=32, shared=0, before="", dialect="simt"):
    """Each array is a parameter `%name` of type `$name`, whose address is `%name_ptr`.

    A simt kernel also has `%t` and `%tid`, its number along x in the grid, and the mask `%all`.
    """
    types = {name: memref(array, ", 1") for name, array in arrays.items()}
    hosts = {name: memref(array) for name, array in arrays.items()}

    def each(line, separator="\n"):
        return separator.join(line.format(n=n, d=types[n], h=hosts[n]) for n in arrays)

    def extents(size):
        return str(list(np.atleast_1d(size).tolist()))

    text = f"""{before}
{dialect}.kernel @kernel({each("%{n}: {d}", ", ")}) {{
{_THREAD if dialect == "simt" else ""}
{each("  %{n}_ptr = musa.pointer_of %{n} : {d} -> !musa.ptr<global>")}
{with_constants(body)}
  {dialect}.return
}}
func.func @main({each("%{n}: {h}", ", ")}) -> ({each("{h}", ", ")}) {{
  %dynamic = arith.constant {shared} : index
{each("  %{n}_device = musa.malloc() : {d}")}
{each("  musa.memcpy host_to_device %{n}_device, %{n} : {d}, {h}")}
  musa.launch @kernel grid {extents(grid)} {f"block {extents(block)}" * (dialect == "simt")}
      shared %dynamic args({each("%{n}_device", ", ")} : {each("{d}", ", ")})
{each("  musa.memcpy device_to_host %{n}, %{n}_device : {h}, {d}")}
  return {each("%{n}", ", ")} : {each("{h}", ", ")}
}}"""
    return Template(text).substitute(types)


def run(body, arrays, *, passes=(), target=None, **launch):
    """Gives the arrays as the kernel leaves them, by name."""
    module = load_module(source(body, arrays, **launch), target=target)
    run_passes(module, passes)
    unsigned = [n for n, array in enumerate(arrays.values()) if array.dtype.kind == "u"]
    signed = [n for n, array in enumerate(arrays.values()) if array.dtype.kind == "i"]
    results = musair.compile(module, signed=signed, unsigned=unsigned)(*arrays.values())
    results = results if len(arrays) > 1 else [results]
    paired = zip(arrays.items(), results, strict=True)
    return SimpleNamespace(**{name: new.view(old.dtype) for (name, old), new in paired})


def zeros(*shape, dtype=np.int32):
    return np.zeros(shape, dtype)
