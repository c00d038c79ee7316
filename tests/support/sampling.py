"""Thins out a long list of cases for `make test`. `make sweep` and plain pytest run the rest."""

import pytest


def sweep_only(*values):
    return pytest.param(*values, marks=pytest.mark.sweep_only)


def sampled(cases, sample):
    """For `parametrize` with one name: all `cases`, of which `make test` runs those in `sample`."""
    assert set(sample) <= set(cases), "the sample names a case that is gone"
    return [case if case in sample else sweep_only(case) for case in cases]
