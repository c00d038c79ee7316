"""--lower-vf"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from musair.analysis.symbols import ModuleIndex
from musair.dialects import musa, vf
from musair.passes.lower_vf.functions import check_sizes, lower_function
from musair.passes.lower_vf.scalar_core import final_functions, lower_kernel
from musair.rewrite.builder import replace_results
from musair.rewrite.dead_code import erase_unreachable_code
from musair.upstream import func

__all__ = ["LowerVf"]


@dataclass(frozen=True)
class LowerVf(ModulePass):
    """Turns `vf` kernels and functions into `simt` ones, for any target.

    A kernel gets as many threads as its largest `vf.call` starts, which become its launch bound
    and the block of its launches. Thread 0 plays the scalar core, and the others follow it to
    each call:

        vf.call @scale threads [64] args(%x : !musa.ptr<global>)

    becomes

        simt.barrier
        scf.if %among_first_64 {
          func.call @scale(%x, %c64, %c1, %c1) : (!musa.ptr<global>, i32, i32, i32) -> ()
        }
        simt.barrier
    """

    name = "lower-vf"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        erase_unreachable_code(op)
        for module in [each for each in op.walk() if isinstance(each, ModuleOp)]:
            _lower_module(ModuleIndex(module))


def _lower_module(index: ModuleIndex) -> None:
    check_sizes(index)
    for _, load in index.find(vf.LoadStructOp):
        assert load.parent is not None
        call = func.CallOp(load.callee, load.operands, load.result_types)
        call.location, call.attributes = load.location, load.attributes
        load.parent.insert_op_before(call, load)
        replace_results(load, call.results)
    final = final_functions(index)
    threads = {
        name: lower_kernel(kernel, index, final)
        for name, kernel in index.symbols.items()
        if isinstance(kernel, vf.KernelOp)
    }
    for _, launch in index.find(musa.LaunchOp):
        if count := threads.get(launch.kernel.root_reference.data):
            launch.set_mixed("block", [count])
    copied: set[object] = set()
    for _, function in index.find(vf.FuncOp):
        lower_function(function, index, copied, is_final=function.sym_name.data in final)
