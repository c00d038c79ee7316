"""The ids, memory and printing of `simt`, and the pointers and structs of `musa`."""

import re
from collections.abc import Iterator, Sequence
from math import lcm

from xdsl.dialects.builtin import MemRefType, VectorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from musair.analysis.strided import stated_alignment
from musair.cpp.emit.expressions import grouped, total
from musair.cpp.emit.memrefs import CppView, declare_buffer, define_view, element_pointer
from musair.cpp.emit.numbers import Number, bits_of, is_integer
from musair.cpp.emit.orders import fenced
from musair.cpp.emit.text import string_literal
from musair.cpp.emit.writer import EACH, Writer, count_of, rule
from musair.dialects import musa, simt
from musair.dialects.musa.data_layout import member_at
from musair.dialects.musa.memory import static_bytes
from musair.dialects.traits import runs_on_host
from musair.hardware.swizzle import PREFERRED_ALIGNMENT
from musair.upstream import memref, vector
from musair.upstream.checks import require

# The parameter by which a launch tells its kernel the size of the dynamic shared memory.
DYNAMIC_BYTES = "MUSAIR_dynamic_bytes"
_FIXED_BUFFERS = "MUSAIR_shared"

_IDS: dict[type[Operation], str] = {
    simt.ThreadIdOp: "threadIdx",
    simt.BlockIdOp: "blockIdx",
    simt.BlockDimOp: "blockDim",
    simt.GridDimOp: "gridDim",
}
# These are CUDA's names. That MUSA has them too is assumed.
_SPACE_TESTS = {
    musa.Space.GLOBAL: "__isGlobal",
    musa.Space.SHARED: "__isShared",
    musa.Space.CONSTANT: "__isConstant",
    musa.Space.LOCAL: "__isLocal",
}
_IGNORE_SIZE = (
    *(memref.LoadOp, memref.StoreOp, memref.ViewOp, memref.AtomicRMWOp),
    *(vector.LoadOp, vector.StoreOp, musa.PointerOfOp),
)
_CONVERSION = re.compile(
    r"%(?:%|([-+ #0]*(?:\*|\d*)(?:\.(?:\*|\d*))?)(hh|h|ll|l|z|j|t)?(.?))", re.S
)


@rule(*_IDS)
def _id(w: Writer, op: simt.ThreadIdOp) -> None:
    w.define(op.result, f"{_IDS[type(op)]}.{op.axis.data}")


@rule(simt.WarpSizeOp)
def _warp_size(w: Writer, op: simt.WarpSizeOp) -> None:
    w.define(op.result, "warpSize")


@rule(simt.UndefOp)
def _undef(w: Writer, op: simt.UndefOp) -> None:
    w.declare(op.result)


@rule(simt.LocalOp)
def _local(w: Writer, op: simt.LocalOp) -> None:
    declare_buffer(w, op, "", stated_alignment(op))


def fixed_buffers(owner: Operation) -> list[str]:
    """Declares one array for the shared buffers inside `owner` whose address is given."""
    ends = {
        op: op.offset.value.data + (static_bytes(op.result.type) or 1)
        for op in owner.walk()
        if isinstance(op, simt.SharedOp) and op.offset is not None
    }
    if not ends:
        return []
    # Swizzles go by real address, so the array must look as it would at address 0.
    alignment = lcm(PREFERRED_ALIGNMENT, *(op.alignment for op in ends))
    return [f"alignas({alignment}) __shared__ char {_FIXED_BUFFERS}[{max(ends.values())}];"]


@rule(simt.SharedOp)
def _shared(w: Writer, op: simt.SharedOp) -> None:
    require(
        musa.space_of(op.result.type) is musa.Space.SHARED,
        f"{w.unit.language.name} has no unified buffer, so VF functions cannot be written in it",
    )
    if op.offset is None:
        declare_buffer(w, op, "__shared__ ", op.alignment)
        w.shared_arrays.add(w[op.result])
    else:
        start = str(total((_FIXED_BUFFERS, op.offset.value.data)))
        label = "buffer" if op.label is None else op.label.data
        w.define(op.result, element_pointer(w, op.result, start), label)


def needs_dynamic_size(op: Operation) -> bool:
    """Whether `op` is or holds a memref of dynamic shared memory whose size may be read."""
    return any(
        not isinstance(use.operation, _IGNORE_SIZE)
        for each in op.walk()
        if isinstance(each, simt.DynamicSharedOp) and isinstance(each.result.type, MemRefType)
        for use in each.result.uses
    )


@rule(simt.DynamicSharedOp)
def _dynamic_shared(w: Writer, op: simt.DynamicSharedOp) -> None:
    # All such arrays are the same bytes, but two declarations of one name would have to agree.
    name = w.unit.names.fresh(w.names.fresh("dynamic_shared"))
    w.names.taken.add(name)
    w.shared_arrays.add(name)
    w.storage.append(f"extern __shared__ __attribute__((aligned({op.alignment}))) char {name}[];")
    type = op.result.type
    if not isinstance(type, MemRefType):
        w.define(op.result, name)
        return
    size = "0"
    if needs_dynamic_size(op):
        require(
            isinstance(w.function, simt.KernelOp),
            "in C++ only a kernel can know the size of the dynamic shared memory; "
            "make this memref in the kernel and pass it on",
        )
        size = f"{DYNAMIC_BYTES} / {musa.size_of(type.element_type)}"
    define_view(w, op.result, CppView.dense(element_pointer(w, op.result, name), [size]))


def _is_by_element(op: simt.LoadOp | simt.StoreOp, type: Attribute) -> bool:
    is_whole = op.volatile is None and op.alignment >= musa.alignment_of(type)
    return isinstance(type, VectorType) and not is_whole and op.order is None


def _access(w: Writer, op: simt.LoadOp | simt.StoreOp, type: Attribute, verb: str) -> str:
    """The call up to its address: of the whole value, or of element `EACH`."""
    address = w.bare(op.pointer)
    if op.order is not None:
        word = f"uint{8 * musa.size_of(type)}_t"
        return f"musair::{verb}_atomic<{w.unit.type(type)}, {word}>({address}"
    if _is_by_element(op, type):
        assert isinstance(type, VectorType)
        type = type.element_type
        address += f" + {EACH} * {musa.size_of(type)}"
    if op.alignment < musa.alignment_of(type):
        verb += "_unaligned"
    elif op.volatile is not None:
        unit = min(musa.alignment_of(type), 8)
        return f"musair::{verb}_volatile<{w.unit.type(type)}, uint{8 * unit}_t>({address}"
    return f"musair::{verb}<{w.unit.type(type)}>({address}"


@rule(simt.LoadOp)
def _load(w: Writer, op: simt.LoadOp) -> None:
    define = w.compute if _is_by_element(op, op.result.type) else w.define
    with fenced(w, op):
        define(op.result, f"{_access(w, op, op.result.type, 'load')})")


@rule(simt.StoreOp)
def _store(w: Writer, op: simt.StoreOp) -> None:
    call = _access(w, op, op.value.type, "store")
    if _is_by_element(op, op.value.type):
        w.each(count_of(op.value), f"{call}, {w.number(op.value)})")
    else:
        with fenced(w, op):
            w.line(f"{call}, {w.bare(op.value)});")


def _element_access(w: Writer, op: simt.GatherOp | simt.ScatterOp, values: SSAValue) -> str:
    assert isinstance(values.type, VectorType)
    element = values.type.element_type
    offset = f"{w.number(op.offsets).signed} * {musa.size_of(element)}ll"
    return f"<{w.unit.type(element)}>({w[op.pointer]} + {offset}"


def _guard(w: Writer, mask: SSAValue | None) -> str:
    return "" if mask is None else f"if ({w.number(mask)}) "


@rule(simt.GatherOp)
def _gather(w: Writer, op: simt.GatherOp) -> None:
    name = w.declare(op.result) if op.otherwise is None else w.define(op.result, w[op.otherwise])
    load = f"musair::load{_element_access(w, op, op.result)})"
    w.each(count_of(op.result), f"{_guard(w, op.mask)}{name}.x[{EACH}] = {load}")


@rule(simt.ScatterOp)
def _scatter(w: Writer, op: simt.ScatterOp) -> None:
    store = f"musair::store{_element_access(w, op, op.value)}, {w.number(op.value)})"
    w.each(count_of(op.value), _guard(w, op.mask) + store)


@rule(simt.PrefetchOp)
def _prefetch(w: Writer, op: simt.PrefetchOp) -> None:
    # It changes no value, so CUDA does without.
    if w.unit.language.has_engines:
        size = "" if op.bytes is None else f", {op.bytes.value.data}"
        w.line(f"prefetch((int *){w[op.pointer]}{size});")


def _promoted(number: Number, letter: str | None = None, is_long: bool | None = None) -> str:
    """An argument of printf: as its conversion wants it, or else as C promotes its type."""
    if isinstance(number.type, musa.PointerType):
        wanted, text = "ps", f"(void *){number}" if letter == "p" else number.text
    elif is_integer(number.type):
        is_unsigned = (letter or "d") in "ouxX" or bits_of(number.type) == 1
        type = "long long" if (bits_of(number.type) > 32 if is_long is None else is_long) else "int"
        wanted = "cdiouxX*"
        text = f"({type}){grouped(number.unsigned if is_unsigned else number.signed)}"
    else:
        wanted, text = "eEfFgGaA", number.real
    require(letter is None or letter in wanted, f"'%{letter}' cannot print a {number.type}")
    return text


def _checked_format(text: str, numbers: Sequence[Number]) -> list[str]:
    """The format and its arguments, such that C reads each as the type that it has."""
    arguments, rest = [], iter(numbers)

    def take(letter: str, is_long: bool) -> None:
        if (number := next(rest, None)) is None:
            raise VerifyException(f"the format needs more than the {len(numbers)} values given")
        arguments.append(_promoted(number, letter, is_long))

    def convert(match: re.Match[str]) -> str:
        options, size, letter = match[1], match[2] or "", match[3]
        if options is None:
            return "%%"
        if not letter or letter not in "cdiouxXpeEfFgGaAs":
            return "%" + match[0].replace("%", "%%")[1:]
        for _ in range(options.count("*")):
            take("*", False)
        is_long = letter in "diouxX" and size not in ("", "h", "hh")
        take(letter, is_long)
        if letter not in "diouxX":
            size = ""
        return f"%{options}{'ll' if is_long else size}{letter}"

    format = _CONVERSION.sub(convert, text.partition("\0")[0])
    return [string_literal(format), *arguments]


@rule(simt.PrintfOp)
def _printf(w: Writer, op: simt.PrintfOp) -> None:
    numbers = [w.number(argument) for argument in op.arguments]
    if op.text is not None:
        arguments = _checked_format(op.text.data, numbers)
    else:
        assert op.text_pointer is not None
        # Compilers warn of a format that is no literal and has no arguments.
        arguments = [w[op.text_pointer], *([*map(_promoted, numbers)] or ["0"])]
    call = f"printf({', '.join(arguments)})"
    if op.result.uses:
        w.define(op.result, call)
    else:
        w.line(f"{call};")


@rule(musa.PtrAddOp)
def _ptr_add(w: Writer, op: musa.PtrAddOp) -> None:
    w.nest(op.result, f"{w[op.pointer]} + {w.term(op.offset)}")


@rule(musa.PtrCastOp)
def _ptr_cast(w: Writer, op: musa.PtrCastOp) -> None:
    w.alias(op.result, op.pointer)


@rule(musa.PtrIsOp)
def _ptr_is(w: Writer, op: musa.PtrIsOp) -> None:
    space = op.space.data
    require(
        space in _SPACE_TESTS and not runs_on_host(w.function),
        f"{w.unit.language.name} cannot tell here whether a pointer is a {space} one",
    )
    w.define(op.result, f"{_SPACE_TESTS[space]}({w.bare(op.pointer)}) != 0")


@rule(musa.PtrToIntOp)
def _ptr_to_int(w: Writer, op: musa.PtrToIntOp) -> None:
    w.define(op.result, f"(uint64_t){w[op.pointer]}")


@rule(musa.IntToPtrOp)
def _int_to_ptr(w: Writer, op: musa.IntToPtrOp) -> None:
    w.define(op.result, f"(char *){w[op.address]}")


def _path(op: musa.ExtractOp | musa.InsertOp) -> Iterator[str]:
    aggregate = op.aggregate.type
    for index in op.position.get_values():
        require(
            isinstance(aggregate, musa.StructType | musa.ArrayType),
            f"the fields of {aggregate} are musair's own; the vendor does not publish its encoding",
        )
        yield f".f{index}" if isinstance(aggregate, musa.StructType) else f".x[{index}]"
        aggregate, _ = member_at(aggregate, [index])


@rule(musa.PackOp)
def _pack(w: Writer, op: musa.PackOp) -> None:
    type, members = op.result.type, w.initializer(w.listed(op.members))
    require(
        isinstance(type, musa.StructType | musa.ArrayType),
        f"only the vendor's encoder can make a {type} in C++",
    )
    w.define(op.result, members if isinstance(type, musa.StructType) else f"{{{members}}}")


@rule(musa.ExtractOp)
def _extract(w: Writer, op: musa.ExtractOp) -> None:
    w.define(op.result, w[op.aggregate] + "".join(_path(op)))


@rule(musa.InsertOp)
def _insert(w: Writer, op: musa.InsertOp) -> None:
    w.line(f"{w.define(op.result, w[op.aggregate])}{''.join(_path(op))} = {w[op.value]};")
