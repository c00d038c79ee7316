"""lit's shell tests, in which a FileCheck that gave no verdict is never taken for one."""

from typing import Any

import lit.formats  # type: ignore[import-untyped]
import lit.Test  # type: ignore[import-untyped]

from musair.tools.filecheck.options import INSTALL_LLVM


class ShellTest(lit.formats.ShTest):  # type: ignore[misc]
    def execute(self, test: Any, lit_config: Any) -> Any:
        result = super().execute(test, lit_config)
        if INSTALL_LLVM in result.output:
            # `not`, `||` and XFAIL would each make a success of the refusal.
            result.code = lit.Test.UNRESOLVED if test.isExpectedToFail() else lit.Test.FAIL
        return result
