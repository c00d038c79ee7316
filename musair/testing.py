"""For tests of passes, in Python or under lit. A whole `lit.cfg.py` is:

import musair.testing

musair.testing.configure_lit(config, lit_config)
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from musair.tools.filecheck.lit_suite import configure_lit

if TYPE_CHECKING:
    from collections.abc import Sequence

    from xdsl.dialects.builtin import ModuleOp
    from xdsl.ir import Dialect
    from xdsl.passes import ModulePass

    from musair.driver.check_each import check_each

__all__ = ["check_each", "configure_lit", "transform"]


def __getattr__(name: str) -> object:
    # It brings in the interpreter, and lit must start quickly.
    if name == "check_each":
        from musair.driver.check_each import check_each

        return check_each
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def transform(
    source: str | Path | ModuleOp,
    *passes: ModulePass,
    target: str | None = None,
    dialects: Sequence[Dialect] = (),
) -> ModuleOp:
    """What musa-opt does: parses IR text or a file, or copies a module, and runs `passes` on it.

    `dialects` are read besides musair's own. The IR is verified at every step. Raises `InputError`.
    """
    # Imported here, so that lit starts quickly.
    from musair.driver.passes import run_passes
    from musair.driver.plugins import added_dialects
    from musair.driver.source import load_module
    from musair.upstream import patch_all_dialects

    # The caller may go on to build ops in the result.
    patch_all_dialects()
    dialects = added_dialects(dialects)
    module = load_module(source, target=target, dialects=dialects)
    run_passes(module, passes, dialects)
    return module
