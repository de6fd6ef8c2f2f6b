import os

# Test processes run side by side, and BLAS threads would only fight over the cores.
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import pytest  # noqa: E402
from hypothesis import HealthCheck, settings  # noqa: E402

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def unhurried_reading(monkeypatch):
    """With `timeout=0`, the input is still read however busy the machine is."""
    monkeypatch.setattr("sosproofs.search.questions.MIN_READING_SECONDS", 600)


@pytest.fixture
def unhurried_exacting(monkeypatch):
    """The general search can make a close bound exact however busy the machine is."""
    monkeypatch.setattr("sosproofs.search.bounds.large.EXACTING_SECONDS", 600)
