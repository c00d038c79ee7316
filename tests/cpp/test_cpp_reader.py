"""The reader of LLVM's text: what it does not know it refuses, and files keep their own names."""

import pytest

from musair.cpp.importer import Importer
from musair.cpp.importer.llvm.module import Module
from musair.diagnostics import InputError

LINES = """
!1 = !DIFile(filename: "k.mu", directory: ".")
!2 = distinct !DISubprogram(name: "k", file: !1, line: 3)
!3 = !DILocation(line: 7, column: 5, scope: !2)
"""


def imported(instruction, parameter="ptr %p"):
    text = f"""define ptx_kernel void @k({parameter}) !dbg !2 {{
entry:
  {instruction}, !dbg !3
  ret void
}}{LINES}"""
    return Importer([text], "mp_31").run(["k"])


@pytest.mark.parametrize(
    ("instruction", "message"),
    [
        ("%x = load x86_fp80, ptr %p", "'x86_fp80'"),
        ("%x = load fp128, ptr %p", "'fp128'"),
        ("%x = load <vscale x 4 x i32>, ptr %p", "'vscale'"),
        ("%x = load <8 x i1>, ptr %p", "1-bit numbers in memory"),
        ("%x = load <2 x ptr>, ptr %p", "a vector of pointers"),
        ("%x = load atomic i128, ptr %p acquire, align 16", "more than 8 bytes"),
        ("%x = load i32, ptr %p, align 4, twice", "'twice'"),
        ("%x = add saturating i32 1, 2", "'saturating'"),
        ("%x = icmp near i32 1, 2", "'near'"),
        ("store float 0x1.8p1, ptr %p", "'0x1.8p1'"),
        ("store ptr blockaddress(@k, %entry), ptr %p", "'blockaddress'"),
        ("store ptr @elsewhere, ptr %p", "'elsewhere' is not defined"),
        ("call void @f(ptr inalloca(i32) %p)", "'inalloca'"),
        ('call void @k(ptr %p) [ "deopt"() ]', r"'\['"),
        ("%x = call float @llvm.experimental.constrained.sqrt.f32(float 2.0)", "constrained.sqrt"),
        ("call void @llvm.memset.pattern.p0.i64(ptr %p, i8 1, i64 4, i1 false)", "memset.pattern"),
    ],
)
def test_what_is_not_known_is_refused_at_its_line(instruction, message):
    with pytest.raises(InputError, match=rf"k.mu:7:5: error: .*{message}"):
        imported(instruction)


def test_a_quoted_attribute_is_read_and_an_unknown_one_refused():
    (kernel,) = imported("fence seq_cst", 'ptr byval({ i32 }) align 4 "a.b" "c"="d" %p').ops
    assert [str(type) for type in kernel.body.blocks[0].arg_types] == ["!musa.struct<i32>"]
    with pytest.raises(InputError, match=r"k.mu:3:1: error: LLVM's 'byref'"):
        imported("fence seq_cst", "ptr byref(i32) %p")


def test_unreachable_fails_also_after_a_call():
    text = f"""define void @f() !dbg !2 {{
entry:
  ret void
}}
define ptx_kernel void @k() !dbg !2 {{
entry:
  call void @f()
  unreachable
}}{LINES}"""
    names = [op.name for op in Importer([text], "mp_31").run(["k"]).walk()]
    assert names[names.index("func.call") + 1] == "musa.assume"


def test_all_kernels_share_the_guard_of_a_static_local():
    text = '@guard = internal global i8 0\n@.str = private constant [1 x i8] c"a"\n'
    assert Importer([text], "mp_31").variables() == ["guard"]


def contents(module, unit, name):
    return bytes(module.variables[module.renamed[unit].get(name, name)].data.bytes)


def test_linked_files_keep_their_own_literals_and_static_variables():
    first = """@.str = private constant [1 x i8] c"a"
@.str.1 = private constant [1 x i8] c"b"
@_ZL1x = addrspace(1) externally_initialized global i8 1
@choice = weak addrspace(1) global i8 1
"""
    second = """@.str = private constant [1 x i8] c"c"
@_ZL1x = addrspace(1) externally_initialized global i8 2
@choice = addrspace(1) global i8 2
"""
    module = Module([first, second])
    assert [contents(module, 0, name) for name in (".str", ".str.1", "_ZL1x")] == [
        b"a",
        b"b",
        b"\1",
    ]
    assert [contents(module, 1, name) for name in (".str", "_ZL1x")] == [b"c", b"\2"]
    assert contents(module, 0, "choice") == b"\2"


def test_two_definitions_in_linked_files_are_refused():
    text = f"define void @k() !dbg !2 {{\nentry:\n  ret void\n}}{LINES}"
    with pytest.raises(InputError, match=r"k.mu:3:1: error: 'k' is defined in .* two files"):
        Module([text, text])
