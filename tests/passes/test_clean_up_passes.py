"""Random kernels give the same results before and after the clean-up passes.

Their lanes diverge in branches and loops, and record `simt.activemask`, so a pass that changes
which lanes run together changes the result. Set MUSAIR_FUZZ_ROUNDS for a longer run.
"""

import os
import random

import numpy as np
import pytest

import musair
from musair.driver.passes import lower, run_passes
from musair.driver.source import load_module
from musair.passes.table import pass_type

pytestmark = pytest.mark.both_engines

ROUNDS = int(os.environ.get("MUSAIR_FUZZ_ROUNDS", "12"))
OPS = ["addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxui"]
BY_CONSTANT = ["divsi", "remsi", "remui", "ceildivsi", "floordivsi", "shli", "shrsi", "shrui"]
CONSTANTS = [0, 1, 2, 3, 7, -1, -(2**31)]
HOST = """
func.func @main() -> memref<32xi32> {
  %d = musa.malloc() : memref<32xi32, 1>
  musa.launch @k grid [1] block [32] args(%d : memref<32xi32, 1>)
  %h = memref.alloc() : memref<32xi32>
  musa.memcpy device_to_host %h, %d : memref<32xi32>, memref<32xi32, 1>
  musa.free %d : memref<32xi32, 1>
  return %h : memref<32xi32>
}"""


class Kernel:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.lines = [f"%c{c} = arith.constant {c} : i32" for c in CONSTANTS]
        self.lines += ["%t = simt.thread_id x : i32", "%i = simt.thread_id x : index"]
        self.lines.append("memref.store %t, %out[%i] : memref<32xi32, 1>")
        self.block(["%t", "%t", *(f"%c{c}" for c in CONSTANTS)], 3)
        body = "\n".join(self.lines)
        self.text = f"simt.kernel @k(%out: memref<32xi32, 1>) {{\n{body}\nsimt.return\n}}{HOST}"

    def define(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def block(self, values, depth):
        values = list(values)
        for _ in range(self.rng.randint(1, 6)):
            kinds = [self.arithmetic, self.arithmetic, self.record, self.mask]
            make = self.rng.choice(kinds + [self.branch, self.loop] * bool(depth))
            values.append(make(values, depth))
        return self.record(values, depth)

    def arithmetic(self, values, depth):
        a, b = self.rng.choices(values, k=2)
        if self.rng.random() < 0.3:
            op, b = self.rng.choice(BY_CONSTANT), f"%c{self.rng.choice([1, 2, 3, 7])}"
            return self.define(f"arith.{op} {a}, {b} : i32")
        return self.define(f"arith.{self.rng.choice(OPS)} {a}, {b} : i32")

    def mask(self, values, depth):
        return self.define("simt.activemask")

    def record(self, values, depth):
        old = self.define("memref.load %out[%i] : memref<32xi32, 1>")
        scaled = self.define(f"arith.muli {old}, %c7 : i32")
        new = self.define(f"arith.addi {scaled}, {values[-1]} : i32")
        self.lines.append(f"memref.store {new}, %out[%i] : memref<32xi32, 1>")
        return self.rng.choice([old, values[-1]])

    def branch(self, values, depth):
        a, b = self.rng.choices(values, k=2)
        predicate = self.rng.choice(["eq", "ne", "slt", "uge"])
        result = self.define(
            f"scf.if {self.define(f'arith.cmpi {predicate}, {a}, {b} : i32')} -> i32 {{"
        )
        for end in ("} else {", "}"):
            empty = self.rng.random() < 0.3
            value = self.rng.choice(values) if empty else self.block(values, depth - 1)
            self.lines.append(f"scf.yield {value} : i32 {end}")
        return result

    def loop(self, values, depth):
        trips = self.define(f"arith.andi {self.rng.choice(values)}, %c3 : i32")
        n, first = len(self.lines), self.rng.choice(values)
        result = self.define(
            f"scf.for %n{n} = %c0 to {trips} step %c1 iter_args(%x{n} = {first}) -> i32 : i32 {{"
        )
        self.lines.append(
            f"scf.yield {self.block([*values, f'%n{n}', f'%x{n}'], depth - 1)} : i32 }}"
        )
        return result


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_results_are_kept(seed):
    text = Kernel(seed).text
    expected = musair.compile(text)()
    for level in ("simt", "ref"):
        module = load_module(text)
        lower(module, level)
        run_passes(module, [pass_type(name)() for name in ("licm", "cse", "canonicalize", "dce")])
        np.testing.assert_array_equal(musair.compile(module)(), expected)
