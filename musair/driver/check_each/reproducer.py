"""A folder with all that repeats a pass's failure."""

import os
import re
import shlex
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from xdsl.passes import ModulePass

from musair.diagnostics import Note
from musair.driver.arrays import npy_bytes
from musair.driver.check_each.plugin_writer import Unloadable, plugin_text
from musair.driver.check_each.trials import Settings
from musair.driver.pipeline_text import pass_flag

# What a terminal would not hand back byte for byte.
_UNPRINTABLE = re.compile("([\x00-\x09\x0b-\x1f\x7f\udc80-\udcff]+)")


def _for_a_terminal(path: Path) -> str:
    def spell(number: int, part: str) -> str:
        octal = "".join(f"\\{byte:03o}" for byte in os.fsencode(part))
        return f"\"$(printf '{octal}')\"" if number % 2 else shlex.quote(part)

    return "".join(spell(*each) for each in enumerate(_UNPRINTABLE.split(str(path))))


def _flags(settings: Settings) -> Iterator[str]:
    if settings.entry is not None:
        yield f"--entry={settings.entry}"
    if settings.seed:
        yield f"--seed={settings.seed}"
    yield from (f"--extent={'x'.join(map(str, each))}" for each in settings.extent)
    numbers = settings.tolerance._asdict()
    yield from (f"--{name}={value}" for name, value in numbers.items() if value is not None)
    yield from settings.options.as_flags()
    if settings.allow_tf32:
        yield "--allow-tf32"
    if settings.allow_unregistered_dialect:
        yield "--allow-unregistered-dialect"
    yield from (f"--load-pass-plugin={path.absolute()}" for path in settings.plugins or ())


def _script(words: list[str]) -> bytes:
    """It runs in the folder of the failed command, where a pass's options may name files."""
    lines = [
        'here=$(cd "$(dirname "$0")" && pwd)',
        f"cd {shlex.quote(str(Path.cwd()))}",
        f'export PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"',
    ]
    if search := os.environ.get("PYTHONPATH"):
        lines.append(f"export PYTHONPATH={shlex.quote(search)}")
    return os.fsencode("\n".join([*lines, " ".join(words), ""]))


def write_reproducer(
    passes: Sequence[ModulePass], settings: Settings, before: str, after: str | None
) -> Note:
    files, obstacle = {"before.mlir": before.encode()}, None
    if after is not None:
        files["after.mlir"] = after.encode()
    words = ["musa-opt", '"$here"/before.mlir', *(shlex.quote(pass_flag(p)) for p in passes)]
    words += ["--check-each", *map(shlex.quote, _flags(settings))]
    for flag, arrays in (("input", settings.input), ("expect", settings.expect)):
        for number, array in enumerate(arrays):
            files[f"{flag}{number}.npy"] = npy_bytes(array)
            words.append(f'--{flag}="$here"/{flag}{number}.npy')
    try:
        if settings.plugins is None and (plugin := plugin_text(passes, settings.dialects)):
            files["plugin.py"] = plugin.encode()
            words.append('--load-pass-plugin="$here"/plugin.py')
    except Unloadable as error:
        obstacle = error
    try:
        if not obstacle:
            files["run.sh"] = _script(words)
        folder = Path(tempfile.mkdtemp(prefix="musair-reproducer-")).absolute()
        for name, data in files.items():
            (folder / name).write_bytes(data)
    except OSError as error:
        return Note(f"cannot write a reproducer: {error}")
    if obstacle:
        kept = f"the IR and the arrays are in {_for_a_terminal(folder)}"
        return Note(f"no command reproduces this, since {obstacle}; {kept}")
    return Note(f"to reproduce: sh {_for_a_terminal(folder / 'run.sh')}")
