"""`pytest --engine native` reruns the tests that call `musair.compile` on the native engine.

The interpreter runs each program first. What only its checker finds stands; otherwise the test
gets the results, the printed text or the fault of the native engine.
"""

import gc
import os
import signal
import warnings
import zlib

import pytest

from musair.diagnostics import Fault, MusairWarning
from musair.driver import program as driver
from musair.driver.passes import VERIFY_VARIABLE
from musair.runtime.options import ENGINES
from musair.support.cache import SWITCH_VARIABLE, caching

run_program = driver.run_program


def pytest_addoption(parser):
    parser.addoption("--engine", choices=list(ENGINES), default="interpreter")


def pytest_configure():
    os.environ[VERIFY_VARIABLE] = "1"
    # A shell starts background jobs with SIGINT ignored, and every child would inherit that.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    # The modules and the tests live until exit, and IR is many small objects. Looking through all
    # of them as often as Python would is time lost.
    gc.freeze()
    gc.set_threshold(100_000)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """The folder of an empty cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv(SWITCH_VARIABLE, raising=False)
    return tmp_path / "cache" / "musair"


@pytest.fixture(autouse=True)
def no_entries_unless_asked(request):
    """Tests patch musair, which no key shows. The commands that they start do use the cache."""
    with caching("cache" in request.fixturenames):
        yield


def _fault_of(program, arguments, options):
    try:
        run_program(program, arguments, **(options | {"output": lambda text: None}))
    except Fault as fault:
        return fault


@pytest.fixture(autouse=True)
def chosen_engine(request, monkeypatch):
    name = request.config.getoption("--engine")
    if name == "interpreter":
        return
    # Launches as small as those of tests would never run optimized code, so half are made to.
    if zlib.crc32(request.node.nodeid.encode()) % 2:
        monkeypatch.setattr("musair.native.planning.stages.FEW_RUNS", -1)

    def run_on_both(program, arguments, **options):
        if fault := _fault_of(program, arguments, options):
            unchecked = _fault_of(program, arguments, options | {"check": False})
            if unchecked is None or unchecked.message != fault.message:
                raise fault
        # Only the interpreter counts copies and matrix instructions.
        stats = program.stats
        with warnings.catch_warnings():
            # The first run has given them.
            warnings.simplefilter("ignore", MusairWarning)
            outcome = run_program(program, arguments, **(options | {"engine": name}))
        program.stats = stats
        return outcome

    monkeypatch.setattr(driver, "run_program", run_on_both)
