"""musa-cc: builds MUSA C++ programs, with the flags of the vendor's mcc."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from musair.cpp.dependencies import Dependencies
from musair.cpp.toolchain import Toolchain
from musair.diagnostics import UsageError
from musair.driver.build import Build, Source, run_build, target_named
from musair.hardware.targets import TARGETS, Target
from musair.tools.command import CommandParser, run_command
from musair.tools.start_up import hasten_imports

_HELP = f"""\
usage: musa-cc [FLAG ...] FILE ...

Builds MUSA C++ into an ordinary executable, whose kernels musair runs and checks.
A FILE is a source (.mu, .cu, .cpp, .c), an object or a library. @FILE holds more arguments.

  -o FILE              where to write the result (default: a.out)
  -c                   compile only
  -shared, -fPIC       build a shared library
  -x musa              read the files that follow as MUSA C++, whatever their suffix
  --offload-arch=T     {", ".join(TARGETS)} (default: mp_31); also --cuda-gpu-arch
  -I DIR, -D NAME[=V], -U NAME, -std=STANDARD
  -O0 ... -O3, -g      for host code; device code is never optimised
  -L DIR, -l NAME      libmusart is always linked
  -fgpu-rdc            let device code use functions and variables of other files
  --default-stream S   legacy or per-thread: the null stream; also -fgpu-default-stream=S
  --load-pass-plugin FILE.py, --insert-before ANCHOR PASS, --insert-after ANCHOR PASS
                       as for musa-run; the program loads FILE.py, and runs the passes on the
                       device code of these sources
  --print-musa-path    print the folder whose include/ and lib/ other compilers need
  --no-cache           neither use nor keep imported device code
  -v                   print the commands that are run
  --version, --help, --help-hidden

The program reads musa-run's flags for running, passes and plugins from MUSAIR_OPTIONS.
"""
_HIDDEN_HELP = """
Taken and ignored, since musair brings its own headers and library:
  --musa-path=DIR, --musa-inc-path=DIR, --musa-libdevice-path=DIR, -mtgpu, -lmusart, -lmusa

-flto is ignored too.

Passed on to clang:
  -isystem, -iquote, -include, -W..., -w, -pedantic     for host and device code
  -f..., -m..., -MD, -MMD, -MF, -MT, -MP                likewise
  -ffast-math, -fsanitize=... and their like            for host code
  -pthread, -fopenmp                                    likewise
  -Wl,..., -Xlinker, -rdynamic, -static-libstdc++       for the linker

MUSAIR_CLANG names the compiler. MUSAIR_PYTHON names the Python that a built program starts.
"""
_LANGUAGES = {
    ".mu": "musa",
    ".cu": "musa",
    ".c": "c",
    **dict.fromkeys((".cpp", ".cc", ".cxx", ".C", ".c++"), "c++"),
}
_LANGUAGE_NAMES = {"musa": "musa", "mu": "musa", "cuda": "musa", "c": "c", "c++": "c++", "none": ""}
_ARCH = ("--offload-arch", "--cuda-gpu-arch")
_SDK_PATHS = ("--musa-path", "--musa-inc-path", "--musa-libdevice-path")
# The value of these may be the next word.
_SHORT_WITH_VALUE = ("-o", "-x", "-I", "-D", "-U", "-L", "-l", "-MF", "-MT", "-MQ", "-isystem")
_DEFAULT_STREAM = ("--default-stream", "-default-stream", "-fgpu-default-stream")
_WITH_VALUE = (
    *_SHORT_WITH_VALUE,
    "-iquote",
    "-include",
    "-Xlinker",
    "--std",
    "--load-pass-plugin",
    *_ARCH,
    *_SDK_PATHS,
    *_DEFAULT_STREAM,
)
_INSERTIONS = ("--insert-before", "--insert-after")
_DEPENDENCY_FLAGS = ("-MD", "-MMD", "-MP", "-MF", "-MT", "-MQ")
_CHANGES_LAYOUT = r"-fshort-enums|-fpack-struct(=.*)?|-m(16|32|x32)"
# These choose how machine code is made. Any other -f flag may change what a program means.
_CODE_GENERATION = (
    r"-f(no-)?(fast-math|(finite|unsafe|associative|reciprocal)-math.*|math-errno|fp-.*|"
    r"(trapping|rounding)-math|signed-zeros|honor-.*|approx-func|denormal-.*|stack-.*|"
    r"cf-protection.*|profile-.*|.*coverage.*|instrument-.*|xray-.*|sanitize-.*|visibility.*|"
    r"(function|data)-sections|omit-frame-pointer|.*unwind-tables|unroll-.*|.*vectorize|inline.*|"
    r"strict-aliasing|plt|common|semantic-interposition|trapv|trivial-auto-var-init.*|"
    r"debug-.*|file-prefix-map=.*|standalone-debug|limit-debug-info|time-trace.*|builtin.*)"
)
# Who gets each flag that musa-cc does not act on itself. The first match counts.
_ROUTES = {
    r"--musa-.*|-mtgpu|-l(musart(_static)?|musa)|-f(no-)?(PI[CE]|pi[ce])|-fno-gpu-rdc": (),
    # The linker may have no plugin for clang's bitcode, and results do not depend on it.
    r"-f(no-)?lto.*": (),
    r"-[Ll].*|-Wl,.*|-Xlinker.*|-shared|-rdynamic|-static-lib.*|-(no-)?pie|-fuse-ld=.*": ("link",),
    r"-pthread|-fopenmp.*|-f(no-)?sanitize=.*": ("host", "link"),
    rf"-[Og].*|-pipe|-m(?!arch=).*=.*|-f(color-)?diagnostics.*|{_CODE_GENERATION}": ("host",),
    r"-[IDUWfm].*|-i(system|quote|nclude).*|--?std.*|-w|-pedantic": ("source",),
}


def _with_response_files(words: Sequence[str], reading: Sequence[str] = ()) -> Iterator[str]:
    """Puts the words of a file in the place of `@FILE`."""
    for word in words:
        if not (word.startswith("@") and Path(word[1:]).is_file()):
            yield word
            continue
        if word in reading:
            raise UsageError(f"{word} includes itself")
        try:
            inside = shlex.split(os.fsdecode(Path(word[1:]).read_bytes()).removeprefix("\ufeff"))
        except ValueError as error:
            raise UsageError(f"in {word}: {error}") from None
        yield from _with_response_files(inside, [*reading, word])


def _flags(words: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Each flag, with its value if it takes one."""
    rest = iter(words)
    for word in rest:
        name, _, joined = word.partition("=")
        if word in _WITH_VALUE:
            if (value := next(rest, None)) is None:
                raise UsageError(f"'{word}' needs a value; see musa-cc --help")
            yield word, value
        elif word in _INSERTIONS:
            if len(pair := list(islice(rest, 2))) < 2:
                raise UsageError(f"'{word}' needs an anchor and a pass; see musa-cc --help")
            yield word, shlex.join(pair)
        elif name in _DEFAULT_STREAM or (name in _WITH_VALUE and name.startswith("--")):
            yield name, joined
        elif passed := re.fullmatch(r"-Wp,(-MM?D),(.+)", word):
            yield from ((passed[1], None), ("-MF", passed[2]))
        elif short := next(filter(word.startswith, _SHORT_WITH_VALUE), None):
            yield short, word.removeprefix(short)
        else:
            yield word, None


def _route(build: Build, flag: str, value: str | None) -> None:
    if re.fullmatch(_CHANGES_LAYOUT, flag):
        raise UsageError(
            f"'{flag}' would lay out the types of the runtime API otherwise than libmusart does; "
            "leave it out, or mark your own types, as with 'enum E : char' or '#pragma pack'"
        )
    words = [flag] if value is None else [flag, value]
    receivers = next(
        (to for form, to in _ROUTES.items() if re.fullmatch(form, "".join(words))), None
    )
    if receivers is None:
        from difflib import get_close_matches

        known = re.findall(r"(?<![\w.])--?[a-zA-Z][\w-]+", _HELP + _HIDDEN_HELP)
        close = get_close_matches(flag.partition("=")[0], known, 1)
        hint = f"did you mean '{close[0]}'?" if close else "see musa-cc --help"
        raise UsageError(f"unknown flag '{flag}'; {hint}")
    if "link" in receivers:
        build.inputs += words
    if "source" in receivers:
        build.flags.source.append(words)
    if "host" in receivers:
        build.flags.host.append(words)


def _ask_for_dependencies(wanted: Dependencies, flag: str, value: str) -> None:
    if flag == "-MF":
        wanted.file = Path(value)
    elif flag == "-MP":
        wanted.has_phony_targets = True
    elif flag in ("-MT", "-MQ"):
        wanted.targets += [flag, value]
    else:
        wanted.kind = flag


def _parse(words: Sequence[str]) -> Build:
    build, language, targets, files = Build(), "", list[Target](), 0
    for flag, value in _flags(words):
        if not flag.startswith("-"):
            found = language or _LANGUAGES.get(Path(flag).suffix)
            is_source = found and not re.search(r"\.(o|a|so(\.\d+)*)$", flag)
            build.inputs.append(Source(Path(flag), str(found)) if is_source else flag)
            files += 1
        elif flag == "-x":
            if value not in _LANGUAGE_NAMES:
                raise UsageError(f"unknown language '{value}' after -x; use musa, c++, c or none")
            language = _LANGUAGE_NAMES[value]
        elif flag in _ARCH:
            targets += map(target_named, str(value).split(","))
        elif flag == "-o":
            build.output = Path(str(value))
        elif flag == "-c":
            build.links = False
        elif flag == "--no-cache":
            build.uses_cache = False
        elif flag == "--load-pass-plugin":
            # The program may run in another folder.
            build.pass_words.append(f"{flag}={Path(str(value)).absolute()}")
        elif flag in _INSERTIONS:
            build.pass_words += [flag, *shlex.split(str(value))]
        elif flag == "-v":
            build.flags.verbose = True
        elif flag in ("-fgpu-rdc", "-rdc=true"):
            build.links_device_code = True
        elif flag in _DEFAULT_STREAM:
            if value not in ("legacy", "per-thread"):
                raise UsageError(f"unknown stream '{value}' after {flag}; use legacy or per-thread")
            action = "-D" if value == "per-thread" else "-U"
            build.flags.source.append([action, "MUSA_API_PER_THREAD_DEFAULT_STREAM"])
        elif flag in _DEPENDENCY_FLAGS:
            _ask_for_dependencies(build.dependencies, flag, str(value))
        else:
            _route(build, flag, value)
    if not files:
        raise UsageError("no input files; see musa-cc --help")
    if not build.links and (not build.sources or (build.output and len(build.sources) > 1)):
        raise UsageError("-c needs sources, and only one if -o is given")
    # A program runs on one device, which is the newest.
    build.targets = sorted(set(targets), key=lambda target: -target.arch) or build.targets
    return build


def _check_passes(build: Build) -> None:
    """Refuses now what the program would refuse at its first launch."""
    from musair.driver.outputs import require_apart
    from musair.tools.pass_flags import pass_manager
    from musair.tools.plugin_flags import add_plugin_flags

    parser = CommandParser("musa-cc")
    add_plugin_flags(parser)
    flags = parser.parse(build.pass_words)
    require_apart([build.output, build.dependencies.file], flags.load_pass_plugin)
    pass_manager(flags).require_anchors(["ref"])


def _run(words: Sequence[str]) -> None:
    if {"--help", "-help", "-h", "--help-hidden"} & set(words):
        print(_HELP + _HIDDEN_HELP if "--help-hidden" in words else _HELP, end="")
    elif "--version" in words or list(words) == ["-v"]:
        from importlib.metadata import version

        print(f"musa-cc (musair) {version('musair')}\n{Toolchain.find().version}")
    elif "--print-musa-path" in words:
        print(Toolchain.find().library_folder().parent)
    else:
        build = _parse(list(_with_response_files(words)))
        if build.pass_words:
            _check_passes(build)
        run_build(build)


def main(words: Sequence[str] | None = None) -> int:
    """Runs musa-cc on `words`, or on the command line, and returns its exit status."""
    if words is None:
        hasten_imports()
    return run_command(lambda: _run(sys.argv[1:] if words is None else words))
