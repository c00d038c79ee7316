"""Sources in any encoding are read, and quoted, as their author wrote them."""

import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from musair.diagnostics import Position, source_line
from musair.driver.arrays import load_array, npy_bytes
from musair.support.text import decode

WIDE = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
TEXT = "func.func private @f()\n// 矩阵乘法\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", *WIDE])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_file_is_read_and_quoted(tmp_path, encoding, end):
    (path := tmp_path / "k.mu").write_bytes(TEXT.replace("\n", end).encode(encoding))
    assert decode(path.read_bytes()) == TEXT
    assert source_line(Position(str(path), 2, 1)) == "// 矩阵乘法"
    assert decode("".encode(encoding)) == ""


@pytest.mark.parametrize("padding", ["", " "])
def test_a_stray_byte_spoils_nothing_else(padding):
    text = f"func.func private @f()\n // 享法数存程步线数乘块函屏\n// {padding}"
    assert decode(text.encode() + b"\xff") == text + "\ufffd"


def test_wide_text_that_is_cut_short_keeps_its_start():
    assert decode(TEXT.encode("utf-16")[:-1], "surrogateescape") == TEXT[:-1] + "\ufffd"


def test_an_array_is_read_from_a_pipe():
    array, (read, write) = np.arange(12.0).reshape(3, 4).T, os.pipe()
    with os.fdopen(read, "rb"), os.fdopen(write, "wb", buffering=0) as pipe:
        pipe.write(npy_bytes(array))
        assert_array_equal(load_array(Path(f"/dev/fd/{read}")), array, strict=True)
