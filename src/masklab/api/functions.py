"""What the command does, as functions. Their options are its flags, spelt with underscores.

After a change here or to an option, run `scripts/generate-stub` and `scripts/generate-reference`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field

from masklab import ciphers
from masklab.api.argument_types import HexOrBytes
from masklab.api.keywords import keywords_of
from masklab.assess import run_tvla, sums_file
from masklab.assess.results import TvlaResult
from masklab.assess.run_tvla import TvlaRequest
from masklab.attacks.known_breaks import one_trace_warning
from masklab.attacks.results import CpaResult, TemplateResult, WorstCaseResult
from masklab.attacks.run_attacks import (
    AttackRequest,
    CpaRequest,
    SnrRequest,
    TemplatesRequest,
    attack_of,
    cpa_of,
    snr_of,
    templates_of,
)
from masklab.attacks.snr import SnrResult
from masklab.bench import operations
from masklab.bench.hardware.doctor import Check, DoctorOptions, examine
from masklab.bench.operations import Cost, CyclesRequest
from masklab.calibration import run as calibration
from masklab.calibration.results import CalibrationResult
from masklab.calibration.run import CalibrateRequest
from masklab.campaign import capture as capturing
from masklab.campaign import compare, config
from masklab.campaign.capture import CaptureRequest, CaptureResult
from masklab.campaign.compare import ReportRequest
from masklab.campaign.config import RunOptions
from masklab.campaign.run import run as run_campaign
from masklab.campaign.sbox import SboxOptions, SboxResult, sbox_of
from masklab.errors import InputError, warn
from masklab.files import PathLike, atomic, refuse_existing
from masklab.hardening.results import HardenRequest, HardenResult
from masklab.hardening.run import harden as hardened
from masklab.interop import adapters
from masklab.options import BenchOptions, CaptureOptions
from masklab.options.leakage import is_model_file
from masklab.reporting import Report
from masklab.reporting.presentation import figures
from masklab.reporting.sarif import require_writable, write_sarif
from masklab.toolchain import builder
from masklab.toolchain.builder import Firmware
from masklab.traces import opening
from masklab.traces.base import TraceSet
from masklab.traces.live import LiveCapture
from masklab.traces.opening import ReadOptions, Source, Sources
from masklab.verification.results import VerifyRequest, VerifyResult
from masklab.verification.verdict import verify as verified


class ConvertRequest(ReadOptions):
    without_key: bool = Field(False, description="Leave out the key, and the seed that gives it.")


Checked = TypeVar("Checked", TvlaResult, VerifyResult, Report)


def _logged(path: PathLike | None, check: Callable[[], Checked]) -> Checked:
    if path is None:
        return check()
    require_writable(Path(path))
    write_sarif(result := check(), Path(path))
    return result


def _warn_of_known_break(options: BenchOptions) -> None:
    if note := one_trace_warning(options.resolved_target, options.gadget, options.shares):
        warn(note)


@keywords_of(BenchOptions)
def build(target: PathLike, output: PathLike | None = None, **options: Any) -> Firmware:
    """Build the firmware, and give the paths of its ELF and HEX files.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.
        output: A folder to copy both files to.

    Example:
        >>> masklab.build("and32", "firmware", shares=2).elf.suffix
        '.elf'
    """
    request = BenchOptions.given(options | {"target": target})
    _warn_of_known_break(request)
    firmware = builder.build(request)
    return firmware if output is None else firmware.copied_to(Path(output))


@keywords_of(BenchOptions)
def encrypt(target: PathLike, key: HexOrBytes, data: HexOrBytes, **options: Any) -> bytes:
    """Encrypt with the masked firmware.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.
        key: The key, as bytes or hex.
        data: The block, or an AEAD's message, as bytes or hex.

    Example:
        >>> masklab.encrypt("aes128", bytes(16), "00" * 16).hex()
        '66e94bd4ef8a2c3b884cfa59ca342b2e'
    """
    return operations.run_once(BenchOptions.given(options | {"target": target}), key, data, False)


@keywords_of(BenchOptions)
def decrypt(target: PathLike, key: HexOrBytes, data: HexOrBytes, **options: Any) -> bytes:
    """Decrypt with the masked firmware.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.
        key: The key, as bytes or hex.
        data: The block, or an AEAD's ciphertext with its tag, as bytes or hex.

    Example:
        >>> block = masklab.encrypt("pyjamask128", bytes(16), b"sixteen bytes...", gadget="v1")
        >>> masklab.decrypt("pyjamask128", bytes(16), block, gadget="v1")
        b'sixteen bytes...'
    """
    return operations.run_once(BenchOptions.given(options | {"target": target}), key, data, True)


@keywords_of(CyclesRequest)
def cycles(target: PathLike, **options: Any) -> Cost:
    """Count the cycles, random words, RAM and code of one block with its key schedule.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.

    Example:
        >>> cost = masklab.cycles("pyjamask128", shares=2, gadget="v1")
        >>> cost.origin, cost.ands
        ('modelled', 56)
    """
    return operations.cost(CyclesRequest.given(options | {"target": target}))


@keywords_of(CaptureRequest)
def capture(target: PathLike, output: PathLike | None = None, **options: Any) -> CaptureResult:
    """Capture traces to an HDF5 file.

    Giving any option of TVLA, such as `order`, also runs that test meanwhile.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.
        output: The file to write, named .h5. Only a dry run needs none.

    Example:
        >>> result = masklab.capture("and32", "and.h5", shares=1, traces=500, order=1, seed=1)
        >>> result.traces, result.tvla.verdict
        (500, 'leak')
    """
    request = CaptureRequest.given(options | {"target": target})
    _warn_of_known_break(request)
    return capturing.capture(None if output is None else Path(output), request)


@keywords_of(CaptureOptions)
def stream(target: PathLike, **options: Any) -> TraceSet:
    """Give traces that are captured as they are read and never stored, for `tvla` or `cpa`.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.

    Example:
        >>> with masklab.stream("and32", traces=100) as traces:
        ...     len(traces.read(0, 10).traces)
        10
    """
    return LiveCapture(CaptureOptions.given(options | {"target": target}))


@keywords_of(ReadOptions)
def open_traces(files: Sources, **options: Any) -> TraceSet:
    """Open one trace file of any format, or several as one set. Close it after use.

    Args:
        files: A path, a trace set or arrays, or a list of them that is read as one set.

    Example:
        >>> saved = masklab.capture("and32", "and.h5", traces=100)
        >>> with masklab.open_traces("and.h5", exclude="0:10") as traces:
        ...     len(traces)
        90
    """
    return opening.open_traces(files, ReadOptions.given(options))


@keywords_of(ReadOptions)
def info(file: Source, **options: Any) -> dict[str, Any]:
    """Describe a trace file or a statistics file.

    Args:
        file: The file's path, or a trace set, or arrays.

    Example:
        >>> saved = masklab.capture("and32", "and.h5", traces=100)
        >>> masklab.info("and.h5")["origin"]
        'simulated'
    """
    if path := run_tvla.statistics_file(file):
        run_tvla.require_no_reading(path, ReadOptions.parse(options))
        assessment = sums_file.load(path, sums_file.summed_for(path))
        sizes = {"traces": assessment.count, "samples": assessment.samples, "arrays": []}
        return sizes | assessment.info.summary()
    with open_traces(file, **options) as traces:
        opening.warn_of_arrays(traces)
        sizes = {"traces": len(traces), "samples": traces.samples, "arrays": sorted(traces.arrays)}
        return sizes | traces.info.summary()


@keywords_of(ConvertRequest)
def convert(files: Sources, output: PathLike, **options: Any) -> Path:
    """Write traces in another format, and give the new file's path.

    Args:
        files: A path, a trace set or arrays, or a list of them that is read as one set.
        output: The file to write. Its name chooses the format: .h5, .npz, .ets or .trs.

    Example:
        >>> saved = masklab.capture("and32", "and.h5", traces=100)
        >>> masklab.convert("and.h5", "and.npz", without_key=True).name
        'and.npz'
    """
    request = ConvertRequest.given(options)
    with opening.borrowed(files, request) as traces:
        opening.save(traces, Path(output), request.without_key)
    return Path(output)


@keywords_of(TvlaRequest)
def tvla(traces: Sources, *, sarif: PathLike | None = None, **options: Any) -> TvlaResult:
    """Test traces for a difference between their two groups, with Welch's t-test.

    The verdict is "leak", "none-detected" or "inconclusive". A small |t| proves no security.

    Args:
        traces: A path, a trace set or arrays, or a list of them that is read as one set.
        sarif: A file to write the findings to, as SARIF.

    Example:
        >>> result = masklab.tvla(masklab.stream("and32", shares=1, traces=500, seed=1), order=2)
        >>> result.verdict, len(result.t)
        ('leak', 2)
    """
    return _logged(sarif, lambda: run_tvla.tvla_of(traces, TvlaRequest.given(options)))


@keywords_of(VerifyRequest)
def verify(target: PathLike, *, sarif: PathLike | None = None, **options: Any) -> VerifyResult:
    """Prove that no few probes of the emulator's model depend on a secret, or find some that do.

    The verdict is "secure", "leak" or "unknown". It needs no traces, and says nothing of noise.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.
        sarif: A file to write the findings to, as SARIF.

    Example:
        >>> masklab.verify("and32", shares=8).verdict
        'secure'
        >>> result = masklab.verify("and32", shares=8, gadget="v1", seconds=5)
        >>> result.verdict, result.order_at_most
        ('leak', 3)
    """
    return _logged(sarif, lambda: verified(VerifyRequest.given(options | {"target": target})))


@keywords_of(HardenRequest)
def harden(target: PathLike, output: PathLike, **options: Any) -> HardenResult:
    """Rewrite a target file's sources as assembly in which no two shares meet, and check that.

    If a leak is left, the result names it and nothing is written. The originals are never touched.

    Args:
        target: The path of a target file with sources.
        output: A new or empty folder for the assembly, its target file and a diff.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("f.c").write_text("void f(int *x) { x[0] += x[0]; x[1] += x[1]; }")
        >>> shared = '{ role = "plaintext", bytes = 4, shares = 2 }'
        >>> _ = Path("f.toml").write_text(f'sources = "f.c"\\ncall = "f"\\nargument = [{shared}]')
        >>> masklab.harden("f.toml", "hardened").verdict
        'secure'
    """
    return hardened(HardenRequest.given(options | {"target": target}), Path(output))


@keywords_of(CpaRequest)
def cpa(traces: Sources, **options: Any) -> CpaResult:
    """Recover the key by correlating traces of random inputs with a model of what leaks.

    Args:
        traces: A path, a trace set or arrays, or a list of them that is read as one set.

    Example:
        >>> traces = masklab.stream(
        ...     "pyjamask128", shares=1, gadget="v1", plan="random", region="round1.sbox",
        ...     traces=1500, seed=1,
        ... )
        >>> masklab.cpa(traces).verified
        True
    """
    return cpa_of(traces, CpaRequest.given(options))


@keywords_of(AttackRequest)
def attack(traces: Sources, scheduler: str | None = None, **options: Any) -> WorstCaseResult:
    """Recover the key as the strongest attacker would, who knows the code and how it leaks.

    It reads no key, seed or masks, and stops at the first key that fits the stored ciphertexts.

    Args:
        traces: A path, a trace set or arrays, or a list of them that is read as one set.
        scheduler: The address of a Dask scheduler to spread the experiments over.

    Example:
        >>> traces = masklab.stream("pyjamask128", plan="random", region="round1", traces=600)
        >>> masklab.attack(traces).verified
        True
    """
    return attack_of(traces, AttackRequest.given(options), scheduler)


@keywords_of(CalibrateRequest)
def calibrate(
    traces: Sources | None = None, output: PathLike | None = None, **options: Any
) -> CalibrationResult:
    """Fit a leakage model to measured traces, or with `check` test one against them.

    Args:
        traces: A file's path or a trace set, or a list of them. The last of several is held out
            of the fit. With none, it captures on a board, with a firmware of masklab's own.
        output: Where to write the model, as .toml. A plot of the fit goes beside it, as .svg.

    Example:
        >>> traces = masklab.stream("and32", plan="random", rng="off", traces=400, seed=1)
        >>> masklab.calibrate(traces, "model.toml").r2 > 0.9
        True
    """
    request, path = CalibrateRequest.given(options), None if output is None else Path(output)
    if path:
        if request.check or not is_model_file(path.name):
            raise InputError("Give either check, or a name for the model that ends in .toml.")
        for each in path, path.with_suffix(".svg"):
            refuse_existing(each)
    result = calibration.calibrate(traces, request, path)
    if path:
        with atomic(path.with_suffix(".svg")) as scratch:
            figures(result)["fit"].savefig(scratch, format="svg")
    return result


@keywords_of(TemplatesRequest)
def templates(profile: Sources, traces: Sources, **options: Any) -> TemplateResult:
    """Train templates on traces with known keys, and attack other traces with them.

    Args:
        profile: The traces to train on. Their masks are used too, if they have any.
        traces: The traces to attack. Both are paths, trace sets or arrays, or lists of them.

    Example:
        >>> setup = dict(gadget="v1", plan="random", region="round1.linear", stop_early=True)
        >>> profile = masklab.stream(
        ...     "pyjamask128", profiling="reveal-masks", traces=1500, seed=1, **setup
        ... )
        >>> attacked = masklab.stream("pyjamask128", traces=20, seed=2, **setup)
        >>> masklab.templates(profile, attacked).traces
        20
    """
    return templates_of(profile, traces, TemplatesRequest.given(options))


@keywords_of(SnrRequest)
def snr(traces: Sources, **options: Any) -> SnrResult:
    """Find each sample's signal-to-noise ratio for the input of each first S-box.

    Args:
        traces: A path, a trace set or arrays, or a list of them that is read as one set.

    Example:
        >>> traces = masklab.stream(
        ...     "pyjamask128", shares=1, gadget="v1", plan="random", region="round1.sbox",
        ...     traces=1500, seed=1,
        ... )
        >>> len(masklab.snr(traces).snr)  # a curve for each S-box
        32
    """
    return snr_of(traces, SnrRequest.given(options))


@keywords_of(RunOptions, over_config=True)
def run(
    campaign: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    scheduler: str | None = None,
    *,
    title: str | None = None,
    sarif: PathLike | None = None,
    **options: Any,
) -> Report:
    """Run or resume a campaign, and write its report.

    A keyword replaces the config's option of that name, and a list makes a run for each value.
    The defaults below hold where neither gives a value.

    Args:
        campaign: A config's path, or the name of one of ours, or its contents as a dict.
        out: The folder to write to; by default out/ and the config's name.
        scheduler: The address of a Dask scheduler to spread the work over.
        title: The report's heading; by default the config's name.
        sarif: A file to write the findings to, as SARIF.

    Example:
        >>> report = masklab.run({"target": "and32", "traces": 500}, shares=[1, 2], seed=1)
        >>> [run.tvla.verdict for run in report.runs]
        ['leak', 'none-detected']
    """
    loaded = config.load(campaign, title=title, **options)
    return _logged(
        sarif, lambda: run_campaign(loaded, None if out is None else Path(out), scheduler)
    )


@keywords_of(ReportRequest)
def report(files: Sources, out: PathLike | None = None, **options: Any) -> Report:
    """Report on existing files side by side, or reopen and merge the folders of campaigns.

    A file gets TVLA if it has groups, and CPA if it has none. A folder keeps its results.

    Args:
        files: A file's path, a trace set or a campaign's folder, or a list of them.
        out: The folder to write the report to. Only reopening one folder needs none.

    Example:
        >>> saved = masklab.capture("and32", "and.h5", traces=100)
        >>> masklab.report(["and.h5"], "comparison", title="One AND").html.name
        'report.html'
    """
    return compare.compare(files, None if out is None else Path(out), ReportRequest.given(options))


@keywords_of(SboxOptions)
def sbox(table: str | Iterable[int], **options: Any) -> SboxResult:
    """Turn an S-box table into a circuit with few ANDs.

    With `evaluate`, also build it as masked firmware, count its cycles and test it for leaks.

    Args:
        table: The entries as numbers, or as hex with two digits each; four above 8 input bits.

    Example:
        >>> masklab.sbox([0, 3, 6, 1, 5, 4, 2, 7]).ands
        3
    """
    return sbox_of(table, SboxOptions.given(options))


@keywords_of(DoctorOptions)
def doctor(**options: Any) -> list[Check]:
    """Test the toolchain and a board, part by part. It flashes the board.

    Example:
        >>> for check in masklab.doctor(clock="8 MHz"):
        ...     print(check.name, check.status)
        toolchain ok
        ...
    """
    return examine(DoctorOptions.given(options))


@keywords_of(ReadOptions)
def lascar_container(traces: Sources, **options: Any) -> Any:
    """Give traces as a lascar container. Its values are records of plaintext, key and so on.

    Args:
        traces: A path, a trace set or arrays, or a list of them that is read as one set.

    Example:
        >>> masklab.lascar_container(masklab.stream("and32", traces=100)).number_of_traces
        100
    """
    return adapters.container(open_traces(traces, **options))


def lascar_selection(
    target: str, column: int, gate: int, *, decrypt: bool = False
) -> Callable[[Any, int], int]:
    """Give a lascar selection function: the output of an S-box gate of round 1.

    The guess is that column's bits of the round key, with row 0 the most significant.

    Args:
        target: The cipher, such as pyjamask128.
        column: The S-box, counted from 0.
        gate: The gate of that S-box, counted from 0.
        decrypt: The traces are of decryptions.

    Example:
        >>> select = masklab.lascar_selection("pyjamask128", column=5, gate=0)
        >>> traces = masklab.stream("pyjamask128", gadget="v1", region="round1.sbox", traces=10)
        >>> first = masklab.lascar_container(traces)[0]
        >>> select(first.value, 7) in (0, 1)
        True
    """
    return adapters.selection(ciphers.find_attackable(target), column, gate, decrypt)
