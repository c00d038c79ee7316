"""WMMA, SQMMA and direct CONV. An accumulator's handle is a pointer to its fragment."""

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from musair.cpp.emit.numbers import is_integer
from musair.cpp.emit.writer import EACH, Writer, count_of, rule
from musair.dialects import tce
from musair.dialects.base import constant_int
from musair.dialects.common.matrix_rules import element_of, register_type
from musair.dialects.musa import MajorAttr
from musair.dialects.tce.accumulators import accumulator_of

_Matrix = tce.FragmentType | tce.AccumulatorType | tce.DescriptorType


def _matrix_type(value: SSAValue) -> _Matrix:
    assert isinstance(value.type, _Matrix)
    return value.type


def _namespace(value: SSAValue) -> str:
    type = _matrix_type(value)
    return "wmma" if isinstance(type, tce.FragmentType) else type.unit.data


def _fragment(w: Writer, value: SSAValue) -> str:
    if isinstance(value.type, tce.FragmentType):
        return w[value]
    return w[value][1:] if w[value].startswith("&") else f"(*{w[value]})"


def _memory(w: Writer, matrix: SSAValue, pointer: SSAValue) -> str:
    """The pointer, cast to what the matrix's elements are stored as."""
    element = _matrix_type(matrix).element
    if str(element) in ("f32", "tf32", "i32"):
        stored = "int" if is_integer(element) else "float"
    else:
        is_packed = element_of(element).bits < 8
        stored = "void" if is_packed else w.unit.matrix_element(_namespace(matrix), element)
    return f"({stored} *){w[pointer]}"


def _order(matrix: SSAValue, major: MajorAttr) -> str:
    return f"{_namespace(matrix)}::mem_{major.data}_major"


def _element(w: Writer, matrix: SSAValue, value: SSAValue) -> str:
    """`value`, or its element `EACH`, as a fragment holds it."""
    number, element = w.number(value), _matrix_type(matrix).element
    is_signed = is_integer(register_type(element)) and str(element) != "ui8"
    return number.signed if is_signed else number.text


def _fill(w: Writer, matrix: SSAValue, value: str) -> None:
    w.line(f"{_namespace(matrix)}::fill_fragment({_fragment(w, matrix)}, {value});")


@rule(tce.WmmaFillOp)
def _new_filled(w: Writer, op: tce.WmmaFillOp) -> None:
    w.declare(op.result)
    _fill(w, op.result, _element(w, op.result, op.value))


@rule(tce.FillOp)
def _fill_accumulator(w: Writer, op: tce.FillOp) -> None:
    _fill(w, op.accumulator, _element(w, op.accumulator, op.value))


@rule(tce.WmmaLoadOp)
def _load(w: Writer, op: tce.WmmaLoadOp) -> None:
    arguments = [w.declare(op.result), _memory(w, op.result, op.pointer), w[op.ldm]]
    if op.major is not None:
        arguments.append(_order(op.result, op.major))
    w.line(f"wmma::load_matrix_sync({', '.join(arguments)});")


@rule(tce.WmmaMmaOp)
def _multiply_fragments(w: Writer, op: tce.WmmaMmaOp) -> None:
    w.line(f"wmma::mma_sync({w.declare(op.result)}, {w.listed(op.operands)});")


@rule(tce.WmmaStoreOp, tce.StoreOp)
def _store(w: Writer, op: tce.WmmaStoreOp | tce.StoreOp) -> None:
    matrix = op.fragment if isinstance(op, tce.WmmaStoreOp) else op.accumulator
    arguments = _memory(w, matrix, op.pointer), _fragment(w, matrix), w[op.ldm]
    call = f"{_namespace(matrix)}::store_matrix_sync"
    w.line(f"{call}({', '.join(arguments)}, {_order(matrix, op.major)});")


@rule(tce.WmmaToVectorOp, tce.ReadOp)
def _read(w: Writer, op: tce.WmmaToVectorOp | tce.ReadOp) -> None:
    w.compute(op.result, f"{_fragment(w, op.operands[0])}.x[{EACH}]")


def _write_elements(w: Writer, matrix: SSAValue, elements: SSAValue) -> None:
    element = _element(w, matrix, elements)
    w.each(count_of(elements), f"{_fragment(w, matrix)}.x[{EACH}] = {element}")


@rule(tce.WmmaFromVectorOp)
def _new_from_vector(w: Writer, op: tce.WmmaFromVectorOp) -> None:
    w.declare(op.result)
    _write_elements(w, op.result, op.elements)


@rule(tce.WriteOp)
def _write(w: Writer, op: tce.WriteOp) -> None:
    _write_elements(w, op.accumulator, op.elements)


@rule(tce.AccumulatorOp)
def _accumulator(w: Writer, op: tce.AccumulatorOp) -> None:
    name = w.names.fresh(op.result.name_hint or "accumulator")
    w.storage.append(f"{w.unit.accumulator(op.result.type)} {name};")
    w.bind(op.result, f"&{name}")


@rule(tce.AccumulatorAtOp)
def _accumulator_at(w: Writer, op: tce.AccumulatorAtOp) -> None:
    w.define(op.result, f"({w.unit.type(op.result.type)}){w[op.pointer]}")


@rule(tce.CommitOp)
def _commit(w: Writer, op: tce.CommitOp) -> None:
    w.line("__musa_tce_commit_group();")


@rule(tce.WaitOp)
def _wait(w: Writer, op: tce.WaitOp) -> None:
    if op.pending is None:
        w.line("__musa_sqmma_wait();")
    else:
        w.line(f"__musa_tce_wait_group({op.pending.value.data});")


@rule(tce.SqmmaDescOp)
def _sqmma_descriptor(w: Writer, op: tce.SqmmaDescOp) -> None:
    if size := constant_int(op.granularity):
        granularity = f"sqmma::sg_{size}_byte"
    else:
        code = f"musair::size_code({w[op.granularity]}, 8)"
        granularity = f"static_cast<decltype(sqmma::sg_16_byte)>({code})"
    arguments = w.declare(op.result), _memory(w, op.result, op.start), w[op.stride], granularity
    w.line(f"sqmma::make_sqmma_desc({', '.join(arguments)});")


@rule(tce.ConvDescOp)
def _conv_descriptor(w: Writer, op: tce.ConvDescOp) -> None:
    w.line(f"conv::make_conv_desc({w.declare(op.result)}, {_memory(w, op.result, op.start)});")


@rule(tce.SqmmaMmaOp, tce.ConvMmaOp)
def _multiply_tiles(w: Writer, op: tce.SqmmaMmaOp | tce.ConvMmaOp) -> None:
    """Sources disagree on which init mode clears, so only the one that accumulates is used."""
    unit = _namespace(op.accumulator)

    def sign(negated: UnitAttr | None) -> str:
        return f"{unit}::{'positive' if negated is None else 'negative'}"

    def start(source: SSAValue) -> None:
        if isinstance(op, tce.SqmmaMmaOp):
            function = "sqmma::mma_sync"
            geometry = [_order(op.a, op.a_major), _order(op.b, op.b_major)]
        else:
            function = "conv::conv_sync"
            geometry = [f"__musa::conv_param({w[op.params]}).get_conv_param()"]
        matrices = _fragment(w, op.accumulator), w[op.a], w[op.b], _fragment(w, source)
        options = sign(op.negate_a), sign(op.negate_b), f"{unit}::MUSAIR_ACCUMULATE"
        w.line(f"{function}({', '.join((*matrices, *geometry, *options))});")

    def clear() -> None:
        # An earlier multiply may still own the accumulator.
        w.line("__musa_sqmma_wait();")
        _fill(
            w, op.accumulator, "0" if is_integer(accumulator_of(op.accumulator).element) else "0.0f"
        )

    source = op.accumulator if op.source is None else op.source
    if op.accumulate is None or constant_int(op.accumulate):
        start(source)
    elif source is op.accumulator:
        with w.braces(f"if (!{w[op.accumulate]})"):
            clear()
        start(source)
    else:
        with w.braces(f"if ({w.bare(op.accumulate)})"):
            start(source)
        with w.braces("} else"):
            clear()
            start(op.accumulator)
