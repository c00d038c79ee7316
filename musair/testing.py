"""For tests of passes, in Python or under lit. A whole `lit.cfg.py` is:

import musair.testing

musair.testing.configure_lit(config, lit_config)
"""

from __future__ import annotations

from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from musair.diagnostics import Position, Remark
from musair.tools.filecheck.lit_suite import configure_lit

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from xdsl.dialects.builtin import ModuleOp
    from xdsl.ir import Dialect

    from musair.driver.check_each import check_each
    from musair.driver.passes import GivenPass, Insertions

__all__ = ["capture_remarks", "check_each", "configure_lit", "transform"]


def __getattr__(name: str) -> object:
    # It brings in the interpreter, and lit must start quickly.
    if name == "check_each":
        from musair.driver.check_each import check_each

        return check_each
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def transform(
    source: str | Path | ModuleOp,
    *passes: GivenPass,
    lower_to: str | None = None,
    before: Insertions | None = None,
    after: Insertions | None = None,
    dialects: Sequence[Dialect] = (),
    target: str | None = None,
    allow_tf32: bool = False,
) -> ModuleOp:
    """What musa-opt does: parses IR text or a file, or copies a module, and runs `passes` on it.

    A pass is an instance, or is spelled as for `-p`: "cse", "lower-tile{stages=2}". `lower_to` adds
    the standard passes down to a level, and `before` and `after` put passes among those. `dialects`
    are read besides musair's own. The IR is verified at every step. Raises `InputError`.
    """
    # Imported here, so that lit starts quickly.
    from musair.driver.passes import PassManager, pipeline_of
    from musair.driver.plugins import added_dialects
    from musair.driver.source import load_module
    from musair.upstream import patch_all_dialects

    # The caller may go on to build ops in the result.
    patch_all_dialects()
    dialects = added_dialects(dialects)
    pipeline = pipeline_of(passes, lower_to, dialects)
    module = load_module(source, target=target, dialects=dialects)
    PassManager(allow_tf32, before, after, dialects=dialects).run(module, pipeline)
    return module


@contextmanager
def capture_remarks() -> Iterator[list[Remark]]:
    """Gives a list, to which passes add their remarks for as long as the `with` block lasts."""
    from musair.rewrite.remarks import listening, remark_listener

    remarks: list[Remark] = []
    outer = remark_listener()

    def take(message: str, position: Position | None) -> None:
        remarks.append(Remark(message, position))
        if outer:
            outer(message, position)

    with listening(take):
        yield remarks
