import resource
import time
from pathlib import Path

import pytest

from support import fuzzing, json_and_peak_memory, own

pytestmark = pytest.mark.acceptance


def test_every_compiler_core_and_level_agrees_with_unicorn():
    builds = [(c, cpu, level) for c in ("gcc", "clang") for cpu in own.CPUS for level in own.LEVELS]
    outcomes = {build: own.disagreements(*build, traces=130) for build in builds}
    print(f"\n{len(builds)} builds of {outcomes[builds[0]][0]} programs, 130 inputs each")
    assert {build: wrong for build, (_, wrong) in outcomes.items() if wrong} == {}


def test_a_long_fuzz_gives_errors_and_nothing_worse():
    elfs, start = (
        (own.linked("toy.c", "toy.elf", "-O1", "-g"), own.image("image.elf")),
        time.process_time(),
    )
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    loader, decoder = (
        fuzzing.damaged_elfs(*elfs, rounds=10_000, seed=2),
        fuzzing.random_code(100_000, 2),
    )
    growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) >> 10
    print(
        f"\nELFs {dict(loader)}, code {dict(decoder)}: {time.process_time() - start:.0f} s, {growth} MiB more"
    )
    assert min(*loader.values(), *decoder.values()) > 100 and growth < 500


LONG_RUN = """#include <stdint.h>
uint32_t rng_word(void);
static inline uint32_t add_q(uint32_t a, uint32_t b) { a += b - 3329; return a + (3329 & -(a >> 31)); }
void f(volatile uint32_t x[2][256], const volatile uint32_t *text) {
    for (int i = 0; i < 462 * 256; i++) {
        uint32_t r;
        do r = rng_word() & 4095; while (r >= 3329);
        x[0][i % 256] = add_q(x[0][i % 256], r), x[1][i % 256] = add_q(x[1][i % 256], add_q(3328 - r, 1));
    }
    __asm__ volatile("" :: "r"(*text));
    __asm__ volatile("" :: "r"(add_q(x[0][0], x[1][0]) * 0x10001));
}"""


def test_ten_million_cycles_are_tested_in_two_gibibytes():
    Path("f.c").write_text(LONG_RUN)
    key = {"role": "key", "bytes": 1024, "shares": 2, "modulus": 3329, "element_bytes": 4}
    name = own.target(sources=["f.c"], call="f", argument=[key, own.WORD | {"public": True}])
    options = "--traces", "160", "--seed", "1", "--leakage", "value", "--no-traces", "-o", "sums.h5"
    captured, capturing = json_and_peak_memory("capture", name, *options)
    result, testing = json_and_peak_memory("tvla", "sums.h5")
    print(f"\n{captured['samples']:,} samples: {capturing} MiB to capture, {testing} MiB to blame")
    assert captured["samples"] >= 10**7 and max(capturing, testing) < 2048
    assert result["findings"][0]["line"] == 11
    assert {(each["kind"], each["line"]) for each in result["set_apart"]} == {
        ("masked", 7),
        ("public", 10),
    }
