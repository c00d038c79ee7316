"""Prints what seeded edits and walks give. With an argument, xDSL is patched first."""

import copy
import dataclasses
import pickle
import random
import sys

if sys.argv[1:]:
    import musair.upstream.patches.core.speed  # noqa: F401

from xdsl import irdl
from xdsl.dialects import arith, builtin, cf, memref, test
from xdsl.ir import Block, Region
from xdsl.rewriter import Rewriter


def state(module):
    number = {op: at for at, op in enumerate(module.walk())}
    for op in number:
        uses = [[(number.get(u.operation), u.index) for u in r.uses] for r in op.results]
        yield op.name, number.get(op.parent_op()), uses, [each.name_hint for each in op.results]
        yield [number.get(each.owner) for each in op.operands], list(op.properties)


def edit(rng, module):
    ops = list(module.walk())[1:]
    op, values = rng.choice(ops), [value for each in ops for value in each.results]
    a, b = rng.choice(values), rng.choice(values)
    group = rng.choice([a, a, [a], [a, b], None, (), a.owner])
    match rng.randrange(10):
        case 0:
            made = arith.AddiOp.build(operands=[group, b], result_types=[a.type])
        case 1:
            made = test.TestOp([a, b], [a.type], regions=[Region([Block([op.clone()]), Block()])])
        case 2:
            made = op.clone({a: b}, clone_name_hints=rng.random() < 0.5)
        case 3:
            made = arith.SelectOp(a, b, b)
            made.result.name_hint = "chosen"
            print(made.cond is a, made.rhs is b, made.results[:1].types == (b.type,))
        case 4:
            return a.replace_all_uses_with(b)
        case 5:
            return None if op.regions or op.prev_op is None or a.uses else Rewriter.erase_op(op)
        case 6:
            return op.parent.add_op(rng.choice([module, op]))
        case 7:
            made = memref.AllocOp.build(operands=[group, [a, b]], result_types=[a.type])
            print(made.properties, len(made.symbol_operands))
        case 8:
            target = rng.choice([op.parent, [op.parent], None])
            made = cf.BranchOp.build(operands=[group], successors=[target])
        case _:
            order = {"reverse": rng.random() < 0.5, "region_first": rng.random() < 0.5}
            return print([ops.index(each) for each in module.body.walk(**order)])
    return op.parent.insert_op_after(made, op)


for seed in range(20):
    rng = random.Random(seed)
    module = builtin.ModuleOp([arith.ConstantOp.from_int_and_width(n, 32) for n in range(3)])
    for _ in range(40):
        try:
            edit(rng, module)
        except ValueError as error:
            print(str(error).partition("\n")[0])
    print(*state(module))

shaped = builtin.TensorType(builtin.i32, [2, 3])
print(len({shaped, builtin.TensorType(builtin.i32, [2, 3])}), shaped.get_shape())
print(list(vars(pickle.loads(pickle.dumps(shaped)))))


hints = [builtin.AnyFloat, builtin.IntegerAttr[builtin.I32], builtin.IndexType | builtin.I1]
for first in hints:
    for second in hints:
        either = irdl.AnyOf.get(irdl.irdl_to_attr_constraint(first), second)
        print(irdl.OperandDef(either))
for one in (builtin.f32, builtin.IndexType(), shaped, builtin.SymbolRefAttr("a", ["b"])):
    print(repr(one), one.__match_args__, [field.name for field in dataclasses.fields(one)])
    print(one == one.new(one.parameters), one == builtin.f16, hash(one) == hash(copy.copy(one)))
    try:
        one.shape = None
    except dataclasses.FrozenInstanceError as error:
        print(error)
