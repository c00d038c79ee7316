"""For tests of passes, in Python or under lit. A whole `lit.cfg.py` is:

import musair.testing

musair.testing.configure_lit(config, lit_config)
"""

from __future__ import annotations

import os
import shlex
import shutil
import sysconfig
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xdsl.dialects.builtin import ModuleOp
    from xdsl.passes import ModulePass

__all__ = ["configure_lit", "transform"]

_INHERITED = ("HOME", "PYTHONPATH", "TMPDIR", "XDG_CACHE_HOME")


def transform(
    source: str | Path | ModuleOp, *passes: ModulePass, target: str | None = None
) -> ModuleOp:
    """What musa-opt does: parses IR text or a file, or copies a module, and runs `passes` on it.

    The IR is verified at every step. Raises `InputError`.
    """
    # Imported here, so that lit starts quickly.
    from musair.driver.passes import run_passes
    from musair.driver.source import load_module
    from musair.upstream import patch_all_dialects

    # The caller may go on to build ops in the result.
    patch_all_dialects()
    module = load_module(source, target=target)
    run_passes(module, passes)
    return module


def configure_lit(config: Any, lit_config: Any) -> None:
    """Runs the `.mlir` files below the config's folder, with musair's commands on the path.

    `FileCheck` is LLVM's if that is installed, unless lit is given `-DFILECHECK=path`. Elsewhere,
    and in place of PyPI's `filecheck`, it is musair's, which gives LLVM's verdict or refuses.
    The feature and substitution `mlir-opt` exist if $MLIR_OPT or the path has that tool.
    """
    from musair.tools.filecheck.installed import COMMAND_WORD, find_filecheck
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
