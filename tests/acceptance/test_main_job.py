"""The main job at full size. Each test prints its figures."""

import json
import os
import secrets
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import masklab
from masklab.files import packaged
from masklab.options import GADGETS
from support import block_vectors, command, json_and_peak_memory, json_command

pytestmark = pytest.mark.acceptance
V1 = {"gadget": "v1", "region": "round1.sbox"}
TARGETS = ["pyjamask96", "pyjamask128"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("unmasked", [{"shares": 1}, {"shares": 2, "rng": "off"}])
def test_unmasked_code_leaks_and_gives_up_its_key(target, unmasked):
    (test,) = masklab.tvla(masklab.stream(target, traces=5000, **V1, **unmasked)).tests
    region, key = (
        "round1..round2" if target == "pyjamask96" else "round1.sbox",
        secrets.token_hex(16),
    )
    live = masklab.stream(
        target, traces=5000, plan="random", key=key, **V1 | {"region": region}, **unmasked
    )
    attack = masklab.cpa(masklab.convert(live, "blind.h5", without_key=True))
    print(f"\n{target} {unmasked}: |t| {test.max_t:.0f}; key from 5,000 traces: {attack.verified}")
    assert test.verdict == "leak"
    assert (attack.key, attack.verified) == (key, True)


@pytest.mark.parametrize("target", TARGETS)
def test_two_shares_of_values_leak_only_in_pairs(target):
    live = masklab.stream(target, traces=1_000_000, leakage="value", **V1)
    tests = masklab.tvla(live, order=2, bivariate=True).tests
    print(
        f"\n{target}, values:",
        *(f"{t.label} |t| {t.max_t:.1f};" for t in tests),
        f"threshold {tests[0].threshold:.1f}",
    )
    assert [test.verdict for test in tests] == ["none-detected", "none-detected", "leak"]


def test_128_shares_stream_in_under_1_gib():
    flags = [
        "--shares=128",
        "--gadget=v1",
        "--region=round1.sbox",
        "--traces=20000",
        "--no-traces",
        "--order=2",
    ]
    started = time.monotonic()
    result, mebibytes = json_and_peak_memory("capture", "pyjamask128", *flags, "-o", "sums.h5")
    print(
        f"\n128 shares, {result['samples']:,} samples: {mebibytes:.0f} MiB, {time.monotonic() - started:.0f} s"
    )
    assert result["tvla"]["traces"] == 20_000 and mebibytes < 1024


@pytest.mark.parametrize("gadget", GADGETS)
def test_known_answers_at_every_share_count(gadget):
    """v1 with both ciphers; the other gadgets take them in turns, two share counts each."""
    builds = [
        (target, d)
        for d in range(1, 129)
        for target in TARGETS
        if gadget == "v1" or target == TARGETS[d // 2 % 2]
    ]

    def is_right(build):
        (target, shares), (key, plaintext, ciphertext) = build, block_vectors(build[0])[0]
        options = {"shares": shares, "gadget": gadget}
        return (
            masklab.encrypt(target, key, plaintext, **options) == ciphertext
            and masklab.decrypt(target, key, ciphertext, **options) == plaintext
        )

    with ThreadPoolExecutor(2) as pool:
        right = sum(pool.map(is_right, builds))
    print(f"\n{gadget}: right in {right} of {len(builds)} builds, at 1 to 128 shares")
    assert right == len(builds)


def test_the_quickstart():
    command("run", "quickstart", "--out", "warm")
    started = time.monotonic()
    result = json_command("run", "quickstart")
    seconds = time.monotonic() - started
    print(f"\nquickstart: {seconds:.0f} s once built (target: at most 45)")
    assert all(control["passed"] for control in result["controls"])


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_runs_installed_outside_the_checkout(source):
    """The git install takes what is committed."""
    checkout, uv = packaged("firmware").parent, [sys.executable, "-m", "uv"]
    environment = os.environ | {
        "CARGO_TARGET_DIR": str(checkout / "target" / "installs"),
        "MASKLAB_CACHE": "cache",
    }
    package = f"git+{checkout.as_uri()}"
    if source == "wheel":
        subprocess.run(
            [*uv, "build", "-q", "--out-dir", "dist", checkout], check=True, env=environment
        )
        package = next(Path("dist").glob("*.whl"))
    subprocess.run([*uv, "venv", "-q", "--python", sys.executable, "env"], check=True)
    subprocess.run(
        [*uv, "pip", "install", "-q", "--python", "env", package], check=True, env=environment
    )
    done = subprocess.run(
        ["env/bin/masklab", "run", "quickstart", "--json"],
        check=True,
        capture_output=True,
        env=environment,
    )
    numpy = subprocess.check_output(
        ["env/bin/python", "-c", "import numpy; print(numpy.__version__)"], text=True
    )
    print(f"\ninstalled from {source}, with numpy {numpy.strip()}")
    assert json.loads(done.stdout)["runs"][0]["cpa"]["verified"]
