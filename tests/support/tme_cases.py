"""Programs of TME copies, each with its inputs and what it must give."""

import numpy as np

from support.engines import DESC, GLOBAL, SHARED, as_bytes, copy, moved, program
from support.golden import table

START = "tme.barrier_init %c1 warps %c1\nsimt.barrier"
FINISH_LOADS = "%phase = tme.barrier_arrive %c1\ntme.barrier_wait %c1 phase %phase"
FINISH_STORES = "tme.store_commit\ntme.store_wait\ntme.flush_l2"
FILL = 0x0807060504030201


def noise(shape, size=1):
    count = int(np.prod(shape)) * size
    return (
        np.random.default_rng(1).integers(0, 256, count, np.uint8).view(f"u{size}").reshape(shape)
    )


def encode(name, element, base, storage, dims):
    strides = f"strides {list(storage.strides[-2::-1])}" if len(dims) > 1 else ""
    return f"""
        %{name}_fill = arith.constant {FILL} : i64
        %{name} = musa.encode_tensor {element}, %{base} dims {dims} {strides}
            fill %{name}_fill : {GLOBAL}"""


def swizzle_case(kind, *, at_run_time):
    """Each block loads with one mode, copies the raw tile out, and stores it back with TME."""
    modes = table("swizzle")["modes"]
    data = noise([32, 256])
    # The tile starts off the period, so only a swizzle of absolute addresses gives this.
    start, raw = 256, np.zeros((len(modes), 12288), np.uint8)
    for image, mode in zip(raw, modes, strict=True):
        period, granule = mode["period_bytes"], mode["granularity"]
        logical = start + np.arange(data.size)
        physical = np.ravel(mode["granule_address"])[logical % period // granule]
        image[logical // period * period + physical + logical % granule] = data.ravel()
    steps = []
    for index, mode in enumerate(modes):
        numbers = [mode[key] for key in ("granularity", "stride", "line")]
        swizzle = "swizzle [%g, %s, %l]" if at_run_time else f"swizzle {numbers}"
        load, store = {
            "tile": (
                f"tme.load %start, %from box [256, 32] at [0, 0] barrier %c1 bytes %c8192 "
                f"{swizzle} : {DESC}",
                f"tme.store %start, %to box [256, 32] at [0, {32 * index}] {swizzle} : {DESC}",
            ),
            "bulk": (
                f"tme.load_bulk %start, %data bytes %c8192 barrier %c1 {swizzle}",
                f"{moved('there', 'back', 8192 * index)}\n"
                f"tme.store_bulk %start, %there bytes %c8192 {swizzle}",
            ),
        }[kind]
        steps.append(
            f"""%is{index} = arith.cmpi eq, %block, %c{index} : i32
            scf.if %is{index} {{
              %g = arith.addi %zero, %c{numbers[0]} : i32
              %s = arith.addi %zero, %c{numbers[1]} : i32
              %l = arith.addi %zero, %c{numbers[2]} : i32
              {load}
              {FINISH_LOADS}
              {moved("mine", "raw", 8192 * index)}
              {copy("mine", "start", 8192, 32, to_shared=False)}
              {store}
              {FINISH_STORES}
            }}"""
        )
    body = f"""{START}
        %block = simt.block_id x : i32
        %zero = simt.block_id y : i32
        {moved("start", "tile", start, SHARED)}
        {chr(10).join(steps)}"""
    back = np.tile(data, (len(modes), 1))
    text = program(
        body,
        {"data": data.size},
        {"raw": back.size, "back": back.size},
        grid=len(modes),
        shared={"tile": 12288},
        host=encode("from", "i8", "data", data, [256, 32])
        + encode("to", "i8", "back", back, [256, len(back)]),
        passed={"from": DESC, "to": DESC},
    )
    return text, [as_bytes(data)], (as_bytes(raw[:, start : start + 8192]), as_bytes(back))
