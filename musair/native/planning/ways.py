"""The way in which a region is run: once for all threads, by gangs, or thread by thread."""

from __future__ import annotations

from xdsl.ir import Attribute

from musair.dialects import ref
from musair.dialects.musa import size_of
from musair.flat.control_flow import BasicBlock, Edge, Instruction
from musair.flat.operands import integers_in, is_plain
from musair.native.planning.loops import Loop
from musair.native.planning.stages import NARROW_GANG, Region, StagePlan
from musair.native.planning.walks import as_array_walk
from musair.native.representation import is_scalar, register_type, shape_of
from musair.upstream import vector

# To run so many ops for nothing costs less than to find out whether any lane needs them.
_SHORT_ARM = 6
# The code of single threads compiles several times faster, which for so many ops is felt.
_LONG_KERNEL = 400


def _instructions(basic_blocks: list[BasicBlock]) -> list[Instruction]:
    return [each for basic_block in basic_blocks for each in basic_block.instructions]


def _loops(plan: StagePlan, region: Region) -> list[Loop]:
    return [plan.loops[each] for each in region.basic_blocks if each in plan.loops]


def _is_common(plan: StagePlan, region: Region) -> bool:
    targets = (target for each in region.basic_blocks for target in each.successors())
    return (
        bool(plan.common)
        and plan.common.issuperset(region.touched - plan.values.invariant)
        and all(plan.common.issuperset(target.parameters) for target in targets)
        and all(plan.values.is_harmless(each) for each in _instructions(region.basic_blocks))
        and not any(loop.turn and not loop.is_scheduled for loop in _loops(plan, region))
    )


def _is_short(type: Attribute) -> bool:
    return shape_of(type) in ((2,), (4,)) and register_type(type).bits in (8, 16, 32, 64)


def _moves_elements(instruction: Instruction) -> bool:
    if instruction.op_class is vector.ExtractOp:
        position = integers_in(instruction, "static_position")
        return len(position) == 1 and position[0] >= 0
    return instruction.op_class in (ref.LoadOp, ref.StoreOp, vector.FromElementsOp)


def _has_only_short_vectors(plan: StagePlan, region: Region) -> bool:
    """Such as C++'s `float4`, on their way between memory and scalars in one basic block."""
    vectors = {register for register in region.touched if not is_scalar(plan.flat.types[register])}
    if not vectors or not all(_is_short(plan.flat.types[register]) for register in vectors):
        return not vectors
    for basic_block in region.basic_blocks:
        passed = (s for edge in basic_block.edges for s in (*edge.arguments, *edge.target.live_in))
        if not vectors.isdisjoint((*basic_block.parameters, *basic_block.live_in, *passed)):
            return False
    return all(
        vectors.isdisjoint((*each.operands, *each.results)) or _moves_elements(each)
        for each in _instructions(region.basic_blocks)
    )


def _suits_gangs(plan: StagePlan, region: Region) -> bool:
    loops = _loops(plan, region)
    return (
        plan.threads >= NARROW_GANG
        and not (plan.is_quick and plan.length > _LONG_KERNEL)
        # Lanes in step would spoil one another's tries.
        and not any(loop.retries for loop in loops)
        # A thread that has or copies long vectors of its own makes better use of the CPU's.
        and all(each.op_class is not ref.CopyAsyncOp for each in _instructions(region.basic_blocks))
        and _has_only_short_vectors(plan, region)
        and not any(map(plan.mostly_gathers, loops))
    )


def choose_ways(plan: StagePlan) -> None:
    for stage in plan.stages:
        if isinstance(stage, Region):
            stage.is_common = _is_common(plan, stage)
            stage.has_gangs = not stage.is_common and _suits_gangs(plan, stage)
            if not (stage.has_gangs or plan.is_quick):
                walks = (as_array_walk(plan.values, loop) for loop in _loops(plan, stage))
                stage.walks = {walk.body: walk for walk in walks if walk}


def short_arm(plan: StagePlan, edge: Edge) -> tuple[list[Instruction], Edge]:
    """The few harmless ops that lie on this way alone, and the edge after them."""
    arm = edge.target
    is_short = (
        len(plan.incoming[arm]) == len(arm.edges) == 1
        and not (arm.parameters or arm in plan.loops)
        and len(arm.instructions) <= _SHORT_ARM
        and all(plan.values.is_harmless(each) for each in arm.instructions)
    )
    return (arm.instructions, arm.edges[0]) if is_short else ([], edge)


def last_stores(plan: StagePlan, region: Region, join: BasicBlock) -> list[Instruction]:
    """If two or more ways to `join` end with stores of the lanes side by side: those stores."""
    stores = []
    for arm, _ in plan.incoming[join]:
        effects = [each for each in arm.instructions if not plan.values.is_harmless(each)]
        if (
            not effects
            or len(arm.edges) > 1
            or arm.index >= join.index
            or arm not in region.basic_blocks
        ):
            continue
        if isinstance(op := effects[-1].op, ref.StoreOp) and not op.is_strong:
            pointer, type = effects[-1].operands[1], op.value.type
            stride = plan.strides.seen(pointer, plan.originals[arm])
            if (
                is_scalar(type)
                and stride.delta == size_of(type)
                and not plan.values.allocation(pointer)
            ):
                stores.append(effects[-1])
    types = {plan.flat.types[each.operands[0]] for each in stores}
    return stores if len(stores) > 1 and len(types) == 1 and not plan.is_quick else []


def writes_of(region: Region) -> list[Instruction]:
    """With the fences and volatile loads, after which others' writes must be seen."""
    return [
        each
        for each in _instructions(region.basic_blocks)
        if (each.origins or each.op_class is ref.FenceOp) and not is_plain(each, ref.LoadOp)
    ]


def repeated_gathers(plan: StagePlan, region: Region) -> list[Instruction]:
    """The loads in loops at addresses that stay, if all buffers that are written are known."""
    values = plan.values

    def has_known_buffer(access: Instruction) -> bool:
        origin = access.origins[-1]
        return origin in values.invariant and not values.may_be_local(origin)

    if plan.is_quick or not all(
        (is_plain(each, ref.StoreOp) or each.op_class in (ref.AtomicOp, ref.AtomicCasOp))
        and has_known_buffer(each)
        for each in writes_of(region)
    ):
        return []
    looping = {s for o in _loops(plan, region) if not o.is_scheduled for s in o.basic_blocks}
    changing = {register for each in looping for register in each.parameters}
    changing.update(s for at in looping for each in at.instructions for s in each.results)
    return [
        each
        for at in region.basic_blocks
        if at in looping
        for each in at.instructions
        if is_plain(each, ref.LoadOp)
        and each.operands[0] not in changing
        and plan.strides.seen(each.operands[0], plan.originals[at]).delta is None
        and is_scalar(plan.flat.types[each.results[0]])
        and has_known_buffer(each)
    ]
