import re
import statistics
import time

import pytest

import masklab
from support import own

pytestmark = pytest.mark.acceptance

FUNCTIONS = re.findall(r"^FUNCTION\((\w+)\)", (own.CODE / "sound.c").read_text(), re.MULTILINE)
FUNCTIONS.remove("simon")


@pytest.mark.parametrize(("shares", "goal"), [(2, 98), (3, 158), (8, 773), (32, 11_929)])
def test_our_ands(shares, goal):
    """The goal is what the handwritten AND takes if it clears after every instruction."""
    by_hand = masklab.cycles(own.our_and("tiled"), shares=shares, cflags="-DHARDENED").cycles
    tiled, v1 = (masklab.harden(own.our_and(each), each, shares=shares) for each in ("tiled", "v1"))
    print(
        f"\n{shares} shares: tiled {tiled.cycles_before} to {tiled.cycles}, by hand {by_hand}; v1 {v1.cycles_before} to {v1.cycles}, {v1.verdict}"
    )
    assert tiled.verdict == "secure" and tiled.cycles < goal
    assert v1.tvla.verdict == "none-detected" and v1.proof._meeting is None


MISSED = pytest.mark.xfail(reason="a missed goal: see docs/benchmarks.md", strict=True)


@pytest.mark.parametrize("shares", [2, 3, *(pytest.param(each, marks=MISSED) for each in (8, 32))])
def test_the_command_beats_the_gadget_hardened(shares):
    by_hand = masklab.cycles(own.our_and("tiled"), shares=shares, cflags="-DHARDENED").cycles
    assert masklab.harden(own.our_and("tiled"), "out", shares=shares).cycles < by_hand


@pytest.mark.parametrize("level", ["-O1", "-O2", "-O3", "-Os"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_twenty_functions(compiler, level):
    results, seconds = {}, []
    for name in FUNCTIONS:
        start = time.monotonic()
        results[name] = masklab.harden(
            own.sound_function(name), name, compiler=compiler, cflags=level
        )
        seconds.append(time.monotonic() - start)
    more = [each.cycles / each.cycles_before - 1 for each in results.values()]
    print(
        f"\n{compiler} {level}: median {statistics.median(more):.0%} more cycles, most {max(more):.0%}; {statistics.median(seconds):.1f} s, most {max(seconds):.1f} s"
    )
    assert {
        name: each.findings[:1] for name, each in results.items() if each.verdict != "secure"
    } == {}
    assert len(results) == 20 and statistics.median(more) <= 0.8


def test_a_whole_cipher_is_clean_in_a_million_traces():
    name, options = own.sound_function("simon"), {"vary": "both", "noise": 0, "seed": 1}
    result = masklab.harden(name, "out")
    before = masklab.tvla(masklab.stream(name, traces=10_000, **options))
    after = masklab.tvla(masklab.stream(result.target, traces=10**6, **options))
    print(
        f"\n{result.cycles_before} to {result.cycles} cycles; |t| {before.tests[0].max_t:.0f} and {after.tests[0].max_t:.1f}"
    )
    assert (before.verdict, result.verdict, after.verdict) == ("leak", "secure", "none-detected")
    # The designers' vector for Simon64/128.
    key, text = "0001020308090a0b1011121318191a1b", "756e64206c696b65" + "00" * 8
    assert masklab.encrypt(result.target, key, text).hex()[:16] == "7aa0dfb920fcc844"
