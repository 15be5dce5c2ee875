import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

import masklab
from masklab.files import exclusive
from masklab.traces import writer
from support import MASKLAB, command

OPTIONS = {"region": "round1.and1", "gadget": "v1", "seed": 9}


def capture(path="run.h5", **options):
    return masklab.capture("pyjamask128", path, **OPTIONS | options)


def stored(path):
    with masklab.open_traces(path) as traces:
        return np.column_stack(
            [array for name, array in traces.read().arrays().items() if name != "timestamp"]
        )


def test_nothing_is_written_over():
    capture(traces=10)
    before = Path("run.h5").read_bytes()
    with pytest.raises(masklab.InputError, match="already exists"):
        capture(traces=10)
    for change in (
        {"noise": 2},
        {"seed": 1},
        {"region": "round1"},
        {"shares": 3},
        {"keep_traces": False},
        {"traces": 5},
    ):
        with pytest.raises(masklab.InputError, match=f"Cannot resume.*{next(iter(change))}"):
            capture(**{"traces": 20, "resume": True} | change)
    with exclusive(Path("run.h5")):
        assert (
            "Another process"
            in command(
                "capture", "pyjamask128", "--traces", 10, "--resume", "-o", "run.h5", status=2
            ).stderr
        )
    assert Path("run.h5").read_bytes() == before


def test_resuming_refuses_another_model_or_a_converted_file(monkeypatch):
    capture(traces=10)
    with pytest.raises(masklab.InputError, match="did not write it"):
        capture(masklab.convert("run.h5", "cut.h5", exclude="0:3"), traces=20, resume=True)
    monkeypatch.setattr("masklab._native.MODEL_VERSION", 999)
    with pytest.raises(masklab.InputError, match="another version"):
        capture(traces=20, resume=True)


@pytest.mark.parametrize("keep_traces", [True, False])
def test_a_capture_grows_and_keeps_its_seed(keep_traces):
    options = {"keep_traces": keep_traces, "resume": True, "order": 2, "bivariate": True}
    seed = capture(traces=333, seed=None, **options).seed
    grown = capture(traces=1000, seed=None, **options)
    whole = capture("whole.h5", traces=1000, seed=seed, order=2, bivariate=True)
    for result in (grown.tvla, masklab.tvla("run.h5", order=2, bivariate=True)):
        assert np.allclose(result.t, whole.tvla.t)
        assert np.allclose(result.bivariate_t, whole.tvla.bivariate_t, equal_nan=True)
    assert not keep_traces or np.array_equal(stored("run.h5"), stored("whole.h5"))


def test_a_statistics_file_answers_what_it_can():
    capture(traces=1000, keep_traces=False, order=3)
    assert [len(masklab.tvla("run.h5", **asked).tests) for asked in ({}, {"order": 2})] == [3, 2]
    for asked in {"order": 4}, {"bivariate": True}, {"exclude": "0:5"}:
        with pytest.raises(masklab.InputError, match="no traces"):
            masklab.tvla("run.h5", **asked)
    with pytest.raises(masklab.InputError, match="no traces"):
        masklab.cpa("run.h5")


def test_it_stops_at_a_leak_and_only_then():
    assert capture(traces=100_000, shares=1, stop_at_leak=True).traces <= 250
    assert capture(traces=100_000, shares=1, stop_at_leak=True, resume=True).traces <= 250
    assert capture("quiet.h5", traces=3000, leakage="value", stop_at_leak=True).traces == 3000


def test_a_dry_run_writes_nothing_and_tells_the_size():
    planned = capture(traces=20_000, dry_run=True)
    assert not any(Path().iterdir())
    assert planned.bytes == pytest.approx(capture(traces=20_000).path.stat().st_size, rel=0.01)
    with pytest.raises(masklab.InputError, match="TiB.*--no-traces"):
        capture("huge.h5", traces=10**10, region="all")


def test_a_full_disk_loses_nothing():
    """A limit on file size stands in for the disk: writes past it fail."""
    whole = stored(capture("whole.h5", traces=40_000).path)
    capture(traces=40_000, stop_at_leak=True)
    with h5py.File("run.h5") as file:
        limit = file["timestamp"].id.get_offset() + 8 * 20_000
    flags = [f"--{name}={value}" for name, value in OPTIONS.items()]
    failed = command(
        "capture",
        "pyjamask128",
        *flags,
        "--traces=40000",
        "--resume",
        "-o",
        "run.h5",
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    kept = stored("run.h5")
    assert f"first {len(kept):,} traces are safe" in failed.stderr
    assert 0 < len(kept) < 20_000 and np.array_equal(kept, whole[: len(kept)])
    assert np.array_equal(stored(capture(traces=40_000, resume=True).path), whole)


def test_an_append_writes_as_much_at_the_millionth_trace_as_at_the_first():
    with masklab.stream("pyjamask128", traces=100, **OPTIONS) as live:
        batch = live.read()
    writer.create(Path("run.h5"), live.info, batch, 1_000_100)

    def bytes_moved(position):
        with h5py.File("run.h5", "r+") as file:
            file.attrs.modify("valid_traces", position)
        appender = writer.Appender(Path("run.h5"))
        counters = lambda: np.array(Path("/proc/self/io").read_text().split()[1:4:2], int)  # noqa: E731
        before = counters()
        appender.append(batch, {})
        appender.close()
        return counters() - before

    if not Path("/proc/self/io").exists():
        pytest.skip("this system does not count a process's reads and writes")
    first = bytes_moved(0)
    assert (bytes_moved(1_000_000) <= first + 64).all() and first.max() < 2 * batch.traces.nbytes


def test_ctrl_c_ends_quietly_and_the_file_resumes():
    flags = [f"--{name}={value}" for name, value in OPTIONS.items()]
    process = subprocess.Popen(
        [*MASKLAB, "capture", "pyjamask128", *flags, "--traces=2e6", "-o", "run.h5"],
        stderr=subprocess.PIPE,
        text=True,
        # Tests started as a shell's background job would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not Path("run.h5").exists() or not masklab.info("run.h5")["traces"]:
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    count = masklab.info("run.h5")["traces"]
    assert np.array_equal(stored("run.h5"), stored(capture("whole.h5", traces=count).path))


@pytest.mark.parametrize("keep_traces", [True, pytest.param(False, marks=pytest.mark.acceptance)])
def test_fifty_kills_at_random_moments_lose_nothing(keep_traces):
    script = Path(__file__).with_name("killed_captures.py")
    done = subprocess.run(
        [sys.executable, script, str(int(keep_traces))], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    kills, checked_files = map(int, done.stdout.split())
    assert kills >= 50 and checked_files >= 25
