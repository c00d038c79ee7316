"""TME copies and async barriers, run on the interpreter and compared with NumPy."""

import re
from itertools import product

import numpy as np
import pytest

import musair
from musair.diagnostics import Fault

from support.engines import DESC, GLOBAL, SHARED, as_bytes, copy, program, swizzled
from support.tme_cases import FILL, FINISH_LOADS, FINISH_STORES, START, encode, noise, swizzle_case

pytestmark = pytest.mark.both_engines

# Dimensions, box and position, contiguous first. Each box sticks out on some side.
BOXES = [
    ([40], [64], [-8]),
    ([20, 5], [16, 8], [8, -1]),
    ([16, 3, 4], [32, 2, 3], [-4, 2, 2]),
    ([8, 3, 2, 3], [8, 2, 2, 4], [4, -1, 1, 0]),
    ([8, 2, 3, 2, 2], [4, 2, 2, 3, 2], [5, 1, -1, 0, 0]),
]
ELEMENTS = {"i8": 1, "ui8": 1, "f8E4M3FN": 1, "f8E5M2": 1, "i16": 2, "ui16": 2, "f16": 2, "bf16": 2}
ELEMENTS |= {"i32": 4, "ui32": 4, "f32": 4, "tf32": 4, "i64": 8, "ui64": 8, "f64": 8}


def padded_rows(dims, size):
    """Storage whose rows are longer than the tensor's, so that strides matter."""
    return noise([*dims[:0:-1], 48], size)


def overlap(dims, box, at):
    """The slices of the tensor and of the box that coincide."""
    ends = [(max(p, 0), min(p + b, d), p) for d, b, p in zip(dims, box, at, strict=True)][::-1]
    return tuple(slice(a, b) for a, b, _ in ends), tuple(slice(a - p, b - p) for a, b, p in ends)


def load_case(element, dims, box, at):
    size = ELEMENTS[element]
    storage = padded_rows(dims, size)
    expected = np.full(box[::-1], FILL % 256**size, f"u{size}")
    inside, part = overlap(dims, box, at)
    expected[part] = storage[inside]
    body = f"""{START}
        tme.prefetch %desc box {box} at {at} : {DESC}
        tme.load %tile, %desc box {box} at {at} barrier %c1 bytes %c{expected.nbytes}
            prefetch 128 : {DESC}
        {FINISH_LOADS}
        {copy("out", "tile", expected.nbytes, 32, to_shared=False)}"""
    text = program(
        body,
        {"tensor": storage.nbytes},
        {"out": expected.nbytes},
        shared={"tile": expected.nbytes},
        host=encode("desc", element, "tensor", storage, dims),
        passed={"desc": DESC},
    )
    return text, [as_bytes(storage)], as_bytes(expected)


def store_case(dims, box, at):
    tile, expected = noise(box[::-1], 2), np.zeros_like(padded_rows(dims, 2))
    inside, part = overlap(dims, box, at)
    expected[inside] = tile[part]
    body = f"""{copy("tile", "source", tile.nbytes, 32, to_shared=True)}
        tme.store %tile, %desc box {box} at {at} : {DESC}
        {FINISH_STORES}"""
    text = program(
        body,
        {"source": tile.nbytes},
        {"out": expected.nbytes},
        shared={"tile": tile.nbytes},
        host=encode("desc", "f16", "out", expected, dims),
        passed={"desc": DESC},
    )
    return text, [as_bytes(tile)], as_bytes(expected)


def check(case):
    text, inputs, expected = case
    np.testing.assert_array_equal(musair.compile(text)(*inputs), expected)


@pytest.mark.parametrize(("dims", "box", "at"), BOXES)
def test_a_load_fills_what_lies_outside(dims, box, at):
    check(load_case("f16", dims, box, at))


@pytest.mark.parametrize("element", ELEMENTS)
def test_every_element_type_is_loaded(element):
    check(load_case(element, *BOXES[1]))


def test_a_box_may_lie_wholly_outside():
    check(load_case("f32", [20, 5], [16, 8], [-16, -8]))


@pytest.mark.parametrize(("dims", "box", "at"), BOXES)
def test_a_store_is_clipped(dims, box, at):
    check(store_case(dims, box, at))


@pytest.mark.parametrize(
    ("kind", "at_run_time"), [("tile", False), ("tile", True), ("bulk", False)]
)
def test_every_swizzle_places_bytes_as_the_table_says(kind, at_run_time):
    check(swizzle_case(kind, at_run_time=at_run_time))


def by_pointer_case(box="[%width, 4]", setup="", rank=2):
    """The descriptor is a copy in global memory, and the box is a run-time value."""
    data = noise([6, 16], 4)
    body = f"""{START}
        %width = arith.shli %grid, %c3 : i32
        tme.load %tile, %where box {box} at {[3, 1, 0][:rank]} barrier %c1 bytes %c128 : {GLOBAL}
        {FINISH_LOADS}
        {copy("out", "tile", 128, 32, to_shared=False)}"""
    host = f"""{encode("desc", "f32", "data", data, [16, 6])}
        %held = memref.alloca() : memref<{DESC}>
        memref.store %desc, %held[] : memref<{DESC}>
        %copy = musa.malloc() : memref<{DESC}, 1>
        musa.memcpy host_to_device %copy, %held : memref<{DESC}, 1>, memref<{DESC}>
        %where = musa.pointer_of %copy : memref<{DESC}, 1> -> {GLOBAL}
        {setup}"""
    text = program(
        f"%grid = simt.grid_dim x : i32\n{body}",
        {"data": data.nbytes},
        {"out": 128},
        shared={"tile": 128},
        host=host,
        passed={"where": GLOBAL},
    )
    return text, [as_bytes(data)], as_bytes(data[1:5, 3:11])


def test_a_descriptor_may_be_passed_by_pointer():
    check(by_pointer_case())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"setup": f"musa.memset %copy, %nothing : memref<{DESC}, 1>"}, "not an encoded tensor"),
        ({"box": "[%width, 4, 1]", "rank": 3}, "has rank 3, but its descriptor has rank 2"),
        ({"box": "[%grid, 4]"}, "at least 32 bytes"),
    ],
)
def test_a_bad_descriptor_or_box_is_a_fault(options, message):
    with pytest.raises(Fault, match=message) as fault:
        check(by_pointer_case(**options))
    assert fault.value.kind == "invalid-access"


def im2col_case(image, padding, stride, dilation, tap, output, first, swizzle=()):
    """Lists are in the order w, h, d. `first` is the number of the first output pixel."""
    pixels, channels, first_channel = 24, 16, 8
    data = noise([2, *image[::-1], 16], 2)
    expected = np.full((pixels, channels), FILL % 2**16, np.uint16)
    for row in range(pixels):
        *place, n = np.unravel_index(first + row, [*output, 100], order="F")
        source = np.array(place) * stride - padding + np.multiply(tap, dilation)
        if n < 2 and (source >= 0).all() and (source < image).all():
            expected[row, :8] = data[(n, *source[::-1])][first_channel:]
    raw = np.zeros(expected.nbytes, np.int8)
    raw[swizzled(np.arange(raw.size), *(swizzle or [0]))] = as_bytes(expected)
    at = [first_channel, *map(int, np.unravel_index(first, [*output, 100], order="F"))]
    body = f"""{START}
        tme.load_im2col %tile, %desc box {[channels, pixels]} at {at} tap {tap} output {output}
            params %conv barrier %c1 bytes %c{raw.size}
            {f"swizzle {swizzle}" * bool(swizzle)} : {DESC}
        {FINISH_LOADS}
        {copy("out", "tile", raw.size, 32, to_shared=False)}"""
    host = f"""{encode("desc", "f16", "data", data, [16, *image, 2])}
        %conv = musa.encode_im2col padding {padding} stride {stride} dilation {dilation}"""
    text = program(
        body,
        {"data": data.nbytes},
        {"out": raw.size},
        shared={"tile": raw.size},
        host=host,
        passed={"desc": DESC, "conv": "!musa.im2col_params"},
    )
    return text, [as_bytes(data)], raw


IM2COLS = [
    ([20], [2], [2], [1], [0], [11], 3),
    ([7, 5], [1, 2], [1, 2], [2, 1], [2, 0], [5, 4], 13),
    ([7, 5], [1, 1], [1, 1], [1, 1], [0, 2], [7, 5], 30, [16, 256, 256]),
    ([4, 3, 3], [1, 0, 2], [2, 1, 1], [1, 1, 2], [1, 1, 2], [2, 2, 3], 5),
]


@pytest.mark.parametrize("geometry", IM2COLS)
def test_im2col_gathers_what_a_tap_sees(geometry):
    check(im2col_case(*geometry))


def spelled_out(case, tensor, window=""):
    """The case with its copy written as the `ref` op that takes the tensor's fields."""
    text, inputs, expected = case
    fields = f"%tile, {tensor} fill %fill"
    for pattern, replacement in {
        r"tme.load %tile, %desc (.*) barrier %c1 bytes (%c\d+)\s+prefetch.*": (
            rf"ref.phase_expect %c1 bytes \2\nref.box_copy load barrier %c1 {fields} \1"
        ),
        r"tme.load_im2col %tile, %desc (.*)\s+params.* bytes (%c\d+)\s+:.*": (
            rf"ref.phase_expect %c1 bytes \2\nref.im2col_copy barrier %c1 {fields} \1 {window}"
        ),
        "(tme.barrier_init)": (
            rf"%fill = arith.constant {FILL} : i64\n%two = arith.constant 2 : i32\n\1"
        ),
    }.items():
        text = re.sub(pattern, replacement, text)
    assert "tme.load" not in text
    return text, inputs, expected


def test_a_copy_may_spell_out_its_tensor():
    check(
        spelled_out(load_case("f16", *BOXES[1]), "%tensor element %two dims [20, 5] strides [96]")
    )


def test_an_im2col_copy_may_spell_out_its_tensor_and_window():
    tensor = "%data element %two dims [16, 7, 5, 2] strides [32, 224, 1120]"
    window = "padding [1, 2] step [1, 2] dilation [2, 1]"
    check(spelled_out(im2col_case(*IM2COLS[1]), tensor, window))


def edited(case, old, new):
    text, inputs, expected = case
    assert old in text
    return text.replace(old, new), inputs, expected


def test_a_copy_refuses_an_interleaved_tensor():
    case = edited(load_case("f16", *BOXES[2]), "fill %desc_fill", "fill %desc_fill interleave 16")
    with pytest.raises(Fault, match="a copy needs a descriptor with no interleave"):
        check(case)


def test_im2col_parameters_must_have_the_rank_of_the_copy():
    lists = "padding [2] stride [2] dilation [1]", "padding [2, 0] stride [2, 1] dilation [1, 1]"
    with pytest.raises(Fault, match="has 1 spatial dimensions, but its parameters have 2"):
        check(edited(im2col_case(*IM2COLS[0]), *lists))


def test_the_descriptor_of_every_lane_is_checked():
    spoil = f"""%is_odd_one = arith.cmpi eq, %thread, %c3 : i32
        %chosen = arith.select %is_odd_one, %data, %where : {GLOBAL}
        tme.load %tile, %chosen"""
    with pytest.raises(Fault, match="not an encoded tensor") as fault:
        check(edited(by_pointer_case(), "tme.load %tile, %where", spoil))
    assert fault.value.actors[0].thread == (3, 0, 0)


def test_an_uninitialized_descriptor_is_a_fault():
    case = edited(by_pointer_case(), f"memref.store %desc, %held[] : memref<{DESC}>", "")
    with pytest.raises(Fault, match="an uninitialized value is used as an operand"):
        check(case)


def test_a_stride_may_need_more_than_32_bits():
    case = edited(load_case("i8", [20, 5], [32, 2], [0, 0]), "strides [48]", f"strides [{2**32}]")
    with pytest.raises(Fault, match=f"byte {2**32}"):
        check(case)


def pipeline_case(protocol):
    """Four warps sum five rows, which the first loads one after another into one tile."""
    data = np.random.default_rng(2).integers(-99, 99, (5, 128), np.int32)
    load = f"tme.load %tile, %desc box [128, 1] at [0, %row] barrier %c1 {{}} : {DESC}"
    issue, release = {
        # The manual's: the copy announces its bytes, and they are given back after use.
        "manual": (load.format("bytes %c512"), "tme.barrier_dec_trans %c1 bytes %c512"),
        # That of vendor code: bytes are announced apart, and never given back.
        "vendor": ("tme.barrier_add_trans %c1 bytes %c512\n" + load.format(""), ""),
    }[protocol]
    body = f"""
        %is_first = arith.cmpi ult, %thread, %c32 : i32
        scf.if %is_first {{
          tme.barrier_init %c1 warps %c4
        }}
        simt.barrier
        %offset = arith.muli %thread, %c4 : i32
        %mine = musa.ptr_add %tile, %offset : {SHARED}, i32
        %sum = scf.for %row = %c0 to %c5 step %c1 iter_args(%partial = %c0) -> (i32) : i32 {{
          scf.if %is_first {{
            {issue}
          }}
          {FINISH_LOADS}
          %x = simt.load %mine : {SHARED} -> i32
          %next = arith.addi %partial, %x : i32
          scf.if %is_first {{
            {release}
          }}
          simt.barrier
          scf.yield %next : i32
        }}
        %result = musa.ptr_add %out, %offset : {GLOBAL}, i32
        simt.store %sum, %result : i32, {GLOBAL}"""
    text = program(
        body,
        {"data": data.nbytes},
        {"out": 512},
        block=128,
        shared={"tile": 512},
        host=encode("desc", "i32", "data", data, [128, 5]),
        passed={"desc": DESC},
    )
    return text, [as_bytes(data)], as_bytes(data.sum(0, np.int32))


@pytest.mark.parametrize("protocol", ["manual", "vendor"])
def test_both_barrier_protocols_run_in_a_loop(protocol):
    check(pipeline_case(protocol))


@pytest.mark.parametrize(("first", "lanes"), list(product((0, 1), (1, 32))))
def test_an_arrival_counts_once_a_warp_and_gives_its_phase(first, lanes):
    body = f"""
        %id = arith.addi %c62, %c1 : i32
        tme.barrier_init %id warps %c2 phase %c{first}
        simt.barrier
        tme.barrier_wait %id phase %c{1 - first}
        %takes_part = arith.cmpi ult, %thread, %c{lanes} : i32
        scf.for %round = %c0 to %c6 step %c1 : i32 {{
          scf.if %takes_part {{
            %phase = tme.barrier_arrive %id
            %offset = arith.muli %round, %c4 : i32
            %slot = musa.ptr_add %out, %offset : {GLOBAL}, i32
            simt.store %phase, %slot : i32, {GLOBAL}
          }}
        }}"""
    phases = musair.compile(program(body, {}, {"out": 24}))().view(np.int32)
    assert phases.tolist() == [(first + arrival // 2) % 2 for arrival in range(6)]
