import pytest

from support import own

pytestmark = pytest.mark.usefixtures("few_alignment_trials")

#: Each compiler meets every level and every core; `make acceptance` runs all their combinations.
BUILDS = [
    (compiler, list(own.CPUS)[(index + shift) % len(own.CPUS)], level)
    for shift, compiler in enumerate(["gcc", "clang"])
    for index, level in enumerate(own.LEVELS)
]


@pytest.mark.parametrize(("compiler", "cpu", "level"), BUILDS)
def test_compiled_programs_give_unicorns_outputs(compiler, cpu, level):
    assert own.disagreements(compiler, cpu, level, traces=12) == (11, [])


def test_the_comparison_notices_another_program():
    _, wrong = own.disagreements("gcc", "m4", "-O1", traces=2, judged_by="program_bits")
    assert len(wrong) == 10
