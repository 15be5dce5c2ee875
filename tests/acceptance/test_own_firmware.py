import resource
import time

import pytest

from support import fuzzing, own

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
