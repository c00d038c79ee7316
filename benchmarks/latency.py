"""The time to a verdict: whole commands, beside the compilers of peers. Prints a Markdown table.

python benchmarks/latency.py [--before BIN] [--model FILE] [--repeat N] [WORD ...]

Only the rows whose name has one of the words are run. BIN holds the commands of another version of
musair, which takes turns with this one. Each side has a cache of its own, which at first holds only
libmusart and the precompiled headers. The peers only compile, and are left out unless on PATH.
"""

import argparse
import os
import shutil
import tempfile
from functools import cache, partial
from operator import methodcaller
from pathlib import Path

from transformer import Sizes, transformer
from usage import OWN, usage

KERNELS = Path(__file__).resolve().parent / "kernels"
BOTH = ("interpreter", "native")
# Each program's engines, and whether its build is timed with its run.
PROGRAMS = {
    "empty": (BOTH[:1], True),
    "unrolled": (BOTH, True),
    "many_launches": (BOTH, False),
    "one_thread": (BOTH, False),
}
IREE_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
]


class Side:
    """One version of musair, at work in an empty folder."""

    def __init__(self, commands, folder):
        self._commands, self._folder = commands, folder
        self._build("empty")

    def _run(self, *command, engine=BOTH[0]):
        settings = {"XDG_CACHE_HOME": str(self._folder), "MUSAIR_OPTIONS": f"--engine {engine}"}
        return usage(command, cwd=self._folder, env=os.environ | settings)

    def _build(self, name):
        return self._run(self._commands / "musa-cc", KERNELS / f"{name}.mu", "-o", "program")

    def _forget(self):
        for entry in self._folder.rglob("*.entry"):
            entry.unlink()

    def model(self, file):
        """Gives a first run and a second."""
        self._forget()
        command = self._commands / "musa-run", file, "--seed", 1, "--engine", "native"
        return self._run(*command), self._run(*command)

    def program(self, name, engine, times_build):
        def once():
            built, ran = self._build(name), self._run("./program", engine=engine)
            return built.then(ran) if times_build else ran

        self._forget()
        return once(), once()


def iree_compile(model):
    if not shutil.which("iree-compile"):
        return None
    return "iree-compile", usage(["iree-compile", model, *IREE_FLAGS, "-o", os.devnull])


@cache
def nvcc(name, folder):
    if not shutil.which("nvcc"):
        return None
    (folder / "program.cu").write_text((KERNELS / f"{name}.mu").read_text().replace("musa", "cuda"))
    return "nvcc", usage(["nvcc", "program.cu"], cwd=folder)


def rows(model, folder):
    """Each one's name, what measures a side, and what measures its peer."""
    yield f"{model.stem}, native: run", methodcaller("model", model), partial(iree_compile, model)
    for name, (engines, times_build) in PROGRAMS.items():
        for engine in engines:
            yield (
                f"{name.replace('_', ' ')}, {engine}: {'build and run' if times_build else 'run'}",
                methodcaller("program", name, engine, times_build),
                partial(nvcc, name, folder) if times_build else lambda: None,
            )


def cell(cost):
    return f"{cost.seconds:.2f} s, {cost.megabytes:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--before", type=Path, metavar="BIN")
    parser.add_argument("--model", type=Path, metavar="FILE", help="in place of transformer.py's")
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="the best run counts")
    arguments = parser.parse_args()
    versions = [OWN, *([arguments.before.resolve()] if arguments.before else [])]
    heads = ["Command", "First time", "Second time", "Peer, compiling only"]
    heads += ["Before, first", "Before, second", "Speed-up"] * bool(arguments.before)
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (generated := folder / "transformer.mlir").write_text(transformer(Sizes()))
        # An older version's cache cannot be emptied in part, so each round has new ones.
        rounds = [
            [Side(commands, Path(tempfile.mkdtemp(dir=folder))) for commands in versions]
            for _ in range(arguments.repeat)
        ]
        for name, measure, measure_peer in rows((arguments.model or generated).resolve(), folder):
            if not any(word in name for word in arguments.words):
                continue
            runs = [[cost for side in sides for cost in measure(side)] for sides in rounds]
            first, second, *before = map(min, zip(*runs, strict=True))
            peer = measure_peer()
            cells = [name, cell(first), cell(second), f"{peer[0]}: {cell(peer[1])}" if peer else ""]
            if before:
                ratios = before[0].seconds / first.seconds, before[1].seconds / second.seconds
                cells += [*map(cell, before), "{:.1f} and {:.1f}".format(*ratios)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
