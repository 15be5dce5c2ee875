import numpy as np
import pytest
from scipy import stats

import masklab
from masklab import _native, compute
from masklab.bench import protocol
from masklab.bench.emulated_board import EmulatedBoard
from masklab.bench.states import state_at


def traces(count=300, start=0, **options):
    options = {"region": "round1.sbox", "seed": 5, "traces": count} | options
    with masklab.stream("pyjamask128", **options) as live:
        return live.read(start).traces


def test_a_seed_fixes_the_traces_whatever_the_threads_batches_or_vector_path(monkeypatch):
    whole = traces()
    assert np.array_equal(np.vstack([traces(7), traces(140, 7), traces(300, 140)]), whole)
    for name, value in (
        ("MASKLAB_THREADS", "1"),
        ("MASKLAB_THREADS", "5"),
        *(("MASKLAB_SIMD", level) for level in compute.host_simd_levels()),
        ("MASKLAB_PORTABLE", "1"),
    ):
        monkeypatch.setenv(name, value)
        assert np.array_equal(traces(), whole)
    assert not np.array_equal(traces(seed=6), whole)


@pytest.mark.parametrize("region", ["all", "keyschedule", "round2.and3"])
def test_the_fast_entry_gives_the_samples_of_a_boot_and_a_serial_command(region):
    with masklab.stream("pyjamask96", traces=1, region=region, noise=0, seed=3) as live:
        batch, bench = live.read(), live.bench
    board = EmulatedBoard(bench.elf, bench.options)
    board.exchange(protocol.choose_region(*bench.span))
    board.native.take_port_writes()
    board.native.send(
        protocol.run_cipher(batch.key.tobytes(), batch.plaintext.tobytes(), False).frame()
    )
    start, samples = board.native.cycles, np.zeros(200_000, np.int16)
    board.native.run(len(samples), samples=samples)
    assert protocol.read_reply(board.native.receive()) == batch.ciphertext.tobytes()
    writes = [
        (cycles - start, trigger) for _, trigger, cycles, *_ in board.native.take_port_writes()
    ]
    rise = min(cycle for cycle, trigger in writes if trigger)
    fall = min(cycle for cycle, trigger in writes if cycle > rise and not trigger)
    assert np.array_equal(samples[rise:fall], batch.traces[0])


def noise_faults(noise):
    """What is wrong with samples that should be independent and standard normal."""
    sigma = noise.size**-0.5
    moments = [
        noise.mean(),
        (noise.var() - 1) / 2**0.5,
        stats.skew(noise, None) / 6**0.5,
        stats.kurtosis(noise, None) / 24**0.5,
    ]
    faults = {"moments": np.abs(moments).max() > 4.5 * sigma}
    faults["shape"] = stats.kstest(noise.ravel()[::7], "norm").pvalue < 1e-4
    faults["tail"] = not 0.6 < np.mean(np.abs(noise) > 4) / (2 * stats.norm.sf(4)) < 1.4
    for name, rows in ("samples", noise.T[:400]), ("traces", noise[:400]):
        for power in (1, 2):
            correlations = np.corrcoef(rows**power) - np.eye(len(rows))
            faults[f"{name}, power {power}"] = (
                np.abs(correlations).max() * rows.shape[1] ** 0.5 > 5.5 + power
            )
    return [name for name, found in faults.items() if found]


@pytest.fixture(scope="module")
def noise():
    options = {"count": 2000, "region": "round1..round3", "weights": "value=0", "leakage": "value"}
    return traces(noise=100, **options) / (100 * _native.CODES_PER_BIT)


def test_noise_is_gaussian_and_independent_between_samples_and_traces(noise):
    assert noise_faults(noise) == []


def test_that_check_catches_planted_faults(noise):
    assert "tail" in noise_faults(noise.clip(-4, 4))
    assert "samples, power 1" in noise_faults(np.hstack([noise[:, 300:301], noise]))
    assert "traces, power 2" in noise_faults(
        np.vstack([np.abs(noise[65]) * np.sign(noise[1]), noise])
    )


def test_masks_are_uniform_and_never_repeat_between_traces():
    """Reads the shares that the firmware made of one fixed block, in many traces."""
    with masklab.stream("pyjamask128", traces=1, shares=8, seed=4) as live:
        bench = live.bench
    count = 20_000
    runs = bench.options.cipher.transcript(*np.zeros((2, count, 16), np.uint8), False)
    shares = state_at(bench, 1, 0, runs)
    masks = np.ascontiguousarray(shares[:, :, 1:7]).reshape(count, -1)
    pairs = masks[:, :-1].astype(np.uint64) << np.uint64(32) | masks[:, 1:]
    assert len(np.unique(pairs)) == pairs.size
    assert (
        stats.chisquare(np.bincount(masks.view(np.uint16).ravel(), minlength=1 << 16)).pvalue > 1e-4
    )
    bits = np.unpackbits(masks.view(np.uint8), axis=1).astype(np.float32) * 2 - 1
    assert np.abs(bits.mean(axis=0)).max() * count**0.5 < 5
    for lag in (1, 8, 64):
        assert np.abs((bits[lag:] * bits[:-lag]).mean(axis=0)).max() * count**0.5 < 5
    assert np.abs(bits.T @ bits / count - np.eye(bits.shape[1])).max() * count**0.5 < 6
