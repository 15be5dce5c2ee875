import numpy as np
import pytest

from masklab import BivariateTTest, TTest, _native, compute
from masklab.errors import InputError
from support import reference


@pytest.fixture(autouse=True)
def no_cap(monkeypatch):
    for name in ("MASKLAB_SIMD", "MASKLAB_PORTABLE"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("simd", "portable", "cap"),
    [
        ("", "", "avx512"),
        ("portable", "", "portable"),
        ("avx2", "0", "avx2"),
        ("avx512", "", "avx512"),
        ("", "1", "portable"),
        ("avx2", "1", "portable"),
    ],
)
def test_the_lower_of_the_two_variables_caps_kernels_and_emulator(simd, portable, cap, monkeypatch):
    monkeypatch.setenv("MASKLAB_SIMD", simd)
    monkeypatch.setenv("MASKLAB_PORTABLE", portable)
    assert compute.SIMD_LEVELS[compute.native()[1]] == cap
    assert compute.for_emulator()[1] == (cap == "portable")


def test_a_wrong_level_is_refused_with_the_choices(monkeypatch):
    monkeypatch.setenv("MASKLAB_SIMD", "sse")
    with pytest.raises(InputError, match="MASKLAB_SIMD is 'sse'.*portable, avx2 or avx512"):
        TTest().update(np.zeros((2, 2)), [0, 1])


def test_a_level_above_the_hosts_is_only_a_cap(monkeypatch):
    monkeypatch.setenv("MASKLAB_SIMD", "avx512")
    traces = np.random.default_rng(0).integers(0, 4096, (200, 20), np.int16)
    test, groups = BivariateTTest(), np.arange(200) % 2
    test.update(traces, groups)
    reference.assert_close(test.result(), reference.bivariate_t(traces, groups))


def test_the_cap_reaches_the_kernels(simd_level):
    """The exact kernel for pairs has no portable form, so its refusal shows the level."""
    state, codes = (0, np.zeros(2), np.zeros((3, 2, 2))), np.ones((4, 2), np.int16)
    has_run = _native.add_code_pairs(state, codes, np.arange(4), compute.native())
    assert has_run == (compute.simd_cap() != "portable")
