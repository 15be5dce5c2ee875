"""Runs the command in a process of its own, which starts with masklab already imported."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from masklab.cli import main

SERVER = multiprocessing.get_context("forkserver")
SERVER.set_forkserver_preload(["masklab.cli", "masklab.reporting.page", "scipy.special"])


def _child(arguments, environment, outputs):
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["masklab", *arguments]
    main()


def run(arguments):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        child = SERVER.Process(target=_child, args=(arguments, dict(os.environ), outputs))
        child.start()
        child.join()
        return subprocess.CompletedProcess(
            arguments, child.exitcode, *(p.read_text() for p in outputs)
        )
