"""Prints all that defines each op. With an argument, each is defined only when it is asked for."""

import re
import sys

from musair.tools.start_up import hasten_imports, hasten_xdsl

if sys.argv[1:]:
    hasten_imports()
hasten_xdsl()

from musair.driver.context import make_context  # noqa: E402
from musair.driver.universe import OUR_DIALECTS  # noqa: E402
from musair.upstream import DIALECTS  # noqa: E402

context = make_context()
ops = [op for name in (*DIALECTS, *OUR_DIALECTS) for op in context.get_dialect(name).operations]
print(sum(not isinstance(vars(op).get("get_irdl_definition"), classmethod) for op in ops) > 200)
entrances = ["traits", "parse", "print", "verify_", "get_irdl_definition"]
for number, op in enumerate(ops):
    getattr(op, entrances[number % len(entrances)])
    members = {name: getattr(each, "__func__", each) for name, each in sorted(vars(op).items())}
    traits = sorted(type(trait).__name__ for trait in op.traits)
    print(re.sub(r"0x\w+", "", f"{op.name} {members} {op.get_irdl_definition()} {traits}"))
