"""Three hardened shares of the compared ciphers, against the bivariate test."""

import pytest

import masklab
from masklab import ciphers

pytestmark = pytest.mark.acceptance
#: As much as fits the test's 4,096 samples. AES's first layer takes two windows.
WINDOWS = [
    ("aes128", "round1.addkey..round1.and12"),
    ("aes128", "round1.and5..round1.linear"),
    ("mysterion128", "round1..round2"),
    ("skinny-64-64", "round1..round3"),
    ("skinny-128-128", "round1..round2"),
]


@pytest.mark.parametrize(("target", "region"), WINDOWS)
@pytest.mark.parametrize(
    ("shares", "traces", "verdict"), [(2, 4000, "leak"), (3, 50_000, "none-detected")]
)
def test_no_pair_of_samples_shows_three_shares(target, region, shares, traces, verdict):
    cipher = ciphers.find(target)
    zeros = {"key": bytes(cipher.key_bytes), "fixed": bytes(cipher.block_bytes)}
    options = {"shares": shares, "rng": "fast", "noise": 0, "seed": 1, "stop_early": True}
    live = masklab.stream(target, region=region, traces=traces, **options, **zeros)
    _, pairs = masklab.tvla(live, bivariate=True, blame=False).tests
    print(f"\n{target} {region}, {shares} shares: |t| {pairs.max_t:.1f} of {pairs.threshold:.1f}")
    assert pairs.verdict == verdict
