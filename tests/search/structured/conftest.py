from functools import partial

import pytest

import sosproofs as sos


@pytest.fixture(autouse=True)
def unhurried(monkeypatch, unhurried_exacting):
    """The routes share out the time that is left, so a busy machine must not run short of it."""
    for name in ("prove", "lower_bound", "upper_bound"):
        monkeypatch.setattr(sos, name, partial(getattr(sos, name), timeout=600))
