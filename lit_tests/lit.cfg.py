# ruff: noqa: F821  (lit defines `config` and `lit_config`)
from pathlib import Path

import musair.testing

musair.testing.configure_lit(config, lit_config)
config.name = "musair"
config.environment["MUSAIR_VERIFY_EACH"] = "1"
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = str(Path(__file__).parent.parent / "build" / "lit")
