"""`pytest -p support.no_skips` fails each test that is skipped. CI installs all that they need."""

import pytest

# The tests that may be skipped all the same, by their ids, each with its reason.
MAY_SKIP: dict[str, str] = {}


def _refuse(report):
    if report.skipped and report.nodeid not in MAY_SKIP:
        reason = getattr(report, "wasxfail", None) or report.longrepr
        report.outcome = "failed"
        report.longrepr = f"this test was skipped, and MAY_SKIP does not list it: {reason}"
        vars(report).pop("wasxfail", None)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _refuse((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _refuse((yield))
