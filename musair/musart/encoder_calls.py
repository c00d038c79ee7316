"""The three descriptor encoders."""

from __future__ import annotations

from collections.abc import Callable

from musair.diagnostics import Fault, FaultKind
from musair.hardware import descriptors
from musair.hardware.descriptors import MAX_RANK, MAX_SPATIAL_RANK, EncodingError
from musair.musart.dispatch import handles
from musair.musart.session import Session

_INVALID_VALUE = 1


def _encode(session: Session, result: int, encode: Callable[[], bytes]) -> int:
    try:
        if not result:
            raise EncodingError("the result's address is null")
        session.channel.write(result, encode())
    except EncodingError as error:
        # The code alone would not say which of many limits was broken.
        call = session.call
        fault = Fault(FaultKind.INVALID_ACCESS, f"{call.name} fails: {error}", call.position)
        session.runtime.reporter.doubt(fault)
        return _INVALID_VALUE
    return 0


def _among(name: str, value: int, low: int, high: int) -> int:
    if not low <= value <= high:
        raise EncodingError(f"'{name}' must be between {low} and {high}, got {value}")
    return value


def _array(session: Session, address: int, count: int, code: str) -> tuple[int, ...]:
    if count and not address:
        raise EncodingError("the address of an array is null")
    return session.channel.get(address, f"{count}{code}")


@handles("muTensorDescriptorEncode")
def _tensor(session: Session, result: int, type: int, rank: int, base: int, *rest: int) -> int:
    dims, strides, interleave, fill = rest
    elements, interleaves = list(descriptors.ELEMENT_BYTES), descriptors.INTERLEAVES
    return _encode(
        session,
        result,
        lambda: session.runtime.encode_tensor(
            elements[_among("type", type, 0, len(elements) - 1)],
            base,
            _array(session, dims, _among("rank", rank, 1, MAX_RANK), "Q"),
            _array(session, strides, rank - 1, "Q"),
            interleave=interleaves[_among("interleave", interleave, 0, len(interleaves) - 1)],
            fill=fill,
        ),
    )


@handles("muTensorIm2colConvParamEncode")
def _im2col(session: Session, result: int, rank: int, *arrays: int) -> int:
    def encode() -> bytes:
        count = _among("rank", rank, 1, MAX_SPATIAL_RANK)
        return descriptors.encode_im2col(*(_array(session, each, count, "I") for each in arrays))

    return _encode(session, result, encode)


@handles("muTensorDirectConvEncode")
def _conv(session: Session, result: int, rank: int, *rest: int) -> int:
    *arrays, _, _, input_swizzle, weight_swizzle, fill, _ = rest

    def encode() -> bytes:
        _among("rank", rank, 1, MAX_SPATIAL_RANK)
        counts = (rank + 2, rank + 1, rank + 2, rank + 1, 2 * rank, rank)
        described = zip(descriptors.CONV_LISTS, arrays, counts, strict=True)
        return descriptors.encode_conv(
            {name: _array(session, address, count, "I") for name, address, count in described},
            input_swizzle=bool(input_swizzle),
            weight_swizzle=bool(weight_swizzle),
            fill=fill,
        )

    return _encode(session, result, encode)
