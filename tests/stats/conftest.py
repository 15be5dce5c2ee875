import pytest

from masklab import compute


@pytest.fixture(params=compute.SIMD_LEVELS)
def simd_level(request, monkeypatch):
    """Runs a test at each level of vector instructions, and skips those that the host lacks."""
    if request.param not in compute.host_simd_levels():
        pytest.skip(f"this processor has no {request.param}")
    monkeypatch.delenv("MASKLAB_PORTABLE", raising=False)
    monkeypatch.setenv("MASKLAB_SIMD", request.param)
