"""A real scheduler and two workers on loopback. The workers have no toolchain on their PATH."""

import os
import socketserver
import subprocess
import sys
import threading
from pathlib import Path

import distributed
import numpy as np
import pytest

import masklab
from masklab.cluster import connected
from support import command

CONFIG = {
    "target": "pyjamask128",
    "gadget": "v1",
    "region": "round1.and1",
    "traces": 150_001,
    "order": 2,
    "chi2": True,
    "leakage": "value",
    "cpa_traces": 40_000,
    "cpa_order": 2,
    "stop_early": True,
    "seed": 1,
}


@pytest.fixture
def cluster(tmp_path):
    environment = os.environ | {"PATH": "", "MASKLAB_CACHE": str(tmp_path / "no cache")}
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "cluster.json",
    ]

    def start(program, *flags):
        module = f"distributed.cli.dask_{program}"
        return subprocess.Popen(
            [sys.executable, "-m", module, *local, *flags],
            env=environment,
            stderr=subprocess.DEVNULL,
        )

    processes = [
        start("scheduler", "--port", "0"),
        *(start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)),
    ]
    try:
        with distributed.Client(
            scheduler_file="cluster.json", timeout=120, set_as_default=False
        ) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_result_equals_the_local_one_though_a_worker_is_killed(cluster):
    client, workers = cluster
    is_over, tasks_at_the_kill = threading.Event(), []

    def kill_a_busy_worker():
        while not is_over.wait(0.02):
            busy = client.processing() if any(Path("spread/data").glob("*tvla*.h5")) else {}
            if busy and all(busy.values()):
                workers[0].kill()
                tasks_at_the_kill.extend(busy.values())
                return

    threading.Thread(target=kill_a_busy_worker, daemon=True).start()
    try:
        (spread,) = masklab.run(CONFIG, "spread", client.scheduler.address).runs
    finally:
        is_over.set()
    (local,) = masklab.run(CONFIG, "local").runs

    assert len(tasks_at_the_kill) == 2 and len(client.nthreads()) == 1
    assert np.allclose(spread.tvla.curves, local.tvla.curves, atol=1e-8, rtol=1e-8)
    assert np.allclose(spread.tvla.history, local.tvla.history)
    assert (spread.cpa.key, spread.cpa.verified) == (local.cpa.key, True)
    assert not Path("no cache").exists()


def test_without_the_flag_dask_is_not_imported_and_mistakes_are_named():
    script = "import masklab, sys; masklab.tvla(masklab.stream('pyjamask96', traces=99)); print('dask' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
    assert (
        "workers emulate"
        in command(
            "run", "quickstart", "--scheduler", "127.0.0.1:1", "--engine", "lascar", status=2
        ).stderr
    )


@pytest.mark.parametrize("answer", [b"", b"HTTP/1.1 400 Bad Request\r\n\r\n"])
def test_a_port_that_is_no_scheduler_is_given_up(answer, monkeypatch):
    class Stranger(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(answer)
            is_over.wait(20)

    is_over = threading.Event()
    monkeypatch.setattr("masklab.cluster.PATIENCE_SECONDS", 1)
    with socketserver.TCPServer(("127.0.0.1", 0), Stranger) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"127.0.0.1:{server.server_address[1]}"
        with pytest.raises(masklab.BenchError, match="dashboard"), connected(address):
            pass
        is_over.set()


def test_the_experiments_of_an_attack_are_spread(cluster):
    options = {"gadget": "v1", "plan": "random", "region": "round1.linear", "vary": "both"}
    masklab.capture("pyjamask128", "stored.h5", traces=3, seed=1, **options)
    with masklab.open_traces("stored.h5") as traces:
        keys = [key.tobytes().hex() for key in traces.read().key]
    earlier = set()
    for traces in "stored.h5", masklab.stream("pyjamask128", traces=3, seed=1, **options):
        with distributed.get_task_stream(cluster[0]) as tasks:
            result = masklab.attack(traces, cluster[0].scheduler.address, experiments=3)
        assert [each.key for each in result.experiments] == keys
        # Some versions of Dask repeat the tasks that ended just before.
        new = {task["key"] for task in tasks.data if task["key"].startswith("_work_on")} - earlier
        assert len(new) == 3
        earlier |= new
