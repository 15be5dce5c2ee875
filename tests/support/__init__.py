"""Helpers that several test files share."""

import json
import subprocess
import sys
from pathlib import Path

from masklab.files import packaged
from masklab.toolchain.builder import read_sources
from support import forked

DATA = Path(__file__).parent.parent / "data"
MASKLAB = [sys.executable, "-m", "masklab"]


def block_vectors(target):
    """Key, plaintext and ciphertext."""
    vectors = json.loads((DATA / "block_vectors.json").read_text())[target]
    return [
        [bytes.fromhex(v[name]) for name in ("key", "plaintext", "ciphertext")] for v in vectors
    ]


def command(*arguments, status=0, **keywords):
    """Keywords are for `subprocess.run`, and start a new Python, which takes a second longer."""
    words = list(map(str, arguments))
    if keywords:
        done = subprocess.run([*MASKLAB, *words], capture_output=True, text=True, **keywords)
    else:
        done = forked.run(words)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def json_command(*arguments, **keywords):
    return json.loads(command(*arguments, "--json", **keywords).stdout)


def json_and_peak_memory(*arguments):
    """In MiB. A child starts at its parent's peak, so a small process stands between them."""
    between = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    masklab = [*MASKLAB, *map(str, arguments), "--json"]
    result, peak = subprocess.check_output([sys.executable, "-c", between, *masklab]).splitlines()
    return json.loads(result), int(peak) >> (20 if sys.platform == "darwin" else 10)


def patched_sources(file, old, new):
    """The firmware's sources with a planted fault."""
    sources = read_sources(packaged("firmware"))
    assert old.encode() in sources[file]
    return sources | {file: sources[file].replace(old.encode(), new.encode(), 1)}
