"""The rule that a kernel made from tiles gets its barriers before anything else is done with it."""

from xdsl.dialects.builtin import ModuleOp

from musair.dialects.hints import FROM_TILES
from musair.upstream.locations import error_at


def refuse_unfinished_kernels(module: ModuleOp) -> None:
    for member in module.ops:
        if isinstance(member, ModuleOp):
            refuse_unfinished_kernels(member)
        elif FROM_TILES in member.attributes:
            raise error_at(
                member,
                f"this kernel is marked '{FROM_TILES}', so it still lacks its barriers; "
                "run --place-barriers first, or --lower-tile, which ends with it",
            )
