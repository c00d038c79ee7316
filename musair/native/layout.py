"""The records that Python and the compiled code share. Every field is a 64-bit word."""

from __future__ import annotations

from enum import IntEnum, auto

from xdsl.ir import Attribute

from musair.dialects import musa, ref
from musair.dialects.musa import PointerType, Space, size_of
from musair.dialects.musa.data_layout import round_up
from musair.flat.control_flow import Instruction
from musair.hardware.targets import ASYNC_BARRIER_IDS
from musair.native.planning.stages import Region, StagePlan
from musair.native.representation import shape_of
from musair.runtime.barriers import BARRIER_STATE
from musair.runtime.buffers import DYNAMIC, BufferPlan, Sliced
from musair.runtime.device import Launch

WORD = 8
CACHE_LINE = 64
NO_INSTRUCTION = -1


class Status(IntEnum):
    """Why compiled code returns."""

    DONE = 0
    # The block could go on, but gives others a turn.
    PAUSED = auto()
    # No thread of the block can ever go on.
    STUCK = auto()
    STOPPED = auto()
    # One thread cannot do `FrameField.INSTRUCTION`, and has left its operands in the report.
    FAULT = auto()
    # The collective with the op `FrameField.INSTRUCTION` is left to the interpreter.
    HANDED_OVER = auto()


class LaunchField(IntEnum):
    """The addresses of symbols, and then the arguments, follow."""

    # Workers keep changing this, so it has a cache line to itself.
    NEXT_BLOCK = 0
    BLOCKS = CACHE_LINE // WORD
    BLOCKS_PER_CLAIM = auto()
    GRID_X = auto()
    GRID_Y = auto()
    GRID_Z = auto()
    SHARED_BYTES = auto()
    DYNAMIC_BYTES = auto()
    IS_COOPERATIVE = auto()
    MUST_STOP = auto()
    MUST_PAUSE = auto()
    # With one worker, atomics need not lock the bus.
    IS_ALONE = auto()
    # Tables of `BufferField`s, each with its length.
    BLOCK_BUFFERS = auto()
    BLOCK_BUFFER_COUNT = auto()
    WINDOWS = auto()
    WINDOW_COUNT = auto()
    ADOPTED = auto()
    ADOPTED_COUNT = auto()
    END = auto()


class BufferField(IntEnum):
    """Thread t has byte b at `HOST + (frame & IN_FRAME) + t * THREAD_STEP + b`."""

    BASE = 0
    READABLE = auto()
    WRITABLE = auto()
    HOST = auto()
    IN_FRAME = auto()
    THREAD_STEP = auto()
    # One bit, as `space_bit` gives it.
    SPACE = auto()


class FrameField(IntEnum):
    """The start of a frame, which holds all the state of one running block."""

    IS_RUNNING = 0
    BLOCK = auto()
    BLOCK_X = auto()
    BLOCK_Y = auto()
    BLOCK_Z = auto()
    # The blocks that this frame has claimed and not started.
    NEXT_BLOCK = auto()
    END_BLOCK = auto()
    INSTRUCTION = auto()
    THREAD = auto()
    END = auto()


BUFFER_BYTES = len(BufferField) * WORD
MEMORY_OPS = (ref.LoadOp, ref.StoreOp, ref.GatherOp, ref.ScatterOp, ref.AtomicOp, ref.AtomicCasOp)
_MULTIPLIES = (ref.MmaOp, ref.MmaAsyncOp, ref.ConvAsyncOp)


def space_bit(space: Space) -> int:
    return 1 << list(Space).index(Space.GLOBAL if space is Space.HOST else space)


def pointer_place(instruction: Instruction) -> int:
    """Which operand of a memory op is its pointer. That pointer's origin is the last."""
    return 1 if isinstance(instruction.op, ref.StoreOp | ref.ScatterOp) else 0


class Report:
    """Where one thread's operands lie when the interpreter is to see them. Vectors are left out."""

    def __init__(self, instruction: Instruction, types: list[Attribute]) -> None:
        places = [
            n for n, register in enumerate(instruction.inputs) if not shape_of(types[register])
        ]
        if isinstance(instruction.op, MEMORY_OPS):
            places = [pointer_place(instruction), len(instruction.inputs) - 1]
        self.offsets: dict[int, int] = {}
        self.size = 0
        for place in places:
            self.offsets[place] = self.size
            self.size += round_up(size_of(types[instruction.inputs[place]]), WORD)


class FrameLayout:
    """The offsets in the launch record and in a frame, for one kernel and one shape of block."""

    def __init__(self, launch: Launch, plan: StagePlan) -> None:
        self.plan = plan
        # The image itself would keep the kernel alive, and so the code that was compiled for it.
        self.symbol_ops = launch.kernel.image.symbols
        self.warp_size = launch.runtime.target.warp_size
        self.warps = -(-plan.threads // self.warp_size)
        # The last gang may reach past the last thread.
        self._lanes = round_up(plan.threads, plan.gang)
        # And its lanes that are not active may reach this far past the ends of a buffer.
        self._margin = plan.gang * WORD
        self.buffers = BufferPlan(launch).buffers
        self.dynamic = self.buffers.get(DYNAMIC)
        self.instructions = [
            s for at in plan.basic_blocks for s in (*at.instructions, *filter(None, [at.end]))
        ]
        self.instruction_numbers = {
            instruction: number for number, instruction in enumerate(self.instructions)
        }
        self._end = LaunchField.END * WORD
        self._lay_out_launch()
        self.launch_bytes, self._end = self._end, FrameField.END * WORD
        self._lay_out_frame()

    def _take(self, size: int, alignment: int = CACHE_LINE) -> int:
        start = round_up(self._end, alignment)
        self._end = start + size
        return start

    def _lay_out_launch(self) -> None:
        flat = self.plan.flat
        ops = (
            instruction.op
            for instruction in flat.instructions()
            if isinstance(instruction.op, musa.SymbolAddressOp)
        )
        names = dict.fromkeys(op.symbol.root_reference.data for op in ops)
        self.symbols = {
            name: self._take(WORD, WORD)
            for name in names
            if self.symbol_ops[name] not in self.buffers
        }
        self.arguments = {
            register: self._take(size_of(flat.types[register]), WORD)
            for register in self.plan.values.arguments
        }

    def _lay_out_frame(self) -> None:
        plan, types = self.plan, self.plan.flat.types
        reports = [Report(instruction, types).size for instruction in self.instructions]
        self.report_bytes = max(
            (Report(collective.instruction, types).size for collective in plan.collectives),
            default=0,
        )
        self.reports = self._take(max([*reports, plan.threads * self.report_bytes]))
        multiplies = [
            instruction.op
            for instruction in self.instructions
            if isinstance(instruction.op, _MULTIPLIES)
        ]
        self.matrices = self._take(max(map(_matrix_bytes, multiplies), default=0))
        # For the pointers among the arguments, the addresses of their `BufferField`s.
        self.records = {
            register: self._take(WORD, WORD)
            for register in plan.values.arguments
            if isinstance(types[register], PointerType)
        }
        # The gap keeps the same thread's values out of the same set of the cache.
        self.registers = {
            register: self._take(self._lanes * size_of(types[register]) + CACHE_LINE)
            for register in plan.stored
        }
        # From here on, all is zero when a block starts.
        self.row_bytes = max(16, 1 << (self.warps * self.warp_size // 8 - 1).bit_length())
        self.rows = self._take(plan.row_count * self.row_bytes)
        # Every op that acts on an async barrier names it by this operand.
        has_barriers = any(hasattr(instruction.op, "barrier") for instruction in self.instructions)
        self.barrier_count = barriers = ASYNC_BARRIER_IDS.stop if has_barriers else 0
        self.barriers = self._take(barriers * BARRIER_STATE.itemsize)
        self.credits = self._take(barriers * self.warps * WORD)
        self.waits = self._take(self.warps * 2 * WORD if has_barriers else 0)
        self._take(self._margin)
        self._lay_out_buffers()
        # Dynamic shared memory comes last, so that its size does not shape the code.
        if self.dynamic:
            self.places[self.dynamic] = self._take(0), 0, 1
        self.frame_bytes = self._take(0) + self._margin

    def _lay_out_buffers(self) -> None:
        """`places` has each start in the frame, and the steps of a thread and of a byte."""
        self.places: dict[Sliced, tuple[int, int, int]] = {}
        threads, regions = self._lanes, {}
        arrays = self.plan.values.plain_arrays()
        in_gangs = {
            self.plan.values.allocation(instruction.origins[-1])
            for stage in self.plan.stages
            if isinstance(stage, Region) and stage.has_gangs
            for basic_block in stage.basic_blocks
            for instruction in basic_block.instructions
            if isinstance(instruction.op, MEMORY_OPS)
        }
        for key, buffer in self.buffers.items():
            if key is DYNAMIC:
                continue
            if buffer.space is not Space.LOCAL:
                if buffer.region not in regions:
                    regions[buffer.region] = self._take(buffer.pitch)
                self.places[buffer] = regions[buffer.region] + buffer.start, 0, 1
            elif isinstance(key, Instruction) and key in arrays and key in in_gangs:
                # The threads' copies of an element lie side by side, so a gang loads one vector.
                scale = threads + CACHE_LINE // arrays[key]
                self.places[buffer] = self._take(buffer.pitch * scale), arrays[key], scale
            else:
                self.places[buffer] = self._take(buffer.pitch * threads), buffer.pitch, 1


def _matrix_bytes(op: ref.MmaOp | ref.MmaAsyncOp | ref.ConvAsyncOp) -> int:
    """Room for both factors and their product, with 4 bytes an element and a spare row of B."""
    m, n = op.layout.layout.shape
    k = op.a_layout.layout.shape[1] if isinstance(op, ref.MmaOp) else op.depth.value.data
    return 4 * (m * k + (k + 1) * n + m * n)
