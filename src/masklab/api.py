"""What the command does, as functions. Their options are its flags, spelt with underscores."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from masklab import ciphers
from masklab.assess import sources, stored
from masklab.assess.results import TvlaResult
from masklab.assess.sources import TvlaRequest
from masklab.attack.results import CpaResult, TemplateResult
from masklab.attack.snr import SnrResult
from masklab.attack.sources import CpaRequest, SnrRequest, cpa_of, snr_of, templates_of
from masklab.attack.success import ExperimentOptions
from masklab.bench import operations
from masklab.bench.hardware.doctor import Check, DoctorOptions, examine
from masklab.bench.operations import Cost, CyclesRequest
from masklab.campaign import capture as capturing
from masklab.campaign import compare, config
from masklab.campaign.capture import CaptureRequest, CaptureResult
from masklab.campaign.compare import ReportRequest
from masklab.campaign.run import run as run_campaign
from masklab.campaign.sbox import SboxOptions, SboxResult, sbox_of
from masklab.files import PathLike
from masklab.interop import adapters
from masklab.options import BenchOptions, CaptureOptions
from masklab.reporting import Report
from masklab.toolchain import builder
from masklab.toolchain.builder import Firmware
from masklab.traces import opening
from masklab.traces.base import TraceSet
from masklab.traces.live import LiveCapture
from masklab.traces.opening import ReadOptions, Sources


class ConvertRequest(ReadOptions):
    without_key: bool = Field(False, description="Leave out the key, and the seed that gives it.")


def build(target: str, output: PathLike | None = None, **options: Any) -> Firmware:
    """Build the firmware, and copy its ELF and HEX files to the folder `output` if given."""
    firmware = builder.build(BenchOptions.given(options | {"target": target}))
    return firmware if output is None else firmware.copied_to(Path(output))


def encrypt(target: str, key: bytes | str, data: bytes | str, **options: Any) -> bytes:
    """Encrypt with the masked firmware. Key and data are bytes or hex."""
    return operations.run_once(BenchOptions.given(options | {"target": target}), key, data, False)


def decrypt(target: str, key: bytes | str, data: bytes | str, **options: Any) -> bytes:
    """Decrypt with the masked firmware. Key and data are bytes or hex."""
    return operations.run_once(BenchOptions.given(options | {"target": target}), key, data, True)


def cycles(target: str, **options: Any) -> Cost:
    """Count the cycles, random words, RAM and code of one block with its key schedule."""
    return operations.cost(CyclesRequest.given(options | {"target": target}))


def capture(target: str, output: PathLike | None = None, **options: Any) -> CaptureResult:
    """Capture traces to the HDF5 file `output`."""
    request = CaptureRequest.given(options | {"target": target})
    return capturing.capture(None if output is None else Path(output), request)


def stream(target: str, **options: Any) -> TraceSet:
    """Traces that are captured as they are read and never stored, for `tvla` or `cpa`."""
    return LiveCapture(CaptureOptions.given(options | {"target": target}))


def open_traces(files: Sources, **options: Any) -> TraceSet:
    """Open one trace file of any format, or several as one set."""
    return opening.open_traces(files, ReadOptions.given(options))


def info(file: PathLike, **options: Any) -> dict[str, Any]:
    """Describe a trace file or a statistics file."""
    if path := sources.statistics_file(file):
        sources.require_no_reading(path, ReadOptions.parse(options))
        assessment = stored.load(path, stored.summed_for(path))
        sizes = {"traces": assessment.count, "samples": assessment.samples, "arrays": []}
        return sizes | assessment.info.summary()
    with open_traces(file, **options) as traces:
        opening.warn_of_arrays(traces)
        sizes = {"traces": len(traces), "samples": traces.samples, "arrays": sorted(traces.arrays)}
        return sizes | traces.info.summary()


def convert(files: Sources, output: PathLike, **options: Any) -> Path:
    """Write traces as .h5, .npz, .ets or .trs, by the name of `output`."""
    request = ConvertRequest.given(options)
    with opening.borrowed(files, request) as traces:
        opening.save(traces, Path(output), request.without_key)
    return Path(output)


def tvla(traces: Sources, **options: Any) -> TvlaResult:
    """Test files or trace sets, as one set, for a difference between their two groups."""
    return sources.tvla_of(traces, TvlaRequest.given(options))


def cpa(traces: Sources, **options: Any) -> CpaResult:
    """Recover the key from files or trace sets by correlation with the S-box's gates."""
    return cpa_of(traces, CpaRequest.given(options))


def templates(profile: Sources, traces: Sources, **options: Any) -> TemplateResult:
    """Train templates on a capture that revealed its masks, and attack other traces with them."""
    return templates_of(profile, traces, ExperimentOptions.given(options))


def snr(traces: Sources, **options: Any) -> SnrResult:
    """Find each sample's signal-to-noise ratio for the input of each first S-box."""
    return snr_of(traces, SnrRequest.given(options))


def run(
    campaign: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Report:
    """Run or resume a campaign, given as a config's path, name or contents, and report it.

    Options replace those of the config.
    """
    return run_campaign(
        config.load(campaign, **options), None if out is None else Path(out), scheduler
    )


def report(files: Sources, out: PathLike, **options: Any) -> Report:
    """Report on existing files, side by side: TVLA where they have groups, or else CPA."""
    return compare.compare(files, Path(out), ReportRequest.given(options))


def sbox(table: str | Iterable[int], **options: Any) -> SboxResult:
    """Turn an S-box table, as hex or numbers, into a circuit with few ANDs.

    With `evaluate`, also build it as masked firmware, count its cycles and test it for leaks.
    """
    return sbox_of(table, SboxOptions.given(options))


def doctor(**options: Any) -> list[Check]:
    """Test the toolchain and a board, part by part. It flashes the board."""
    return examine(DoctorOptions.given(options))


def lascar_container(traces: Sources, **options: Any) -> Any:
    """Traces as a lascar container. Its values are records of plaintext, key, group and so on."""
    return adapters.container(open_traces(traces, **options))


def lascar_selection(
    target: str, column: int, gate: int, *, decrypt: bool = False
) -> Callable[[Any, int], int]:
    """A lascar selection function: the output of an S-box gate of round 1, both counted from 0.

    The guess is that column's bits of the round key, with row 0 the most significant.
    """
    return adapters.selection(ciphers.find_attackable(target), column, gate, decrypt)
