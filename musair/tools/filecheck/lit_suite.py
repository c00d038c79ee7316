"""Sets up a suite of lit tests."""

import os
import shlex
import shutil
import sysconfig
from pathlib import Path
from typing import Any

from musair.tools.filecheck.installed import COMMAND_WORD, find_filecheck

_INHERITED = ("HOME", "PYTHONPATH", "TMPDIR", "XDG_CACHE_HOME")


def configure_lit(config: Any, lit_config: Any) -> None:
    """Runs the `.mlir` files below the config's folder, with musair's commands on the path.

    `FileCheck` is LLVM's if that is installed, unless lit is given `-DFILECHECK=path`. Elsewhere,
    and in place of PyPI's `filecheck`, it is musair's, which gives LLVM's verdict or refuses.
    The feature and substitution `mlir-opt` exist if $MLIR_OPT or the path has that tool.
    """
    # Imported here, since only those who run lit need to have it.
    from musair.tools.filecheck.lit_format import ShellTest

    config.name = config.name if config.name != "<unnamed>" else Path.cwd().name
    config.test_format = ShellTest()
    config.suffixes = [".mlir"]
    config.excludes = ["Inputs"]
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    config.environment["PATH"] = path
    config.environment.update({key: os.environ[key] for key in _INHERITED if key in os.environ})

    filecheck = find_filecheck(path, lit_config.params.get("FILECHECK"))
    config.available_features.add("FileCheck")
    config.substitutions.append((COMMAND_WORD, shlex.join(filecheck)))
    if mlir_opt := os.environ.get("MLIR_OPT") or shutil.which("mlir-opt", path=path):
        config.available_features.add("mlir-opt")
        config.substitutions.append((r"(?<![\w/.-])mlir-opt(?![\w/.-])", shlex.quote(mlir_opt)))
