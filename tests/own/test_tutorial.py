import re
import shlex
import subprocess
from pathlib import Path

import pytest

from masklab.files import packaged
from support import forked


@pytest.mark.parametrize(("page", "count"), [("tutorial.md", 10), ("tutorial-lattice.md", 17)])
def test_the_tutorials_run_as_they_are_written(page, count):
    """A block with a name is a file to save. In a console block, … stands for any text."""
    page, commands = (packaged("docs") / page).read_text(), 0
    for kind, name, block in re.findall(r"```(\w+) ?(\S*)\n(.*?)```", page, re.DOTALL):
        if kind != "console":
            Path(name).write_text(block)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            program, *words = shlex.split(command, comments=True)
            if program == "masklab":
                done = forked.run(words)
            else:
                done = subprocess.run([program, *words], capture_output=True, text=True)
            status = re.search(r"# exits with (\d)", command)
            assert done.returncode == (int(status[1]) if status else 0), done.stderr + done.stdout
            for line in shown.splitlines():
                pattern = ".*".join(re.escape(part.strip()) for part in line.split("…"))
                assert re.search(pattern, done.stdout), done.stdout
            commands += 1
    assert commands == count
