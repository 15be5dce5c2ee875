"""Each command calls the function of its name, and prints the result as text or as JSON."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from masklab import api, progress
from masklab.api.functions import ConvertRequest
from masklab.assess.results import INCONCLUSIVE, LEAK, NONE_DETECTED, plain, worst
from masklab.assess.run_tvla import TvlaRequest
from masklab.attacks.run_attacks import AttackRequest, CpaRequest, SnrRequest, TemplatesRequest
from masklab.bench.hardware.doctor import DoctorOptions
from masklab.bench.messages import Opened
from masklab.bench.operations import CyclesRequest
from masklab.calibration.run import CalibrateRequest
from masklab.campaign.capture import CaptureRequest
from masklab.campaign.compare import ReportRequest
from masklab.campaign.config import RunOptions, load
from masklab.campaign.dry_run import dry_run as planned
from masklab.campaign.sbox import SboxOptions
from masklab.cli import sbox_text, text
from masklab.cli.flags import flags_of
from masklab.errors import InputError
from masklab.hardening.results import HardenRequest
from masklab.options import BenchOptions
from masklab.traces.stored import Locations
from masklab.verification.claims import BROKEN, UNTESTED
from masklab.verification.results import UNKNOWN, VerifyRequest
from masklab.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

Target = Annotated[str, typer.Argument(help="The cipher, such as pyjamask128, or a target file.")]
Files = Annotated[list[Path], typer.Argument(help="Trace files.")]
Key = Annotated[str, typer.Option(metavar="HEX", help="The key.")]
Data = Annotated[str, typer.Option(metavar="HEX", help="The input.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
FailOnLeak = Annotated[
    bool, typer.Option("--fail-on-leak", help="Exit with 3 on a leak, and 4 if undecided.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to spread it over.")
]
Sarif = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write the findings there, as SARIF.")
]
OUTPUT = ("-o", "--output")
#: The verdict whose exit status a claim's status takes.
FLAWS = {BROKEN: LEAK, UNTESTED: INCONCLUSIVE}


def _show(as_json: bool, values: dict[str, Any], readable: str) -> None:
    for warning in values.get("warnings", ()):
        progress.console.print(f"Warning: {warning}")
    print(json.dumps(plain(values), default=str) if as_json else readable)


def _exit_by(verdict: str | None, fail_on_leak: bool) -> None:
    if fail_on_leak and verdict in (LEAK, INCONCLUSIVE, UNKNOWN, None):
        raise typer.Exit(3 if verdict == LEAK else 4)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"masklab {__version__}")
        raise typer.Exit


@app.callback()
def masklab(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """Side-channel evaluation of masked firmware. Start with: masklab run quickstart"""


@app.command()
@flags_of(
    RunOptions, only=("bench", "serial_number", "shares", "engine", "seed", "traces", "exclude")
)
def run(
    config: Annotated[str, typer.Argument(help="A TOML file, or one of ours: quickstart.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: out/ and the config's name.")
    ] = None,
    scheduler: Scheduler = None,
    fail_on_leak: FailOnLeak = False,
    fail_on_flaw: Annotated[
        bool,
        typer.Option("--fail-on-flaw", help="Exit with 3 on a broken claim, and 4 if untested."),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only print the captures' hours and bytes.")
    ] = False,
    sarif: Sarif = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Build, capture and assess a campaign; write its report. Flags override the config."""
    if dry_run:
        needs = planned(load(config, **options))
        _show(as_json, needs.as_dict(), text.dry_run(needs))
        return
    result = api.run(config, out, scheduler, sarif=sarif, **options)
    _show(as_json, result.as_dict(), text.report(result))
    verdicts = [result.verdict or INCONCLUSIVE] if fail_on_leak else []
    if fail_on_flaw:
        verdicts += [FLAWS.get(claim.status, NONE_DETECTED) for claim in result._claims]
        verdicts += [] if result._claims else [INCONCLUSIVE]
    _exit_by(worst(verdicts), bool(verdicts))


@app.command()
@flags_of(BenchOptions)
def build(
    target: Target,
    output: Annotated[
        Path, typer.Option(*OUTPUT, metavar="DIR", help="Where to put them.")
    ] = Path(),
    as_json: Json = False,
    **options: Any,
) -> None:
    """Build the firmware's ELF and HEX files."""
    firmware = api.build(target, output, **options)
    _show(as_json, vars(firmware), f"{firmware.elf}\n{firmware.hex}")


@app.command()
@flags_of(BenchOptions)
def encrypt(
    target: Target, key: Key = "", data: Data = "", as_json: Json = False, **options: Any
) -> None:
    """Encrypt with the masked firmware."""
    output = api.encrypt(target, key, data, **options).hex()
    _show(as_json, {"output": output}, output)


@app.command()
@flags_of(BenchOptions)
def decrypt(target: Target, key: Key, data: Data, as_json: Json = False, **options: Any) -> None:
    """Decrypt with the masked firmware."""
    output = api.decrypt(target, key, data, **options)
    smn = {"smn": output.smn.hex()} if isinstance(output, Opened) else {}
    _show(as_json, {"output": output.hex()} | smn, output.hex())


@app.command()
@flags_of(CyclesRequest)
def cycles(target: Target, as_json: Json = False, **options: Any) -> None:
    """Count cycles, random words, RAM and code."""
    cost = api.cycles(target, **options)
    _show(as_json, cost.as_dict(), text.cost(cost))


@app.command()
@flags_of(CaptureRequest)
def capture(
    target: Target,
    output: Annotated[
        Path | None, typer.Option(*OUTPUT, metavar="FILE", help="The .h5 file.")
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Capture traces to a file."""
    result = api.capture(target, output, **options)
    _show(as_json, result.as_dict(), text.capture(result))


@app.command()
@flags_of(TvlaRequest)
def tvla(
    files: Files,
    fail_on_leak: FailOnLeak = False,
    sarif: Sarif = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Test traces for leaks, with Welch's t-test."""
    result = api.tvla(files, sarif=sarif, **options)
    _show(as_json, result.as_dict(), text.tvla(result))
    _exit_by(result.verdict, fail_on_leak)


@app.command()
@flags_of(VerifyRequest, without=("bench", "serial_number", "clock", "profiling"))
def verify(
    target: Target,
    fail_on_leak: FailOnLeak = False,
    sarif: Sarif = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Prove the probing order of the binary, or find probes that break it."""
    result = api.verify(target, sarif=sarif, **options)
    _show(as_json, result.as_dict(), text.verify(result))
    _exit_by(result.verdict, fail_on_leak)


@app.command()
@flags_of(
    HardenRequest,
    only=(
        "shares",
        "cflags",
        "rng",
        "rng_period",
        "leakage",
        "weights",
        "compiler",
        "traces",
        "seconds",
    ),
)
def harden(
    target: Annotated[str, typer.Argument(help="A target file with sources.")],
    output: Annotated[Path, typer.Option(*OUTPUT, metavar="DIR", help="A new or empty folder.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Rewrite sources as assembly in which no two shares meet. Exits with 3 if a leak is left."""
    result = api.harden(target, output, **options)
    _show(as_json, result.as_dict(), text.harden(result))
    _exit_by(result.verdict, fail_on_leak=True)


@app.command()
@flags_of(AttackRequest)
def attack(
    files: Files, scheduler: Scheduler = None, as_json: Json = False, **options: Any
) -> None:
    """Recover the key with all samples, the code and the leakage model."""
    result = api.attack(files, scheduler, **options)
    _show(as_json, result.as_dict(), text.attack(result))


@app.command()
@flags_of(CalibrateRequest)
def calibrate(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Trace files. With none, it captures on a board.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(*OUTPUT, metavar="MODEL.toml", help="Where to write the model.")
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Fit a leakage model to measured traces, or check one."""
    if output is None and options.get("check") is None:
        raise InputError("Give -o MODEL.toml to fit a model, or --check MODEL to test one.")
    result = api.calibrate(files or None, output, **options)
    _show(as_json, result.as_dict(), text.calibration(result))


@app.command()
@flags_of(CpaRequest)
def cpa(files: Files, as_json: Json = False, **options: Any) -> None:
    """Recover the key by correlation with a model of what leaks."""
    result = api.cpa(files, **options)
    _show(as_json, result.as_dict(), text.cpa(result))


@app.command()
@flags_of(TemplatesRequest)
def templates(
    profile: Annotated[Path, typer.Argument(help="Traces with known keys, to train on.")],
    files: Files,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Train templates on traces with known keys, and attack other traces with them."""
    result = api.templates(profile, files, **options)
    _show(as_json, result.as_dict(), text.templates(result))


@app.command()
@flags_of(SnrRequest)
def snr(files: Files, as_json: Json = False, **options: Any) -> None:
    """Find the signal-to-noise ratio of each first S-box's input, or of a model."""
    result = api.snr(files, **options)
    _show(as_json, result.as_dict(), text.snr(result))


@app.command()
@flags_of(ReportRequest)
def report(
    files: Annotated[list[Path], typer.Argument(help="Trace files, or folders of campaigns.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write it. Reopening one folder needs none."),
    ] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Report on existing files side by side, or reopen and merge campaigns."""
    result = api.report(files, out, **options)
    _show(as_json, result.as_dict(), text.report(result))


@app.command()
@flags_of(SboxOptions)
def sbox(
    table: Annotated[
        str,
        typer.Argument(metavar="HEX", help="Two digits an entry; four above 8 input bits."),
    ],
    fail_on_leak: FailOnLeak = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Turn an S-box table into a circuit with few ANDs."""
    if fail_on_leak and not options["evaluate"]:
        raise InputError("Only an evaluation gives a verdict for --fail-on-leak. Add --evaluate.")
    result = api.sbox(table, **options)
    _show(as_json, result.as_dict(), sbox_text.sbox(result))
    _exit_by(result.tvla.verdict if result.tvla else None, fail_on_leak)


@app.command()
@flags_of(DoctorOptions)
def doctor(as_json: Json = False, **options: Any) -> None:
    """Test toolchain, USB, clock, serial line, trigger and RNG."""
    checks = api.doctor(**options)
    is_sound = all(check.status == "ok" for check in checks)
    _show(
        as_json, {"ok": is_sound, "checks": [vars(check) for check in checks]}, text.checks(checks)
    )
    raise typer.Exit(0 if is_sound else 1)


@app.command()
@flags_of(Locations)
def info(file: Path, as_json: Json = False, **options: Any) -> None:
    """Describe a trace file."""
    facts = api.info(file, **options)
    _show(as_json, facts, text.info(facts))


@app.command()
@flags_of(ConvertRequest)
def convert(
    files: Files,
    output: Annotated[Path, typer.Option(*OUTPUT, metavar="FILE", help=".h5, .npz, .ets or .trs.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Write traces in another format."""
    path = api.convert(files, output, **options)
    _show(as_json, {"path": path}, str(path))
