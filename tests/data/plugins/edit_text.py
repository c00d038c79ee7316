"""A pass that changes the IR as a text editor would, to stand for any wrong pass."""

from dataclasses import dataclass
from pathlib import Path

from xdsl.passes import ModulePass

from musair.testing import transform
from musair.upstream.printer import print_module


@dataclass(frozen=True)
class Edit(ModulePass):
    """Replaces `old` with `new` in the printed module, or with what the file `new_from` holds."""

    name = "edit"
    old: str = ""
    new: str = ""
    new_from: str = ""

    def apply(self, ctx, op):
        text = print_module(op)
        if self.old not in text:
            raise ValueError(f"there is no {self.old!r}")
        new = Path(self.new_from).read_text() if self.new_from else self.new
        edited = transform(text.replace(self.old, new))
        op.body.erase_block(op.body.block, safe_erase=False)
        edited.body.move_blocks(op.body)
