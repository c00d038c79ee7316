"""Sets up lit for tests of musair's commands. A whole `lit.cfg.py` is:

import musair.testing

musair.testing.configure_lit(config, lit_config)
"""

import os
import shlex
import shutil
import sysconfig
from pathlib import Path
from typing import Any

__all__ = ["configure_lit"]

_INHERITED = ("HOME", "PYTHONPATH", "TMPDIR", "XDG_CACHE_HOME")


def configure_lit(config: Any, lit_config: Any) -> None:
    """Runs the `.mlir` files below the config's folder, with musair's commands on the path.

    `FileCheck` is PyPI's `filecheck`, else LLVM's, unless lit is given `-DFILECHECK=path`. The
    feature and substitution `mlir-opt` exist if $MLIR_OPT or the path has that tool.
    """
    import lit.formats  # type: ignore[import-untyped]

    config.name = config.name if config.name != "<unnamed>" else Path.cwd().name
    config.test_format = lit.formats.ShTest()
    config.suffixes = [".mlir"]
    config.excludes = ["Inputs"]
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    config.environment["PATH"] = path
    config.environment.update({key: os.environ[key] for key in _INHERITED if key in os.environ})

    def substitute(word: str, tool: str | None) -> None:
        if tool:
            config.available_features.add(word)
            config.substitutions.append((rf"(?<![\w/.-]){word}(?![\w/.-])", shlex.quote(tool)))

    filecheck = lit_config.params.get("FILECHECK") or shutil.which("filecheck", path=path)
    substitute("FileCheck", filecheck)
    substitute("mlir-opt", os.environ.get("MLIR_OPT") or shutil.which("mlir-opt", path=path))
