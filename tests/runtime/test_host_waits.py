"""Each wait of host code in IR is needed, and kernels may wait for each other."""

import re

import numpy as np
import pytest

import musair

pytestmark = pytest.mark.both_engines

HOST, DEVICE = "memref<4xi32>", "memref<4xi32, 1>"
PIPELINE = f"""
simt.kernel @scale(%cells: {DEVICE}, %factors: {DEVICE}) {{
  %t = simt.thread_id x : index
  %cell = memref.load %cells[%t] : {DEVICE}
  %factor = memref.load %factors[%t] : {DEVICE}
  %product = arith.muli %cell, %factor : i32
  memref.store %product, %cells[%t] : {DEVICE}
  simt.return
}}
func.func @main(%x: {HOST}, %y: {HOST}) -> {HOST} {{
  %staging = musa.malloc_host() : {HOST}
  %result = musa.malloc_host() : {HOST}
  %cells = musa.malloc() : {DEVICE}
  %factors = musa.malloc() : {DEVICE}
  musa.memcpy host_to_device %factors, %y : {DEVICE}, {HOST}
  musa.device_synchronize
  %up = musa.stream_create non_blocking
  %down = musa.stream_create non_blocking
  %uploaded = musa.event_create
  %scaled = musa.event_create
  memref.copy %x, %staging : {HOST} to {HOST}
  musa.memcpy host_to_device %cells, %staging stream %up : {DEVICE}, {HOST}
  musa.event_record %uploaded stream %up
  musa.launch @scale grid [1] block [4] stream %up args(%cells, %factors : {DEVICE}, {DEVICE})
  musa.event_record %scaled stream %up
  musa.event_synchronize %uploaded
  memref.copy %y, %staging : {HOST} to {HOST}
  musa.event_wait %scaled stream %down
  musa.memcpy device_to_host %result, %cells stream %down : {HOST}, {DEVICE}
  musa.stream_synchronize %down
  memref.copy %result, %x : {HOST} to {HOST}
  return %x : {HOST}
}}"""
WAITS = re.findall(r"musa\.(?:\w+_synchronize|event_record|event_wait).*", PIPELINE)
X, Y = np.int32([1, 2, 3, 4]), np.int32([5, 6, 7, 8])


def test_the_pipeline_is_right():
    assert len(WAITS) == 6
    np.testing.assert_array_equal(musair.compile(PIPELINE)(X, Y), X * Y)


@pytest.mark.parametrize("wait", WAITS)
def test_taking_out_a_wait_of_the_host_is_reported(wait):
    with pytest.raises(musair.Fault, match=r"\[race\]"):
        musair.compile(PIPELINE.replace(wait, ""))(X, Y)


HANDSHAKE = f"""
simt.kernel @await(%cells: {DEVICE}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %flag = musa.pointer_of %cells[%c0] : {DEVICE} -> !musa.ptr<global>
  scf.while : () -> () {{
    %seen = simt.load volatile %flag : !musa.ptr<global> -> i32
    %unset = arith.cmpi eq, %seen, %zero : i32
    scf.condition(%unset)
  }} do {{
    scf.yield
  }}
  %data = memref.load %cells[%c1] : {DEVICE}
  %twice = arith.addi %data, %data : i32
  memref.store %twice, %cells[%c1] : {DEVICE}
  simt.return
}}
simt.kernel @release(%cells: {DEVICE}) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  %flag = musa.pointer_of %cells[%c0] : {DEVICE} -> !musa.ptr<global>
  memref.store %seven, %cells[%c1] : {DEVICE}
  simt.fence device
  simt.store volatile %seven, %flag : i32, !musa.ptr<global>
  simt.return
}}
func.func @main(%x: {HOST}) -> {HOST} {{
  %zero = arith.constant 0 : i8
  %cells = musa.malloc() : {DEVICE}
  musa.memset %cells, %zero : {DEVICE}
  %a = musa.stream_create
  %b = musa.stream_create
  musa.launch @await grid [1] block [1] stream %a args(%cells : {DEVICE})
  musa.launch @release grid [1] block [1] stream %b args(%cells : {DEVICE})
  musa.memcpy device_to_host %x, %cells : {HOST}, {DEVICE}
  return %x : {HOST}
}}"""


def test_a_later_launch_releases_one_that_waits():
    assert musair.compile(HANDSHAKE)(X).tolist() == [7, 14, 0, 0]


@pytest.mark.parametrize(
    ("old", "new", "report"),
    [
        ("simt.fence device", "", r"\[race\]"),
        ("simt.fence device", "simt.fence block", r"\[race\]"),
        ("stream %b args", "stream %a args", r"(?s)\[deadlock\].*the host waits here"),
    ],
)
def test_a_broken_handshake(old, new, report):
    with pytest.raises(musair.Fault, match=report):
        musair.compile(HANDSHAKE.replace(old, new))(X)
