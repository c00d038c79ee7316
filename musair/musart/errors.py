"""The error codes that calls give."""

from __future__ import annotations

import re

from musair.cpp.toolchain import INCLUDE
from musair.diagnostics import FaultKind
from musair.runtime.errors import ApiError

# By their names after `musaError`.
ERROR_CODES = {
    name: int(code)
    for name, code in re.findall(
        r"musaError(\w+), (\d+)", (INCLUDE / "musair/errors.def").read_text()
    )
}


class Refusal(ApiError):
    """`message` is shown only for a `<<<...>>>` whose error the program never asks for."""

    def __init__(self, code: str = "InvalidValue", message: str = "") -> None:
        super().__init__(code, FaultKind.INVALID_LAUNCH, message, None)


def require(condition: object, code: str = "InvalidValue", message: str = "") -> None:
    if not condition:
        raise Refusal(code, message)
