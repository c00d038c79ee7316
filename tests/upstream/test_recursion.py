"""Deep IR works from every documented entry, and the recursion limit is left as it was."""

import subprocess
import sys
import threading

import pytest

from musair.support.recursion import deep_recursion

DEPTH = 240
TERMS = 450
PROGRAM = f"""
simt.kernel @k(%out: memref<1xindex, 1>) {{
  %t = simt.thread_id x : index
  %c = arith.cmpi eq, %t, %t : index
  %n = affine.apply affine_map<(d) -> ({"d mod 3 + " * TERMS}7)>(%t)
  {"scf.if %c {" * DEPTH} memref.store %n, %out[%t] : memref<1xindex, 1> {"}" * DEPTH}
  simt.return
}}
func.func @main(%c: i1, %out: memref<1xi32>) {{
  %zero = arith.constant 0 : index
  %seven = arith.constant 7 : i32
  {"scf.if %c {" * DEPTH} memref.store %seven, %out[%zero] : memref<1xi32> {"}" * DEPTH}
  return
}}
"""
# In a process of its own, since pytest and Hypothesis deepen the stack and move the limit.
SCRIPT = f"""
import sys
import numpy as np
import musair
from musair.analysis.effects import effects, is_convergent, may_write
from musair.analysis.uniformity import Uniformity, Varies
from musair.testing import transform

limit = sys.getrecursionlimit()
module = transform(sys.stdin.read())
assert str(module).count("scf.if") == {2 * DEPTH}
kernel = module.ops.first
outermost = kernel.regions[0].block.last_op.prev_op
assert may_write(outermost) and effects(outermost) and not is_convergent(outermost)
assert Uniformity(kernel).of(outermost.cond) is Varies.BY_THREAD
out = np.zeros(1, np.int32)
musair.compile(module)(True, out)
print(out[0], sys.getrecursionlimit() - limit)
"""


def python(*words):
    done = subprocess.run([sys.executable, *words], input=PROGRAM, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


def test_deep_ir_in_python():
    assert python("-c", SCRIPT) == "7 0\n"


def test_deep_ir_in_the_commands():
    assert python("-m", "musair.tools.opt", "-", "--cse").count("scf.if") == 2 * DEPTH


@pytest.fixture
def limit():
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(1234)
    yield 1234
    sys.setrecursionlimit(before)


def test_the_last_thread_to_leave_restores_the_limit(limit):
    entered, may_leave = threading.Event(), threading.Event()

    @deep_recursion()
    def work():
        entered.set()
        may_leave.wait()

    thread = threading.Thread(target=work, daemon=True)
    with deep_recursion():
        thread.start()
        entered.wait()
    raised = sys.getrecursionlimit()
    may_leave.set()
    thread.join()
    assert (raised, sys.getrecursionlimit()) == (10_000, limit)


def test_an_error_restores_the_limit(limit):
    with pytest.raises(KeyError), deep_recursion():
        raise KeyError
    assert sys.getrecursionlimit() == limit


def test_a_limit_that_the_program_sets_stays(limit):
    with deep_recursion():
        sys.setrecursionlimit(50_000)
    with deep_recursion():
        assert sys.getrecursionlimit() == 50_000
    assert sys.getrecursionlimit() == 50_000
