import pytest

from musair.native.planning import stages


@pytest.fixture(params=["quick", "optimized"])
def either_code(request, monkeypatch):
    """Small launches would otherwise never run optimized code."""
    monkeypatch.setattr(stages, "FEW_RUNS", float("inf") if request.param == "quick" else -1)
