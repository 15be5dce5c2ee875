import pytest

from masklab import ciphers
from masklab.errors import InputError
from masklab.flow.graph import export
from support import graphs, own

pytestmark = pytest.mark.acceptance


@pytest.mark.parametrize("shares", [1, 3])
@pytest.mark.parametrize("target", ciphers.registry())
def test_one_graph_gives_every_run_of_a_cipher(target, shares):
    replay = graphs.replay_of(target, 17, shares=shares)
    assert graphs.compare(replay, graphs.inputs_of(replay)) == (16, 0)


def test_one_graph_gives_every_run_at_128_shares():
    replay = graphs.replay_of("pyjamask128", 17, shares=128, region="round1")
    assert replay.cycles > 600_000
    assert graphs.compare(replay, graphs.inputs_of(replay)) == (16, 0)


def test_a_whole_aes_at_128_shares_is_refused():
    replay = graphs.replay_of("aes128", 2, shares=128, region="round1..round10")
    with pytest.raises(InputError, match="shorter or earlier region"):
        export(replay.bench, graphs.inputs_of(replay)[0], 0)


def test_graphs_give_the_runs_of_every_compiler_core_and_level():
    builds = [(c, cpu, level) for c in ("gcc", "clang") for cpu in own.CPUS for level in own.LEVELS]
    found = [each for build in builds for each in graphs.compare_programs(*build, 16).values()]
    fresh_runs = sum(each.fresh_runs for each in found)
    print(f"\n{len(found)} programs, {fresh_runs} runs from another run's graph")
    assert fresh_runs > 20 * len(found) and not any(each.wrong_samples for each in found)
