"""Runs one function's body as host code and in a kernel: on both engines, and as emitted C++."""

import re

import numpy as np

import musair
from musair.driver.passes import run_passes
from musair.driver.source import load_module
from musair.tools import translate

from support.cpp import build, run

SIDES = ("host", "device")
ROUTES = (("host", "interpreter"), ("device", "interpreter"), ("device", "native"))
# What each body reads, as `%x`.
X = np.arange(100, 196, dtype=np.int64)
_IN, _OUT = f"memref<{X.size}xi64>", "memref<?xi64>"


def _numbers(body):
    """`%c4` is 4 and `%cm4` is -4. So are `%d4` and `%dm4`, but no pass can know that."""
    lines = []
    for kind, minus, digits in sorted(set(re.findall(r"%([cd])(m?)(\d+)\b", body))):
        name, value = f"%{kind}{minus}{digits}", f"{'-' if minus else ''}{digits}"
        if kind == "c":
            lines.append(f"{name} = arith.constant {value} : index")
        else:
            lines.append(f"{name}_known = arith.constant {value} : index")
            lines.append(f"{name} = arith.addi %zero, {name}_known : index")
    return "\n".join(lines)


def program(bodies, sides=SIDES, before=""):
    """`main(x, out, first, last, on_device)` runs the bodies from `first` up to `last`.

    A body appends a number to `out` with a line `put %value : TYPE`.
    """

    def put(match):
        value, type = match.groups()
        name = f"%put{match.start()}"
        cast = {"index": "index_cast", "i64": "bitcast"}.get(type, "extsi")
        return (
            f"{name} = arith.{cast} {value} : {type} to i64\n"
            f"func.call @put({name}, %out) : (i64, {_OUT}) -> ()"
        )

    texts = [re.sub(r"put (%[\w#]+) : (\w+)", put, body) for body in bodies]
    signature = f"(%x: {_IN}, %out: {_OUT}, %zero: index)"
    types = f"({_IN}, {_OUT}, index) -> ()"
    functions, calls = [], dict.fromkeys(SIDES, "")
    for side in sides:
        for number, text in enumerate(texts):
            functions.append(
                f"func.func private @{side}{number}{signature} attributes {{musa.{side}}} {{\n"
                f"{_numbers(text)}\n{text}\nreturn\n}}\n"
            )
            calls[side] += (
                f"case {number} {{\n"
                f"func.call @{side}{number}(%x, %out, %zero) : {types}\nscf.yield\n}}\n"
            )

    def each(side):
        return f"""%c1 = arith.constant 1 : index
          %zero = arith.subi %first, %first : index
          scf.for %n = %first to %last step %c1 {{
            scf.index_switch %n {calls[side]} default {{
              scf.yield
            }}
          }}"""

    device_in, device_out = f"memref<{X.size}xi64, 1>", "memref<?xi64, 1>"
    kernel = f"""
        simt.kernel @kernel(%a: {device_in}, %b: {device_out}, %first: index, %last: index) {{
          %x = memref.memory_space_cast %a : {device_in} to {_IN}
          %out = memref.memory_space_cast %b : {device_out} to {_OUT}
          {each("device")}
          simt.return
        }}"""
    launch = f"""%c0 = arith.constant 0 : index
        %size = memref.dim %out, %c0 : {_OUT}
        %a = musa.malloc() : {device_in}
        %b = musa.malloc(%size) : {device_out}
        musa.memcpy host_to_device %a, %x : {device_in}, {_IN}
        musa.memcpy host_to_device %b, %out : {device_out}, {_OUT}
        musa.launch @kernel grid [1] block [1]
            args(%a, %b, %first, %last : {device_in}, {device_out}, index, index)
        musa.memcpy device_to_host %out, %b : {_OUT}, {device_out}"""
    if "device" not in sides:
        # A C++ program with no kernel starts much sooner.
        kernel = launch = ""
    return f"""{before}
        func.func private @put(%value: i64, %out: {_OUT}) attributes {{musa.host, musa.device}} {{
          %c0 = arith.constant 0 : index
          %one = arith.constant 1 : i64
          %count = memref.load %out[%c0] : {_OUT}
          %next = arith.addi %count, %one : i64
          %place = arith.index_cast %next : i64 to index
          memref.store %next, %out[%c0] : {_OUT}
          memref.store %value, %out[%place] : {_OUT}
          return
        }}
        {"".join(functions)}
        {kernel}
        func.func @main(%x: {_IN}, %out: {_OUT}, %first: index, %last: index, %on_device: i1)
            -> {_OUT} {{
          scf.if %on_device {{
            {launch}
          }} else {{
            {each("host")}
          }}
          return %out : {_OUT}
        }}"""


def _arguments(numbers, side):
    first, last = np.int64(numbers.start), np.int64(numbers.stop)
    return X.copy(), np.zeros(2**14, np.int64), first, last, np.bool_(side == "device")


def _put(out):
    return out[1 : 1 + out[0]].tolist()


def after(text, passes):
    module = load_module(text)
    run_passes(module, passes)
    return module


def on_engine(source, engine="interpreter"):
    """A function of a range of bodies and a side, which gives the numbers that they put."""
    compiled = musair.compile(source, engine=engine)
    return lambda numbers, side: _put(compiled(*_arguments(numbers, side)))


class Failed(Exception):
    """Holds the finished process."""


def emitted(text, folder, *flags):
    """As `on_engine`. The flags are for musa-cc."""
    source, code, binary = folder / "sides.mlir", folder / "sides.mu", folder / "sides"
    source.write_text(text)
    assert translate.main(["--emit-musa", "--driver", str(source), "-o", str(code)]) == 0
    build(code, *flags, "-o", binary)

    def call(numbers, side):
        paths = [folder / f"{place}.npy" for place in range(6)]
        for path, array in zip(paths, _arguments(numbers, side), strict=False):
            np.save(path, array)
        if (done := run(binary, *paths)).returncode:
            raise Failed(done)
        return _put(np.load(paths[-1]))

    return call
