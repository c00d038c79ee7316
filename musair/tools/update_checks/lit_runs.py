"""Has lit run a text as if it were in a test's file, which is not touched."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from musair.diagnostics import InputError, Note
from musair.signals import unwinding_on_signals
from musair.tools.filecheck.lit_suite import configure_lit
from musair.tools.filecheck.options import CheckOptions, parse_options
from musair.tools.update_checks.run_lines import FILECHECK, TAG

_CONFIG = f"import {__name__}\n{__name__}.configure(config, lit_config)\n"


class Call(NamedTuple):
    """One run of FileCheck. `number` is None if no RUN line spells it out."""

    number: int | None
    options: CheckOptions
    output: str


class Failure(NamedTuple):
    verdict: str
    line: int | None
    log: str


def _load_suite(config: Any, lit_config: Any, folder: Path) -> None:
    """Loads the files that lit would for a test in `folder`."""

    def found(place: Path, names: list[str]) -> list[str]:
        return [str(place / name) for name in names if (place / name).is_file()][:1]

    files: list[str] = []
    for place in (folder, *folder.parents):
        files = found(place, lit_config.local_config_names) + files
        if suite := found(place, lit_config.site_config_names + lit_config.config_names):
            for file in suite + files:
                lit_config.load_config(config, file)
            return
    configure_lit(config, lit_config)


def configure(config: Any, lit_config: Any) -> None:
    """The lit configuration of a `Stage`."""
    test, stage = Path(lit_config.params["test"]), Path(lit_config.params["stage"])
    _load_suite(config, lit_config, test.parent)
    if config.test_exec_root is None:
        config.test_format.preamble_commands = ['cd "%S"', *config.test_format.preamble_commands]
    config.test_source_root, config.test_exec_root = str(stage / "source"), str(stage / "work")
    config.suffixes, config.excludes = [test.suffix], []
    if records := lit_config.params.get("records"):
        recorder = shlex.join([sys.executable, "-P", "-m", f"{__package__}.recorder", records])
        # The suite's own substitutions may replace the word, or bring it in.
        substitution = (FILECHECK.pattern, recorder.replace("\\", "\\\\"))
        config.substitutions = [substitution, *config.substitutions, substitution]
    folder = str(test.parent).replace("\\", "\\\\")
    config.substitutions.append((r"%/?[Sp]|%\{/?[Sp]:real\}", folder))


@dataclass
class Stage:
    """A folder beside the test, where a stand-in for it has the same name and neighbours."""

    test: Path
    folder: Path

    @property
    def stand_in(self) -> Path:
        return self.folder / "source" / self.test.name

    @property
    def paths(self) -> list[str]:
        """What `%s`, `%S` and `%t` may put into an output."""
        temporary = self.folder / "work" / "Output" / f"{self.test.name}.tmp"
        files = (self.test, self.stand_in, temporary)
        return [os.fsencode(p).decode("latin-1") for f in files for p in (f, f.parent)]

    def _lit(self, *words: str) -> str:
        parameters = [f"-Dtest={self.test}", f"-Dstage={self.folder}"]
        start = [sys.executable, "-P", "-c", "import lit.main; lit.main.main()"]
        with subprocess.Popen(
            [*start, *parameters, *words, str(self.folder / self.test.name)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as lit:
            try:
                return lit.communicate()[1].decode("utf-8", "replace")
            except BaseException:
                # The commands of the test must not outlive the folder.
                with suppress(ProcessLookupError):
                    os.killpg(lit.pid, signal.SIGKILL)
                raise

    def run(self, text: str, *words: str) -> Failure | None:
        self.stand_in.write_bytes(text.encode("latin-1"))
        results = self.folder / "results.json"
        results.unlink(missing_ok=True)
        complaint = self._lit(*words, "-o", str(results))
        if not results.exists():
            raise InputError(f"lit cannot run {self.test}", None, [Note(complaint.strip())])
        [result] = json.loads(results.read_text())["tests"]
        if result["code"] == "PASS":
            return None
        log = result["output"].replace(str(self.stand_in), str(self.test))
        *_, line, last = [None, *re.split(r"(?m)^# RUN: at line (\d+)\n", log)]
        return Failure(
            result["code"], int(line) if line else None, last.strip().removesuffix("\n\n--")
        )

    def record(self, text: str) -> list[Call] | Failure:
        """Runs the commands, and keeps what they give to FileCheck for this test's checks."""
        records = Path(tempfile.mkdtemp(dir=self.folder))
        if failure := self.run(text, f"-Drecords={records}"):
            return failure
        calls = []
        for file in sorted(records.iterdir()):
            record = json.loads(file.read_text())
            if record["files"] == [str(self.stand_in)]:
                tags = [word for word in record["words"] if word.startswith(TAG)]
                number = int(tags[0].removeprefix(TAG)) if tags else None
                options = parse_options(word for word in record["words"] if word not in tags)
                calls.append(Call(number, options, record["input"]))
        return calls


@contextmanager
def staged(test: Path) -> Iterator[Stage]:
    test = test.parent.resolve() / test.name
    neighbours = [each for each in test.parent.iterdir() if not each.match("lit.local.cfg*")]
    with (
        unwinding_on_signals(),
        tempfile.TemporaryDirectory(prefix=".musair-", dir=test.parent) as folder,
    ):
        # A lit that is searching for tests meanwhile enters no folder of this name.
        stage = Stage(test, Path(folder, "Output"))
        stage.stand_in.parent.mkdir(parents=True)
        (stage.folder / "lit.cfg.py").write_text(_CONFIG)
        for neighbour in neighbours:
            if neighbour != test:
                stage.stand_in.with_name(neighbour.name).symlink_to(neighbour)
        yield stage
