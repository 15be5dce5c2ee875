from pathlib import Path

import pytest

import masklab
from support import block_vectors, command, json_command

KEY, PLAINTEXT, CIPHERTEXT = (value.hex() for value in block_vectors("pyjamask96")[0])


def test_build_encrypt_decrypt_and_cycles():
    built = json_command("build", "pyjamask96", "-o", "here")
    assert Path(built["elf"]).parent == Path("here") and Path(built["hex"]).is_file()
    typed = "\ufeff0x" + " ".join(KEY[i : i + 2] for i in range(0, 32, 2)).upper() + "\r\n"
    assert (
        command("encrypt", "Pyjamask96", "--key", typed, "--data", PLAINTEXT).stdout
        == CIPHERTEXT + "\n"
    )
    assert json_command("decrypt", "pyjamask96", "--key", KEY, "--data", CIPHERTEXT) == {
        "output": PLAINTEXT
    }
    assert json_command("cycles", "pyjamask96").keys() >= {
        "cycles",
        "instructions",
        "random_words",
        "ram_bytes",
        "code_bytes",
    }
    assert "modelled" in command("cycles", "pyjamask96").stdout


def test_capture_and_analysis(leaky_file, random_file):
    options = ["--region", "round1.and1", "--leakage", "value", "--seed", 1]
    captured = json_command("capture", "pyjamask128", "--traces", 500, "-o", "quiet.h5", *options)
    assert (captured["traces"], captured["samples"]) == (
        500,
        json_command("info", "quiet.h5")["samples"],
    )
    assert "none-detected" in command("tvla", "quiet.h5", "--fail-on-leak").stdout
    command("tvla", "quiet.h5", "--fail-on-leak", "--order", 4, status=4)
    result = json_command("tvla", leaky_file, "--fail-on-leak", status=3)
    assert result["tests"][0].keys() >= {"order", "max_t", "sample", "threshold", "verdict"}
    assert result["findings"][0].keys() >= {"file", "line", "instruction", "component", "t"}
    command("convert", random_file, "-o", "blind.npz", "--without-key")
    assert json_command("cpa", "blind.npz")["verified"]
    assert "key found" in command("report", leaky_file, random_file, "--out", "both").stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["cycles", "pyjamask12"], "pyjamask128"),
        (["cycles", "pyjamask96", "--shares", "0"], "shares"),
        (["cycles", "pyjamask96", "--share", "2"], "--shares"),
        (["encrypt", "pyjamask96", "--key", "zz", "--data", "00"], "hex digit"),
        (["capture", "pyjamask96", "-o", "x.h5"], "traces"),
        (["tvla", "absent.h5"], "No such file"),
        (["run", "quikstart"], "quickstart"),
    ],
)
def test_a_mistake_gets_advice_and_status_2(arguments, advice):
    failed = command(*arguments, status=2)
    assert advice in failed.stderr and not failed.stdout


def test_a_dry_run_of_a_campaign_writes_nothing():
    Path("a.toml").write_text(
        'target = "and32"\nshares = [1, 2]\ntraces = 2000\nkeep_traces = true'
    )
    needs = json_command("run", "a.toml", "--dry-run")
    assert len(needs["runs"]) == 2 and needs["hours"] > 0 and not Path("out").exists()
    written = sum(path.stat().st_size for path in (masklab.run("a.toml").folder / "data").iterdir())
    assert 0.5 < needs["bytes"] / written < 2
