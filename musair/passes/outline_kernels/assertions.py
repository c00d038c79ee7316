"""Lets launches share a kernel that asserts, and still fail each at its own source line.

The kernel is told who launched it, and looks at that only once an assertion has failed:

    scf.if %holds {} else {
      cf.assert %not_the_first, "message"     // at the line of the first
      cf.assert %not_the_second, "message"    // at the line of the second
    }
"""

from collections.abc import Mapping

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from musair.dialects import musa, tile
from musair.rewrite.builder import INDEX, Builder
from musair.rewrite.launches import add_parameter
from musair.upstream import arith, cf, scf

Sites = tuple[LocationAttr, ...]
"""Where each assertion of a kernel comes from."""


def assertions_in(kernel: Operation) -> list[cf.AssertOp]:
    return [op for op in kernel.walk() if isinstance(op, cf.AssertOp)]


def tell_sites_apart(kernel: tile.KernelOp, launches: Mapping[musa.LaunchOp, Sites]) -> None:
    numbers = {sites: number for number, sites in enumerate(dict.fromkeys(launches.values()))}
    if len(numbers) < 2:
        return

    def number_of(launch: musa.LaunchOp) -> SSAValue:
        return Builder(launch).value(numbers[launches[launch]])

    site = add_parameter(kernel, INDEX, number_of, name="site", launches=launches)
    for old, locations in zip(assertions_in(kernel), zip(*numbers, strict=True), strict=True):
        code = Builder(old)
        with code.inside(Block()) as failed:
            for number, location in enumerate(locations):
                # Inserted as they are, since the builder would move them to where all threads pass.
                own = code.result(arith.ConstantOp.from_int_and_width(number, INDEX))
                is_other = code.result(arith.CmpiOp(site, own, "ne"))
                code.insert(cf.AssertOp(is_other, old.msg)).location = location
            code.insert(scf.YieldOp())
        code.insert(scf.IfOp(old.arg, [], [scf.YieldOp()], Region(failed)))
        Rewriter.erase_op(old)
