"""The runtime API: its table, and programs that call it rightly and wrongly."""

import inspect
import re
import shutil
import subprocess

import pytest

from musair.cpp.api_header import HEADER, header_text
from musair.cpp.api_table import read_table
from musair.cpp.toolchain import INCLUDE, Toolchain
from musair.musart.c_types import enumerators, flag_bits, layout_of
from musair.musart.dispatch import HANDLERS, handler_of
from musair.musart.errors import ERROR_CODES

from support.cpp import build, marked_lines, run
from support.paths import DATA

# The faults that are no races.
KINDS = {
    "after_free_node": "use-after-free",
    "left_by_last_launch": "uninitialized",
    "captured_copy": "out-of-bounds",
    "kernel_frees_hosts": "invalid-free",
    "host_frees_kernels": "invalid-free",
    "kernel_after_reset": "use-after-free",
    "copy_after_reset": "use-after-free",
    "no_peer_access": "invalid-access",
    "no_pool_access": "invalid-access",
    "host_after_reset": "use-after-free",
}
NOTES = {
    "graphs": [
        "in branch 2 of graph 'executable'",
        "graph 'executable' was launched here",
        "no edge",
    ],
    "devices": [
        "'cells' was freed by this reset of its device",
        "per-thread stream of host thread",
    ],
}


def test_the_header_is_generated_from_the_table():
    assert HEADER.read_text() == header_text(), "run make api"


def test_every_declared_call_has_a_handler():
    encoders = (INCLUDE / "musair/encoders.def").read_text()
    declared = set(re.findall(r"^MUSAIR_CALL\((\w+)", encoders, re.MULTILINE))
    declared |= {f.name for f in read_table().functions.values() if "composed" not in f.traits}
    assert all(map(handler_of, declared))
    assert declared == {name for name in HANDLERS if name.startswith("mu")}


def test_each_row_has_a_handler_that_it_can_call():
    for function in read_table().functions.values():
        given = {each.name for each in function.parameters() if not each.is_result}
        assert all(flag_bits(p.flags) for p in function.parameters() if p.flags not in (None, "0"))
        if "composed" not in function.traits:
            _, *taken = inspect.signature(handler_of(function.name)).parameters.values()
            needed = {p.name for p in taken if p.default is p.empty and p.kind != p.VAR_KEYWORD}
            assert needed <= given, function.name


def test_handlers_spell_errors_and_enumerators_as_the_headers_do():
    declared = set(re.findall(r"\w+", (INCLUDE / "driver_types.h").read_text()))
    declared |= {each.name for each in read_table().functions.values()}
    text = "".join(path.read_text() for path in (INCLUDE.parents[1] / "musart").glob("*.py"))
    assert set(re.findall(r'"(musa[A-Z]\w+)"', text)) <= declared
    codes = re.findall(r'(?:Refusal\(|(?:require|_invalidate)\(.*, )"([A-Z]\w+)"\)', text)
    assert {*codes, *read_table().refusals.values()} <= set(ERROR_CODES)


@pytest.mark.cpp
def test_layouts_and_enumerators_are_those_of_the_compiler():
    header, claims = (INCLUDE / "driver_types.h").read_text(), []
    for name in set(re.findall(r"typedef struct (musa\w+) {", header)) - {"musaDeviceProp"}:
        if name != "musaUUID_t":
            claims.append(f"sizeof({name}) == {layout_of(name).size}")
            claims += (f"offsetof({name}, {m.name}) == {m.offset}" for m in layout_of(name).members)
    for macro, name in re.findall(r"^(MUSAIR_ENUM|MUSAIR_FLAGS)\((\w+)", header, re.M):
        claims += (f"{each} == {value}" for each, value in enumerators(name, macro).items())
    text = "#include <driver_types.h>\n" + "".join(f'static_assert({c}, "");\n' for c in claims)
    command = [*Toolchain.find().compiler, f"-I{INCLUDE}", "-fsyntax-only", "-xc++", "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0 and len(claims) > 100, done.stderr


@pytest.fixture(scope="module", params=NOTES)
def program(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("api") / request.param
    build(DATA / f"cpp/{request.param}.mu", "-o", program)
    return program


@pytest.mark.cpp
@pytest.mark.parametrize("engine", ["interpreter", "native"])
def test_right_programs_are_silent(program, engine):
    done = run(program, options=f"--engine {engine}")
    assert (done.stdout, done.stderr, done.returncode) == ("", "", 0)


@pytest.mark.cpp
@pytest.mark.skipif(not shutil.which("addr2line"), reason="needs addr2line")
def test_each_fault_is_reported_at_its_line(program):
    source = DATA / f"cpp/{program.name}.mu"
    ways = re.findall(r'^    {"(\w+)"', source.read_text().partition("RIGHT =")[0], re.M)
    done = run(program, *ways, options="--keep-going")
    found = re.findall(r"\.mu:(\d+):\d+: (?:error|warning): .*\[(.*)\]$", done.stderr, re.M)
    assert found == [(str(*marked_lines(source, way)), KINDS.get(way, "race")) for way in ways]
    assert done.returncode == 3 and all(note in done.stderr for note in NOTES[program.name])


@pytest.mark.cpp
@pytest.mark.parametrize("compiler", ["musa-cc", "g++"])
def test_functions_are_values_and_calls_have_lines(compiler, tmp_path):
    source, program = DATA / "cpp/api_pointers.cpp", tmp_path / "program"
    if compiler == "musa-cc":
        build(source, "--default-stream", "per-thread", "-o", program)
    elif shutil.which(compiler):
        folder = Toolchain.find().library_folder()
        flags = [f"-I{INCLUDE}", "-DMUSA_API_PER_THREAD_DEFAULT_STREAM", "-Wall", "-Werror"]
        linking = [f"-L{folder}", f"-Wl,-rpath,{folder}", "-lmusart"]
        subprocess.run([compiler, *flags, source, *linking, "-o", program], check=True)
    else:
        pytest.skip("needs g++")
    done = run(program)
    (earlier,), (later,) = (marked_lines(source, mark) for mark in ("earlier", "later"))
    assert re.search(rf":{later}:\d+: error: .*per-thread stream.*race", done.stderr)
    assert re.search(rf":{earlier}:\d+: note: .* in stream 1", done.stderr) and done.returncode == 3
