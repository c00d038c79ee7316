"""Every named structured op of upstream `linalg`: its indexing maps and its body."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.ir.affine import AffineExpr, AffineMap

from musair.upstream.linalg import bodies


@dataclass(frozen=True)
class Definition:
    """One named op.

    `signature` lists the loops in order, then what each input and the output is indexed by.
    `[hr]` is a window, `h * stride + r * dilation`; `*` stands for all loops, as many as the
    output has dimensions; `()` is a scalar. Loops that the output lacks are reductions.
    """

    signature: str
    body: bodies.Body
    properties: tuple[str, ...] = ()
    unsigned: bool = False

    @property
    def inputs(self) -> int:
        return self.signature.count(",") + 1

    @property
    def windows(self) -> int:
        return self.signature.count("[")


@cache
def indexing_maps(
    signature: str, rank: int, strides: Sequence[int], dilations: Sequence[int]
) -> tuple[AffineMap, ...]:
    """The maps that a signature stands for, given the rank of the output."""
    loops, *operands = re.split(r": |, | -> ", signature)
    if loops == "*":
        whole, scalar = AffineMap.identity(rank), AffineMap(rank, 0, ())
        return tuple(whole if operand == "*" else scalar for operand in operands)
    steps = iter(zip(strides, dilations, strict=True))

    def scaled(loop: str, factor: int) -> AffineExpr:
        dim = AffineExpr.dimension(loops.index(loop))
        return dim if factor == 1 else dim * factor

    def index(letters: str) -> AffineExpr:
        if len(letters) == 1:
            return scaled(letters, 1)
        stride, dilation = next(steps)
        return scaled(letters[1], stride) + scaled(letters[2], dilation)

    return tuple(
        AffineMap(len(loops), 0, tuple(map(index, re.findall(r"\[\w\w\]|\w", operand))))
        for operand in operands
    )


_WINDOW = ("strides", "dilations")
_OWN_MAPS = ("indexing_maps", "cast")

# Name: signature, properties.
_MULTIPLY_ADDS: dict[str, tuple[str, tuple[str, ...]]] = {
    "dot": ("k: k, k -> ()", ()),
    "matvec": ("mk: mk, k -> m", ()),
    "vecmat": ("nk: k, kn -> n", ()),
    "matmul": ("mnk: mk, kn -> mn", _OWN_MAPS),
    "contract": ("mnk: mk, kn -> mn", _OWN_MAPS),
    "batch_matvec": ("bmk: bmk, bk -> bm", ()),
    "batch_vecmat": ("bnk: bk, bkn -> bn", ()),
    "batch_matmul": ("bmnk: bmk, bkn -> bmn", _OWN_MAPS),
    "batch_reduce_matmul": ("bmnk: bmk, bkn -> mn", _OWN_MAPS),
    "mmt4d": ("MNKmnk: MKmk, NKnk -> MNmn", ()),
    "batch_mmt4d": ("bMNKmnk: bMKmk, bNKnk -> bMNmn", ()),
    "quantized_matmul": ("mnk: mk, kn, (), () -> mn", ()),
    "quantized_batch_matmul": ("bmnk: bmk, bkn, (), () -> bmn", ()),
    "conv_1d": ("ws: [ws], s -> w", ()),
    "conv_2d": ("hwrs: [hr][ws], rs -> hw", ()),
    "conv_3d": ("dhwqrs: [dq][hr][ws], qrs -> dhw", ()),
}

_CONVOLUTIONS = {
    "conv_1d_ncw_fcw": "nfwcs: nc[ws], fcs -> nfw",
    "conv_1d_nwc_wcf": "nwfsc: n[ws]c, scf -> nwf",
    "conv_2d_nchw_fchw": "nfhwcrs: nc[hr][ws], fcrs -> nfhw",
    "conv_2d_ngchw_fgchw": "ngfhwcrs: ngc[hr][ws], fgcrs -> ngfhw",
    "conv_2d_ngchw_gfchw": "ngfhwcrs: ngc[hr][ws], gfcrs -> ngfhw",
    "conv_2d_nhwc_fhwc": "nhwfrsc: n[hr][ws]c, frsc -> nhwf",
    "conv_2d_nhwc_hwcf": "nhwfrsc: n[hr][ws]c, rscf -> nhwf",
    "conv_2d_nhwgc_gfhwc": "nhwgfrsc: n[hr][ws]gc, gfrsc -> nhwgf",
    "conv_3d_ncdhw_fcdhw": "nfdhwcqrs: nc[dq][hr][ws], fcqrs -> nfdhw",
    "conv_3d_ndhwc_dhwcf": "ndhwfqrsc: n[dq][hr][ws]c, qrscf -> ndhwf",
    "depthwise_conv_1d_ncw_cw": "nwcs: nc[ws], cs -> ncw",
    "depthwise_conv_1d_nwc_wc": "nwcs: n[ws]c, sc -> nwc",
    "depthwise_conv_1d_nwc_wcm": "nwcms: n[ws]c, scm -> nwcm",
    "depthwise_conv_2d_nchw_chw": "nhwcrs: nc[hr][ws], crs -> nchw",
    "depthwise_conv_2d_nhwc_hwc": "nhwcrs: n[hr][ws]c, rsc -> nhwc",
    "depthwise_conv_2d_nhwc_hwcm": "nhwcmrs: n[hr][ws]c, rscm -> nhwcm",
    "depthwise_conv_3d_ncdhw_cdhw": "ndhwqrsc: nc[dq][hr][ws], cqrs -> ncdhw",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwqrsc: n[dq][hr][ws]c, qrsc -> ndhwc",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwmqrsc: n[dq][hr][ws]c, qrscm -> ndhwcm",
}

# These have a twin, named with `_q`, that takes two zero points.
_QUANTISED = (
    "conv_2d_nchw_fchw",
    "conv_2d_ngchw_gfchw",
    "conv_2d_nhwc_fhwc",
    "conv_2d_nhwc_hwcf",
    "conv_2d_nhwgc_gfhwc",
    "conv_3d_ndhwc_dhwcf",
    "depthwise_conv_2d_nhwc_hwc",
    "depthwise_conv_2d_nhwc_hwcm",
)

_ALL_POOLS = ("sum", "max", "min", "max_unsigned", "min_unsigned")
# Layout: signature, the pools that exist for it.
_POOLS = {
    "ncw": ("ncws: nc[ws], s -> ncw", _ALL_POOLS[:2]),
    "nwc": ("nwcs: n[ws]c, s -> nwc", _ALL_POOLS),
    "nchw": ("nchwrs: nc[hr][ws], rs -> nchw", _ALL_POOLS[:2]),
    "nhwc": ("nhwcrs: n[hr][ws]c, rs -> nhwc", _ALL_POOLS),
    "ndhwc": ("ndhwcqrs: n[dq][hr][ws]c, qrs -> ndhwc", _ALL_POOLS[:3]),
}

_ELEMENTWISE = (
    *("exp", "log", "abs", "ceil", "floor", "negf", "reciprocal", "round", "sqrt", "rsqrt"),
    *("square", "tanh", "erf", "add", "sub", "mul", "div", "div_unsigned", "max", "min"),
    *("powf", "select"),
)
_FUNCTION = {"sum": "add", "max": "max_signed", "min": "min_signed"}


def elementwise(name: str) -> Definition:
    """The definition of `linalg.<name>`, and of `linalg.elementwise` of that kind."""
    function = _FUNCTION.get(name, name)
    inputs = ", ".join("*" * bodies.arity(function))
    return Definition(f"*: {inputs} -> *", bodies.elementwise(function))


DEFINITIONS: dict[str, Definition] = {
    "copy": Definition("*: * -> *", bodies.convert, ("cast",)),
    "fill": Definition("*: () -> *", bodies.convert),
    "fill_rng_2d": Definition("mn: (), (), () -> mn", bodies.random_fill),
    "elementwise": Definition("*: * -> *", bodies.convert, ("kind", "indexing_maps")),
    **{name: elementwise(name) for name in _ELEMENTWISE},
    **{
        name: Definition(signature, bodies.multiply_add, properties)
        for name, (signature, properties) in _MULTIPLY_ADDS.items()
    },
    **{
        name: Definition(signature, bodies.multiply_add, _WINDOW)
        for name, signature in _CONVOLUTIONS.items()
    },
    **{
        f"{name}_q": Definition(
            _CONVOLUTIONS[name].replace(" ->", ", (), () ->"), bodies.multiply_add, _WINDOW
        )
        for name in _QUANTISED
    },
    **{
        f"pooling_{layout}_{pool}": Definition(
            signature, bodies.pooling(_FUNCTION.get(pool, pool)), _WINDOW, "unsigned" in pool
        )
        for layout, (signature, pools) in _POOLS.items()
        for pool in pools
    },
}
