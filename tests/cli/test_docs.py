import os
import re
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

import masklab
from masklab.campaign import config
from support import own
from support.manual import DOCS, examples


def test_the_python_examples_run(capsys):
    exec("\n".join(examples("python.md", "python")), {})
    assert capsys.readouterr().out.startswith("leak")


def test_the_example_of_a_model_runs():
    exec(*examples("attacks.md", "python"), {})


def test_the_config_examples_load():
    loaded = [config.load(tomllib.loads(text)) for text in examples("config.md", "toml")]
    assert [len(each.runs) for each in loaded] == [4, 3]


def test_the_reference_is_that_of_todays_declarations():
    subprocess.run(
        [sys.executable, DOCS.parent / "scripts/generate-reference", "--check"], check=True
    )


def test_the_readme_lists_every_page():
    readme = (DOCS.parent / "README.md").read_text()
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_model_example_simulates():
    Path("model.toml").write_text(*examples("leakage-models.md", "toml"))
    plain, fitted = (masklab.stream("and32", traces=1, leakage=m) for m in ("value", "model.toml"))
    assert fitted.samples == 4 * plain.samples


def test_the_target_file_example_runs():
    Path("cipher.c").write_text(
        "void encrypt(char *out, char *in) { for (int i = 0; i < 32; i++) out[i] = in[i] ^ (i < 16); }"
    )
    own.linked(Path("cipher.c").resolve(), "my_cipher.elf")
    Path("my_cipher.toml").write_text(examples("own-firmware.md", "toml")[0])
    assert masklab.encrypt("my_cipher.toml", b"", bytes(16)) == bytes([1] * 16)


@pytest.mark.parametrize(
    ("page", "block", "printed"),
    [
        ("../README.md", 1, "and_xor.S"),
        ("attacks.md", 0, "verified +yes"),
        ("attacks.md", 1, "verified"),
        pytest.param("worst-case-attack.md", 0, "verified +yes", marks=pytest.mark.acceptance),
        ("ciphers.md", 0, "none-detected"),
        ("pi-cipher.md", 0, '"c0ffee"'),
        ("pi-cipher.md", 1, "none-detected"),
        ("reports.md", 0, "unmasked: and32 at 1 share"),
        ("sboxes.md", 0, "none-detected"),
        ("soundness.md", 0, r"(?s)7 +secure.*4 probes together.*\d and \d"),
    ],
)
def test_the_shell_examples_run(page, block, printed):
    script = examples(page, "sh")[block].replace("source .venv/bin/activate", "")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", script], capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    assert done.returncode == 0, done.stderr
    assert re.search(printed, done.stdout)


@pytest.mark.parametrize(
    "page",
    [DOCS.parent / "README.md", DOCS.parent / "results/README.md", *sorted(DOCS.glob("*.md"))],
    ids=lambda page: str(page.relative_to(DOCS.parent)),
)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\(([\w/.-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        titles = re.findall("^#+ (.*)", target.read_text().lower(), re.M) if heading else []
        assert not heading or heading in [re.sub("[.,]", "", t).replace(" ", "-") for t in titles]
