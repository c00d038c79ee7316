"""What scopes and volatile mean beyond one launch."""

import pytest

import musair
from musair.dialects.musa import Scope
from musair.interpreter.checker import LaunchChecker

from support.kernels import run, with_constants, zeros

pytestmark = pytest.mark.both_engines

GLOBAL = "!musa.ptr<global>"
COUNT = f"""%old = simt.load volatile %p : {GLOBAL} -> i32
  %new = arith.addi %old, %i1 : i32
  simt.store volatile %new, %p : i32, {GLOBAL}"""


def in_two_streams(body):
    musair.compile(f"""
simt.kernel @kernel(%p: {GLOBAL}) {{
{with_constants(body)}
  simt.return
}}
func.func @main() {{
  %size = arith.constant 4 : index
  %zero = arith.constant 0 : i8
  %p = musa.malloc(%size) : {GLOBAL}
  musa.memset %p, %zero bytes %size : {GLOBAL}
  %first = musa.stream_create
  %second = musa.stream_create
  musa.launch @kernel grid [1] block [1] stream %first args(%p : {GLOBAL})
  musa.launch @kernel grid [1] block [1] stream %second args(%p : {GLOBAL})
  musa.device_synchronize
  return
}}""")()


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (
            f"%old = simt.atomic add %p, %i1 : {GLOBAL}, i32",
            f"%old = simt.atomic add %p, %i1 scope block : {GLOBAL}, i32",
        ),
        (f"simt.store volatile %i1, %p : i32, {GLOBAL}", COUNT),
    ],
    ids=["scope", "volatile"],
)
def test_between_two_launches(right, wrong):
    in_two_streams(right)
    with pytest.raises(musair.Fault, match=r"\[race\]"):
        in_two_streams(wrong)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("simt.fence system order acquire", None),
        (f"%x = simt.atomic_cas %out_ptr, %i1, %i2 order release : {GLOBAL}, i32", None),
        (f"%x = simt.atomic_cas %out_ptr, %i0, %i2 order release : {GLOBAL}, i32", Scope.DEVICE),
        (f"simt.store %i1, %out_ptr scope system order release : i32, {GLOBAL}", Scope.SYSTEM),
        ("simt.fence device\nsimt.fence block", Scope.DEVICE),
    ],
)
def test_the_widest_release_of_a_launch(body, wanted, monkeypatch):
    launches, start = [], LaunchChecker.__init__

    def keep(checker, launch, facts):
        launches.append(launch)
        start(checker, launch, facts)

    monkeypatch.setattr(LaunchChecker, "__init__", keep)
    run(body, {"out": zeros(1)}, block=1)
    assert [launch.released_to for launch in launches] == [wanted]
