# scripts/generate-stub wrote this from functions.py and the options. Do not edit it.

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from masklab.api.argument_types import (
    Boolean,
    Columns,
    Function,
    HexOrBytes,
    Integer,
    Labels,
    Names,
    Real,
    Rows,
    SampleSets,
    StartStop,
    StartStops,
    Steps,
    Swept,
    Weights,
)
from masklab.assess.results import TvlaResult
from masklab.attacks.results import CpaResult, TemplateResult, WorstCaseResult
from masklab.attacks.snr import SnrResult
from masklab.bench.hardware.doctor import Check
from masklab.bench.operations import Cost
from masklab.calibration.results import CalibrationResult
from masklab.campaign.capture import CaptureResult
from masklab.campaign.sbox import SboxResult
from masklab.files import PathLike
from masklab.hardening.results import HardenResult
from masklab.reporting import Report
from masklab.toolchain.builder import Firmware
from masklab.traces.base import TraceSet
from masklab.traces.opening import Source, Sources
from masklab.verification.results import VerifyResult

def attack(
    traces: Sources,
    scheduler: str | None = None,
    *,
    experiments: Integer | None = None,
    leakage: PathLike | None = None,
    weights: Weights | None = None,
    seconds: Real | None = 300,
    traces_at: str | None = None,
    plaintext_at: str | None = None,
    ciphertext_at: str | None = None,
    key_at: str | None = None,
    group_at: str | None = None,
    masks_at: str | None = None,
    traces_in: str | None = None,
    groups: Labels | None = None,
    key: Rows | None = None,
    plaintext: Rows | None = None,
    ciphertext: Rows | None = None,
    masks: Rows | None = None,
    group: Rows | None = None,
    exclude: StartStops | None = None,
    align: Boolean | None = False,
    align_window: StartStop | None = None,
    max_shift: Integer | None = None,
    clean: Steps | None = None,
    samples: StartStop | None = None,
    region: str | None = None,
) -> WorstCaseResult:
    """Recover the key as the strongest attacker would, who knows the code and how it leaks.

    It reads no key, seed or masks, and stops at the first key that fits the stored ciphertexts.

    Args:
        traces: A path, a trace set or arrays, or a list of them that is read as one set.
        scheduler: The address of a Dask scheduler to spread the experiments over.

    Keyword Args:
        experiments: Also attack this many parts of the traces, for success rates.
        leakage: The attacker's leakage model: transition, value, strict, stm32f303, or a file
            of masklab calibrate. Default: the capture's.
        weights: Changes to that model's weights, as in alu=2.
        seconds: How long one attack may take. Default: 300.
        traces_at: Where the traces lie. An array's name, a .npy or .csv file, or either with
            columns as in data[0:16].
        plaintext_at: Where the plaintexts lie.
        ciphertext_at: Where the ciphertexts lie.
        key_at: Where the key lies.
        group_at: Where the group labels lie.
        masks_at: Where the masks lie, as bytes.
        traces_in: Whether each trace is one of the array's rows, as usual, or columns.
        groups: The labels of the two groups, as in 1,2. Or files, if each is one group; or key
            or plaintext, whichever recurs in the fixed group.
        key: The key, in place of any stored one.
        plaintext: The plaintexts, as an array with a row for each trace.
        ciphertext: The ciphertexts, likewise.
        masks: The masks, likewise.
        group: The group labels, likewise.
        exclude: Traces to leave out, as in 1000:2000,5000:.
        align: Shift each trace by whole samples to match a typical one. Default: False.
        align_window: The samples to match, as in 700:1500; by default chosen.
        max_shift: The longest shift, in samples; by default a sixth of a trace.
        clean: Steps that clean the traces, as in 'lowpass 0.2; align'. There are crop, lowpass,
            highpass, bandpass, bandstop, resample, cycles, align, elastic, outliers, and
            FILE.py:FUNCTION.
        samples: Use only these samples, as in 700:1500.
        region: Use only the samples of this region.

    Example:
        >>> traces = masklab.stream("pyjamask128", plan="random", region="round1", traces=600)
        >>> masklab.attack(traces).verified
        True
    """

def build(
    target: PathLike,
    output: PathLike | None = None,
    *,
    shares: Integer | None = 2,
    gadget: PathLike | None = "hardened",
    cflags: str | None = None,
    rng: str | None = "polling",
    clock: Real | str | None = 7372800,
    profiling: str | None = None,
    bench: str | None = "emulator",
    serial_number: str | None = None,
    rng_period: Integer | None = 8,
    nonce: HexOrBytes | None = None,
    ad: HexOrBytes | None = None,
    smn: HexOrBytes | None = None,
    with_smn: Boolean | None = False,
) -> Firmware:
    """Build the firmware, and give the paths of its ELF and HEX files.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.
        output: A folder to copy both files to.

    Keyword Args:
        shares: From 1 (unmasked) to 128. Default: 2.
        gadget: The masked AND and its companions: hardened, refreshing, tiled, v1, v2; or a
            source file. Default: 'hardened'.
        cflags: More compiler flags: for your own code, or else for the cipher's.
        rng: polling waits for each random word, fast does not, off makes masks zero. Default:
            'polling'.
        clock: The board's clock, in Hz: 4 to 24 MHz; on a Husky, from 5. Default: 7372800.
        profiling: With reveal-masks, the firmware tells the host its masks, to train templates.
        bench: Where the firmware runs: emulator or chipwhisperer. Default: 'emulator'.
        serial_number: Which scope, if several are plugged in.
        rng_period: Cycles that the emulated RNG takes for a word. Default: 8.
        nonce: An AEAD's nonce; in a capture, one for all traces.
        ad: An AEAD's associated data.
        smn: A secret message number to encrypt; in a capture, one for all traces.
        with_smn: There is an SMN: the data to decrypt starts with it, encrypted. Default:
            False.

    Example:
        >>> masklab.build("and32", "firmware", shares=2).elf.suffix
        '.elf'
    """

def calibrate(
    traces: Sources | None = None,
    output: PathLike | None = None,
    *,
    traces_at: str | None = None,
    plaintext_at: str | None = None,
    ciphertext_at: str | None = None,
    key_at: str | None = None,
    group_at: str | None = None,
    masks_at: str | None = None,
    traces_in: str | None = None,
    groups: Labels | None = None,
    key: Rows | None = None,
    plaintext: Rows | None = None,
    ciphertext: Rows | None = None,
    masks: Rows | None = None,
    group: Rows | None = None,
    exclude: StartStops | None = None,
    align: Boolean | None = False,
    align_window: StartStop | None = None,
    max_shift: Integer | None = None,
    clean: Steps | None = None,
    samples: StartStop | None = None,
    region: str | None = None,
    target: PathLike | None = None,
    check: PathLike | None = None,
    samples_per_cycle: Integer | None = None,
    max_slips: Real | None = 1,
    clock: Real | str | None = None,
    serial_number: str | None = None,
) -> CalibrationResult:
    """Fit a leakage model to measured traces, or with `check` test one against them.

    Args:
        traces: A file's path or a trace set, or a list of them. The last of several is held out
            of the fit. With none, it captures on a board, with a firmware of masklab's own.
        output: Where to write the model, as .toml. A plot of the fit goes beside it, as .svg.

    Keyword Args:
        traces_at: Where the traces lie. An array's name, a .npy or .csv file, or either with
            columns as in data[0:16].
        plaintext_at: Where the plaintexts lie.
        ciphertext_at: Where the ciphertexts lie.
        key_at: Where the key lies.
        group_at: Where the group labels lie.
        masks_at: Where the masks lie, as bytes.
        traces_in: Whether each trace is one of the array's rows, as usual, or columns.
        groups: The labels of the two groups, as in 1,2. Or files, if each is one group; or key
            or plaintext, whichever recurs in the fixed group.
        key: The key, in place of any stored one.
        plaintext: The plaintexts, as an array with a row for each trace.
        ciphertext: The ciphertexts, likewise.
        masks: The masks, likewise.
        group: The group labels, likewise.
        exclude: Traces to leave out, as in 1000:2000,5000:.
        align: Shift each trace by whole samples to match a typical one. Default: False.
        align_window: The samples to match, as in 700:1500; by default chosen.
        max_shift: The longest shift, in samples; by default a sixth of a trace.
        clean: Steps that clean the traces, as in 'lowpass 0.2; align'. There are crop, lowpass,
            highpass, bandpass, bandstop, resample, cycles, align, elastic, outliers, and
            FILE.py:FUNCTION.
        samples: Use only these samples, as in 700:1500.
        region: The region in which the traces start; by default the capture's, or all.
        target: The firmware, for files that do not hold it.
        check: Only test this model: transition, value, strict, stm32f303, or a file of masklab
            calibrate.
        samples_per_cycle: Of the traces; by default the capture's, or found from 1 to 16.
        max_slips: For files without their firmware: by how many cycles in 100 the chip's timing
            may leave the emulator's. Default: 1.
        clock: On a board: its clock, as in 7.37 MHz.
        serial_number: Which scope, if several are plugged in.

    Example:
        >>> traces = masklab.stream("and32", plan="random", rng="off", traces=400, seed=1)
        >>> masklab.calibrate(traces, "model.toml").r2 > 0.9
        True
    """

def capture(
    target: PathLike,
    output: PathLike | None = None,
    *,
    shares: Integer | None = 2,
    gadget: PathLike | None = "hardened",
    cflags: str | None = None,
    rng: str | None = "polling",
    clock: Real | str | None = 7372800,
    profiling: str | None = None,
    bench: str | None = "emulator",
    serial_number: str | None = None,
    rng_period: Integer | None = 8,
    nonce: HexOrBytes | None = None,
    ad: HexOrBytes | None = None,
    smn: HexOrBytes | None = None,
    with_smn: Boolean | None = False,
    leakage: PathLike | None = "transition",
    weights: Weights | None = None,
    region: str | None = "all",
    without: Names | None = None,
    decrypt: Boolean | None = False,
    traces: Real,
    plan: str | None = "fixed-vs-random",
    key: HexOrBytes | None = None,
    fixed: HexOrBytes | None = None,
    fixed2: HexOrBytes | None = None,
    vary: str | None = "plaintext",
    seed: Integer | None = None,
    noise: Real | None = 1.0,
    samples_per_cycle: Integer | None = 4,
    stop_early: Boolean | None = False,
    scope: str | None = None,
    order: Integer | None = 1,
    bivariate: Boolean | None = False,
    points: SampleSets | None = None,
    chi2: Boolean | None = False,
    specific: str | Integer | None = None,
    alpha: Real | None = 1e-05,
    resume: Boolean | None = False,
    dry_run: Boolean | None = False,
    watch: Boolean | None = False,
    stop_at_leak: Boolean | None = False,
    keep_traces: Boolean | None = True,
) -> CaptureResult:
    """Capture traces to an HDF5 file.

    Giving any option of TVLA, such as `order`, also runs that test meanwhile.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.
        output: The file to write, named .h5. Only a dry run needs none.

    Keyword Args:
        shares: From 1 (unmasked) to 128. Default: 2.
        gadget: The masked AND and its companions: hardened, refreshing, tiled, v1, v2; or a
            source file. Default: 'hardened'.
        cflags: More compiler flags: for your own code, or else for the cipher's.
        rng: polling waits for each random word, fast does not, off makes masks zero. Default:
            'polling'.
        clock: The board's clock, in Hz: 4 to 24 MHz; on a Husky, from 5. Default: 7372800.
        profiling: With reveal-masks, the firmware tells the host its masks, to train templates.
        bench: Where the firmware runs: emulator or chipwhisperer. Default: 'emulator'.
        serial_number: Which scope, if several are plugged in.
        rng_period: Cycles that the emulated RNG takes for a word. Default: 8.
        nonce: An AEAD's nonce; in a capture, one for all traces.
        ad: An AEAD's associated data.
        smn: A secret message number to encrypt; in a capture, one for all traces.
        with_smn: There is an SMN: the data to decrypt starts with it, encrypted. Default:
            False.
        leakage: The leakage model: transition, value, strict, stm32f303, or a file of masklab
            calibrate. Default: 'transition'.
        weights: Changes to the model's weights, as in alu=2,register=0.
        region: Which part of a run, such as round1.sbox or round1..round2. Default: 'all'.
        without: Functions of your code to leave out of the region, as in rng_word,memcpy.
        decrypt: Take decryption; the input is the ciphertext. Default: False.
        traces: How many traces to capture.
        plan: fixed-vs-random or fixed-vs-fixed for TVLA, random for CPA. equal-vs-independent
            shows whether two shares meet, at any share count. Default: 'fixed-vs-random'.
        key: The fixed key; by default drawn from the seed.
        fixed: The fixed input; by default drawn from the seed.
        fixed2: The second group's input under fixed-vs-fixed. Without it both groups are alike:
            a control that must not leak.
        vary: What random traces draw afresh: plaintext, key or both. Some targets have another
            default. Default: 'plaintext'.
        seed: Fixes inputs, masks and noise; by default fresh.
        noise: The emulator's noise: σ, in bits of weight. A fitted model has its own. Default:
            1.0.
        samples_per_cycle: The scope's samples in a clock cycle; 1 or 4 on Lite and Pro.
            Default: 4.
        stop_early: End most runs after the region; one in a batch is checked. Default: False.
        scope: The scope to plan a dry run for: lite, pro, husky or husky-plus.
        order: Test each order from 1 to this one, 8 at most. Default: 1.
        bivariate: Also test the product of every pair of samples. Default: False.
        points: Also test the product of these samples, as in 3,17,40;5,19,42.
        chi2: Also compare each sample's whole distribution, by χ². Default: False.
        specific: Group traces by an S-box's output, as in column3 or column3.bit5, or by an
            AND's, as in round1.and2 or round1.and2.bit5.
        alpha: The chance of a false alarm, over all samples and orders. Default: 1e-05.
        resume: Go on with the file, or start it if it is not there. Default: False.
        dry_run: Only tell the windows, hours and bytes. Default: False.
        watch: Run TVLA meanwhile, and show the running t. Default: False.
        stop_at_leak: Run TVLA meanwhile, and stop at a leak. Default: False.
        keep_traces: Store the traces, or else only TVLA's sums. Default: True.

    Example:
        >>> result = masklab.capture("and32", "and.h5", shares=1, traces=500, order=1, seed=1)
        >>> result.traces, result.tvla.verdict
        (500, 'leak')
    """

def convert(
    files: Sources,
    output: PathLike,
    *,
    traces_at: str | None = None,
    plaintext_at: str | None = None,
    ciphertext_at: str | None = None,
    key_at: str | None = None,
    group_at: str | None = None,
    masks_at: str | None = None,
    traces_in: str | None = None,
    groups: Labels | None = None,
    key: Rows | None = None,
    plaintext: Rows | None = None,
    ciphertext: Rows | None = None,
    masks: Rows | None = None,
    group: Rows | None = None,
    exclude: StartStops | None = None,
    align: Boolean | None = False,
    align_window: StartStop | None = None,
    max_shift: Integer | None = None,
    clean: Steps | None = None,
    samples: StartStop | None = None,
    region: str | None = None,
    without_key: Boolean | None = False,
) -> Path:
    """Write traces in another format, and give the new file's path.

    Args:
        files: A path, a trace set or arrays, or a list of them that is read as one set.
        output: The file to write. Its name chooses the format: .h5, .npz, .ets or .trs.

    Keyword Args:
        traces_at: Where the traces lie. An array's name, a .npy or .csv file, or either with
            columns as in data[0:16].
        plaintext_at: Where the plaintexts lie.
        ciphertext_at: Where the ciphertexts lie.
        key_at: Where the key lies.
        group_at: Where the group labels lie.
        masks_at: Where the masks lie, as bytes.
        traces_in: Whether each trace is one of the array's rows, as usual, or columns.
        groups: The labels of the two groups, as in 1,2. Or files, if each is one group; or key
            or plaintext, whichever recurs in the fixed group.
        key: The key, in place of any stored one.
        plaintext: The plaintexts, as an array with a row for each trace.
        ciphertext: The ciphertexts, likewise.
        masks: The masks, likewise.
        group: The group labels, likewise.
        exclude: Traces to leave out, as in 1000:2000,5000:.
        align: Shift each trace by whole samples to match a typical one. Default: False.
        align_window: The samples to match, as in 700:1500; by default chosen.
        max_shift: The longest shift, in samples; by default a sixth of a trace.
        clean: Steps that clean the traces, as in 'lowpass 0.2; align'. There are crop, lowpass,
            highpass, bandpass, bandstop, resample, cycles, align, elastic, outliers, and
            FILE.py:FUNCTION.
        samples: Use only these samples, as in 700:1500.
        region: Use only the samples of this region.
        without_key: Leave out the key, and the seed that gives it. Default: False.

    Example:
        >>> saved = masklab.capture("and32", "and.h5", traces=100)
        >>> masklab.convert("and.h5", "and.npz", without_key=True).name
        'and.npz'
    """

def cpa(
    traces: Sources,
    *,
    engine: str | None = "masklab",
    experiments: Integer | None = None,
    target: PathLike | None = None,
    model: Function | None = None,
    columns: Columns | None = None,
    order: Integer | None = 1,
    traces_at: str | None = None,
    plaintext_at: str | None = None,
    ciphertext_at: str | None = None,
    key_at: str | None = None,
    group_at: str | None = None,
    masks_at: str | None = None,
    traces_in: str | None = None,
    groups: Labels | None = None,
    key: Rows | None = None,
    plaintext: Rows | None = None,
    ciphertext: Rows | None = None,
    masks: Rows | None = None,
    group: Rows | None = None,
    exclude: StartStops | None = None,
    align: Boolean | None = False,
    align_window: StartStop | None = None,
    max_shift: Integer | None = None,
    clean: Steps | None = None,
    samples: StartStop | None = None,
    region: str | None = None,
) -> CpaResult:
    """Recover the key by correlating traces of random inputs with a model of what leaks.

    Args:
        traces: A path, a trace set or arrays, or a list of them that is read as one set.

    Keyword Args:
        engine: Whose code computes the statistics: masklab or lascar. Default: 'masklab'.
        experiments: Also attack this many parts of the traces, for success rates.
        target: The cipher or a target file, for files that do not name it.
        model: What leaks: aes-sbox, aes-inverse-sbox, aes-last-round, aes-last-round-distance,
            or your FILE.py:FUNCTION.
        columns: Only these S-boxes, or bytes of the key, as in 2,5.
        order: 1, or the firmware's number of shares: up to 8 in ours, and 4 in yours. Without
            the firmware, 2 searches all pairs of samples. Default: 1.
        traces_at: Where the traces lie. An array's name, a .npy or .csv file, or either with
            columns as in data[0:16].
        plaintext_at: Where the plaintexts lie.
        ciphertext_at: Where the ciphertexts lie.
        key_at: Where the key lies.
        group_at: Where the group labels lie.
        masks_at: Where the masks lie, as bytes.
        traces_in: Whether each trace is one of the array's rows, as usual, or columns.
        groups: The labels of the two groups, as in 1,2. Or files, if each is one group; or key
            or plaintext, whichever recurs in the fixed group.
        key: The key, in place of any stored one.
        plaintext: The plaintexts, as an array with a row for each trace.
        ciphertext: The ciphertexts, likewise.
        masks: The masks, likewise.
        group: The group labels, likewise.
        exclude: Traces to leave out, as in 1000:2000,5000:.
        align: Shift each trace by whole samples to match a typical one. Default: False.
        align_window: The samples to match, as in 700:1500; by default chosen.
        max_shift: The longest shift, in samples; by default a sixth of a trace.
        clean: Steps that clean the traces, as in 'lowpass 0.2; align'. There are crop, lowpass,
            highpass, bandpass, bandstop, resample, cycles, align, elastic, outliers, and
            FILE.py:FUNCTION.
        samples: Use only these samples, as in 700:1500.
        region: Use only the samples of this region.

    Example:
        >>> traces = masklab.stream(
        ...     "pyjamask128", shares=1, gadget="v1", plan="random", region="round1.sbox",
        ...     traces=1500, seed=1,
        ... )
        >>> masklab.cpa(traces).verified
        True
    """

def cycles(
    target: PathLike,
    *,
    shares: Integer | None = 2,
    gadget: PathLike | None = "hardened",
    cflags: str | None = None,
    rng: str | None = "polling",
    clock: Real | str | None = 7372800,
    profiling: str | None = None,
    bench: str | None = "emulator",
    serial_number: str | None = None,
    rng_period: Integer | None = 8,
    nonce: HexOrBytes | None = None,
    ad: HexOrBytes | None = None,
    smn: HexOrBytes | None = None,
    with_smn: Boolean | None = False,
    decrypt: Boolean | None = False,
) -> Cost:
    """Count the cycles, random words, RAM and code of one block with its key schedule.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.

    Keyword Args:
        shares: From 1 (unmasked) to 128. Default: 2.
        gadget: The masked AND and its companions: hardened, refreshing, tiled, v1, v2; or a
            source file. Default: 'hardened'.
        cflags: More compiler flags: for your own code, or else for the cipher's.
        rng: polling waits for each random word, fast does not, off makes masks zero. Default:
            'polling'.
        clock: The board's clock, in Hz: 4 to 24 MHz; on a Husky, from 5. Default: 7372800.
        profiling: With reveal-masks, the firmware tells the host its masks, to train templates.
        bench: Where the firmware runs: emulator or chipwhisperer. Default: 'emulator'.
        serial_number: Which scope, if several are plugged in.
        rng_period: Cycles that the emulated RNG takes for a word. Default: 8.
        nonce: An AEAD's nonce; in a capture, one for all traces.
        ad: An AEAD's associated data.
        smn: A secret message number to encrypt; in a capture, one for all traces.
        with_smn: There is an SMN: the data to decrypt starts with it, encrypted. Default:
            False.
        decrypt: Count a decryption. Default: False.

    Example:
        >>> cost = masklab.cycles("pyjamask128", shares=2, gadget="v1")
        >>> cost.origin, cost.ands
        ('modelled', 56)
    """

def decrypt(
    target: PathLike,
    key: HexOrBytes,
    data: HexOrBytes,
    *,
    shares: Integer | None = 2,
    gadget: PathLike | None = "hardened",
    cflags: str | None = None,
    rng: str | None = "polling",
    clock: Real | str | None = 7372800,
    profiling: str | None = None,
    bench: str | None = "emulator",
    serial_number: str | None = None,
    rng_period: Integer | None = 8,
    nonce: HexOrBytes | None = None,
    ad: HexOrBytes | None = None,
    smn: HexOrBytes | None = None,
    with_smn: Boolean | None = False,
) -> bytes:
    """Decrypt with the masked firmware.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.
        key: The key, as bytes or hex.
        data: The block, or an AEAD's ciphertext with its tag, as bytes or hex.

    Keyword Args:
        shares: From 1 (unmasked) to 128. Default: 2.
        gadget: The masked AND and its companions: hardened, refreshing, tiled, v1, v2; or a
            source file. Default: 'hardened'.
        cflags: More compiler flags: for your own code, or else for the cipher's.
        rng: polling waits for each random word, fast does not, off makes masks zero. Default:
            'polling'.
        clock: The board's clock, in Hz: 4 to 24 MHz; on a Husky, from 5. Default: 7372800.
        profiling: With reveal-masks, the firmware tells the host its masks, to train templates.
        bench: Where the firmware runs: emulator or chipwhisperer. Default: 'emulator'.
        serial_number: Which scope, if several are plugged in.
        rng_period: Cycles that the emulated RNG takes for a word. Default: 8.
        nonce: An AEAD's nonce; in a capture, one for all traces.
        ad: An AEAD's associated data.
        smn: A secret message number to encrypt; in a capture, one for all traces.
        with_smn: There is an SMN: the data to decrypt starts with it, encrypted. Default:
            False.

    Example:
        >>> block = masklab.encrypt("pyjamask128", bytes(16), b"sixteen bytes...", gadget="v1")
        >>> masklab.decrypt("pyjamask128", bytes(16), block, gadget="v1")
        b'sixteen bytes...'
    """

def doctor(*, serial_number: str | None = None, clock: Real | str | None = 7372800) -> list[Check]:
    """Test the toolchain and a board, part by part. It flashes the board.

    Keyword Args:
        serial_number: Which scope, if several are plugged in.
        clock: The board's clock, in Hz: 4 to 24 MHz; on a Husky, from 5. Default: 7372800.

    Example:
        >>> for check in masklab.doctor(clock="8 MHz"):
        ...     print(check.name, check.status)
        toolchain ok
        ...
    """

def encrypt(
    target: PathLike,
    key: HexOrBytes,
    data: HexOrBytes,
    *,
    shares: Integer | None = 2,
    gadget: PathLike | None = "hardened",
    cflags: str | None = None,
    rng: str | None = "polling",
    clock: Real | str | None = 7372800,
    profiling: str | None = None,
    bench: str | None = "emulator",
    serial_number: str | None = None,
    rng_period: Integer | None = 8,
    nonce: HexOrBytes | None = None,
    ad: HexOrBytes | None = None,
    smn: HexOrBytes | None = None,
    with_smn: Boolean | None = False,
) -> bytes:
    """Encrypt with the masked firmware.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.
        key: The key, as bytes or hex.
        data: The block, or an AEAD's message, as bytes or hex.

    Keyword Args:
        shares: From 1 (unmasked) to 128. Default: 2.
        gadget: The masked AND and its companions: hardened, refreshing, tiled, v1, v2; or a
            source file. Default: 'hardened'.
        cflags: More compiler flags: for your own code, or else for the cipher's.
        rng: polling waits for each random word, fast does not, off makes masks zero. Default:
            'polling'.
        clock: The board's clock, in Hz: 4 to 24 MHz; on a Husky, from 5. Default: 7372800.
        profiling: With reveal-masks, the firmware tells the host its masks, to train templates.
        bench: Where the firmware runs: emulator or chipwhisperer. Default: 'emulator'.
        serial_number: Which scope, if several are plugged in.
        rng_period: Cycles that the emulated RNG takes for a word. Default: 8.
        nonce: An AEAD's nonce; in a capture, one for all traces.
        ad: An AEAD's associated data.
        smn: A secret message number to encrypt; in a capture, one for all traces.
        with_smn: There is an SMN: the data to decrypt starts with it, encrypted. Default:
            False.

    Example:
        >>> masklab.encrypt("aes128", bytes(16), "00" * 16).hex()
        '66e94bd4ef8a2c3b884cfa59ca342b2e'
    """

def harden(
    target: PathLike,
    output: PathLike,
    *,
    shares: Integer | None = 2,
    gadget: PathLike | None = "hardened",
    cflags: str | None = None,
    rng: str | None = "polling",
    clock: Real | str | None = 7372800,
    profiling: str | None = None,
    bench: str | None = "emulator",
    serial_number: str | None = None,
    rng_period: Integer | None = 8,
    nonce: HexOrBytes | None = None,
    ad: HexOrBytes | None = None,
    smn: HexOrBytes | None = None,
    with_smn: Boolean | None = False,
    leakage: PathLike | None = "transition",
    weights: Weights | None = None,
    compiler: str | None = "gcc",
    traces: Real | None = 10000,
    seconds: Real | None = 5,
) -> HardenResult:
    """Rewrite a target file's sources as assembly in which no two shares meet, and check that.

    If a leak is left, the result names it and nothing is written. The originals are never touched.

    Args:
        target: The path of a target file with sources.
        output: A new or empty folder for the assembly, its target file and a diff.

    Keyword Args:
        shares: From 1 (unmasked) to 128. Default: 2.
        gadget: The masked AND and its companions: hardened, refreshing, tiled, v1, v2; or a
            source file. Default: 'hardened'.
        cflags: More compiler flags: for your own code, or else for the cipher's.
        rng: polling waits for each random word, fast does not, off makes masks zero. Default:
            'polling'.
        clock: The board's clock, in Hz: 4 to 24 MHz; on a Husky, from 5. Default: 7372800.
        profiling: With reveal-masks, the firmware tells the host its masks, to train templates.
        bench: Where the firmware runs: emulator or chipwhisperer. Default: 'emulator'.
        serial_number: Which scope, if several are plugged in.
        rng_period: Cycles that the emulated RNG takes for a word. Default: 8.
        nonce: An AEAD's nonce; in a capture, one for all traces.
        ad: An AEAD's associated data.
        smn: A secret message number to encrypt; in a capture, one for all traces.
        with_smn: There is an SMN: the data to decrypt starts with it, encrypted. Default:
            False.
        leakage: The leakage model: transition, value, strict, stm32f303, or a file of masklab
            calibrate. Default: 'transition'.
        weights: Changes to the model's weights, as in alu=2,register=0.
        compiler: What turns C into assembly: gcc or clang. Default: 'gcc'.
        traces: How many traces without noise check the result. Default: 10000.
        seconds: How long verify may search the result. Default: 5.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("f.c").write_text("void f(int *x) { x[0] += x[0]; x[1] += x[1]; }")
        >>> shared = '{ role = "plaintext", bytes = 4, shares = 2 }'
        >>> _ = Path("f.toml").write_text(f'sources = "f.c"\ncall = "f"\nargument = [{shared}]')
        >>> masklab.harden("f.toml", "hardened").verdict
        'secure'
    """

def info(
    file: Source,
    *,
    traces_at: str | None = None,
    plaintext_at: str | None = None,
    ciphertext_at: str | None = None,
    key_at: str | None = None,
    group_at: str | None = None,
    masks_at: str | None = None,
    traces_in: str | None = None,
    groups: Labels | None = None,
    key: Rows | None = None,
    plaintext: Rows | None = None,
    ciphertext: Rows | None = None,
    masks: Rows | None = None,
    group: Rows | None = None,
    exclude: StartStops | None = None,
    align: Boolean | None = False,
    align_window: StartStop | None = None,
    max_shift: Integer | None = None,
    clean: Steps | None = None,
    samples: StartStop | None = None,
    region: str | None = None,
) -> dict[str, Any]:
    """Describe a trace file or a statistics file.

    Args:
        file: The file's path, or a trace set, or arrays.

    Keyword Args:
        traces_at: Where the traces lie. An array's name, a .npy or .csv file, or either with
            columns as in data[0:16].
        plaintext_at: Where the plaintexts lie.
        ciphertext_at: Where the ciphertexts lie.
        key_at: Where the key lies.
        group_at: Where the group labels lie.
        masks_at: Where the masks lie, as bytes.
        traces_in: Whether each trace is one of the array's rows, as usual, or columns.
        groups: The labels of the two groups, as in 1,2. Or files, if each is one group; or key
            or plaintext, whichever recurs in the fixed group.
        key: The key, in place of any stored one.
        plaintext: The plaintexts, as an array with a row for each trace.
        ciphertext: The ciphertexts, likewise.
        masks: The masks, likewise.
        group: The group labels, likewise.
        exclude: Traces to leave out, as in 1000:2000,5000:.
        align: Shift each trace by whole samples to match a typical one. Default: False.
        align_window: The samples to match, as in 700:1500; by default chosen.
        max_shift: The longest shift, in samples; by default a sixth of a trace.
        clean: Steps that clean the traces, as in 'lowpass 0.2; align'. There are crop, lowpass,
            highpass, bandpass, bandstop, resample, cycles, align, elastic, outliers, and
            FILE.py:FUNCTION.
        samples: Use only these samples, as in 700:1500.
        region: Use only the samples of this region.

    Example:
        >>> saved = masklab.capture("and32", "and.h5", traces=100)
        >>> masklab.info("and.h5")["origin"]
        'simulated'
    """

def lascar_container(
    traces: Sources,
    *,
    traces_at: str | None = None,
    plaintext_at: str | None = None,
    ciphertext_at: str | None = None,
    key_at: str | None = None,
    group_at: str | None = None,
    masks_at: str | None = None,
    traces_in: str | None = None,
    groups: Labels | None = None,
    key: Rows | None = None,
    plaintext: Rows | None = None,
    ciphertext: Rows | None = None,
    masks: Rows | None = None,
    group: Rows | None = None,
    exclude: StartStops | None = None,
    align: Boolean | None = False,
    align_window: StartStop | None = None,
    max_shift: Integer | None = None,
    clean: Steps | None = None,
    samples: StartStop | None = None,
    region: str | None = None,
) -> Any:
    """Give traces as a lascar container. Its values are records of plaintext, key and so on.

    Args:
        traces: A path, a trace set or arrays, or a list of them that is read as one set.

    Keyword Args:
        traces_at: Where the traces lie. An array's name, a .npy or .csv file, or either with
            columns as in data[0:16].
        plaintext_at: Where the plaintexts lie.
        ciphertext_at: Where the ciphertexts lie.
        key_at: Where the key lies.
        group_at: Where the group labels lie.
        masks_at: Where the masks lie, as bytes.
        traces_in: Whether each trace is one of the array's rows, as usual, or columns.
        groups: The labels of the two groups, as in 1,2. Or files, if each is one group; or key
            or plaintext, whichever recurs in the fixed group.
        key: The key, in place of any stored one.
        plaintext: The plaintexts, as an array with a row for each trace.
        ciphertext: The ciphertexts, likewise.
        masks: The masks, likewise.
        group: The group labels, likewise.
        exclude: Traces to leave out, as in 1000:2000,5000:.
        align: Shift each trace by whole samples to match a typical one. Default: False.
        align_window: The samples to match, as in 700:1500; by default chosen.
        max_shift: The longest shift, in samples; by default a sixth of a trace.
        clean: Steps that clean the traces, as in 'lowpass 0.2; align'. There are crop, lowpass,
            highpass, bandpass, bandstop, resample, cycles, align, elastic, outliers, and
            FILE.py:FUNCTION.
        samples: Use only these samples, as in 700:1500.
        region: Use only the samples of this region.

    Example:
        >>> masklab.lascar_container(masklab.stream("and32", traces=100)).number_of_traces
        100
    """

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

def open_traces(
    files: Sources,
    *,
    traces_at: str | None = None,
    plaintext_at: str | None = None,
    ciphertext_at: str | None = None,
    key_at: str | None = None,
    group_at: str | None = None,
    masks_at: str | None = None,
    traces_in: str | None = None,
    groups: Labels | None = None,
    key: Rows | None = None,
    plaintext: Rows | None = None,
    ciphertext: Rows | None = None,
    masks: Rows | None = None,
    group: Rows | None = None,
    exclude: StartStops | None = None,
    align: Boolean | None = False,
    align_window: StartStop | None = None,
    max_shift: Integer | None = None,
    clean: Steps | None = None,
    samples: StartStop | None = None,
    region: str | None = None,
) -> TraceSet:
    """Open one trace file of any format, or several as one set. Close it after use.

    Args:
        files: A path, a trace set or arrays, or a list of them that is read as one set.

    Keyword Args:
        traces_at: Where the traces lie. An array's name, a .npy or .csv file, or either with
            columns as in data[0:16].
        plaintext_at: Where the plaintexts lie.
        ciphertext_at: Where the ciphertexts lie.
        key_at: Where the key lies.
        group_at: Where the group labels lie.
        masks_at: Where the masks lie, as bytes.
        traces_in: Whether each trace is one of the array's rows, as usual, or columns.
        groups: The labels of the two groups, as in 1,2. Or files, if each is one group; or key
            or plaintext, whichever recurs in the fixed group.
        key: The key, in place of any stored one.
        plaintext: The plaintexts, as an array with a row for each trace.
        ciphertext: The ciphertexts, likewise.
        masks: The masks, likewise.
        group: The group labels, likewise.
        exclude: Traces to leave out, as in 1000:2000,5000:.
        align: Shift each trace by whole samples to match a typical one. Default: False.
        align_window: The samples to match, as in 700:1500; by default chosen.
        max_shift: The longest shift, in samples; by default a sixth of a trace.
        clean: Steps that clean the traces, as in 'lowpass 0.2; align'. There are crop, lowpass,
            highpass, bandpass, bandstop, resample, cycles, align, elastic, outliers, and
            FILE.py:FUNCTION.
        samples: Use only these samples, as in 700:1500.
        region: Use only the samples of this region.

    Example:
        >>> saved = masklab.capture("and32", "and.h5", traces=100)
        >>> with masklab.open_traces("and.h5", exclude="0:10") as traces:
        ...     len(traces)
        90
    """

def report(
    files: Sources,
    out: PathLike | None = None,
    *,
    order: Integer | None = 1,
    bivariate: Boolean | None = False,
    points: SampleSets | None = None,
    chi2: Boolean | None = False,
    specific: str | Integer | None = None,
    alpha: Real | None = 1e-05,
    engine: str | None = "masklab",
    target: PathLike | None = None,
    model: Function | None = None,
    traces_at: str | None = None,
    plaintext_at: str | None = None,
    ciphertext_at: str | None = None,
    key_at: str | None = None,
    group_at: str | None = None,
    masks_at: str | None = None,
    traces_in: str | None = None,
    groups: Labels | None = None,
    key: Rows | None = None,
    plaintext: Rows | None = None,
    ciphertext: Rows | None = None,
    masks: Rows | None = None,
    group: Rows | None = None,
    exclude: StartStops | None = None,
    align: Boolean | None = False,
    align_window: StartStop | None = None,
    max_shift: Integer | None = None,
    clean: Steps | None = None,
    samples: StartStop | None = None,
    region: str | None = None,
    blame: Boolean | None = True,
    overlay: Boolean | None = False,
    title: str | None = "Comparison",
) -> Report:
    """Report on existing files side by side, or reopen and merge the folders of campaigns.

    A file gets TVLA if it has groups, and CPA if it has none. A folder keeps its results.

    Args:
        files: A file's path, a trace set or a campaign's folder, or a list of them.
        out: The folder to write the report to. Only reopening one folder needs none.

    Keyword Args:
        order: Test each order from 1 to this one, 8 at most. Default: 1.
        bivariate: Also test the product of every pair of samples. Default: False.
        points: Also test the product of these samples, as in 3,17,40;5,19,42.
        chi2: Also compare each sample's whole distribution, by χ². Default: False.
        specific: Group traces by an S-box's output, as in column3 or column3.bit5, or by an
            AND's, as in round1.and2 or round1.and2.bit5.
        alpha: The chance of a false alarm, over all samples and orders. Default: 1e-05.
        engine: Whose code computes the statistics: masklab or lascar. Default: 'masklab'.
        target: The cipher or a target file, for files that do not name it.
        model: What leaks: aes-sbox, aes-inverse-sbox, aes-last-round, aes-last-round-distance,
            or your FILE.py:FUNCTION.
        traces_at: Where the traces lie. An array's name, a .npy or .csv file, or either with
            columns as in data[0:16].
        plaintext_at: Where the plaintexts lie.
        ciphertext_at: Where the ciphertexts lie.
        key_at: Where the key lies.
        group_at: Where the group labels lie.
        masks_at: Where the masks lie, as bytes.
        traces_in: Whether each trace is one of the array's rows, as usual, or columns.
        groups: The labels of the two groups, as in 1,2. Or files, if each is one group; or key
            or plaintext, whichever recurs in the fixed group.
        key: The key, in place of any stored one.
        plaintext: The plaintexts, as an array with a row for each trace.
        ciphertext: The ciphertexts, likewise.
        masks: The masks, likewise.
        group: The group labels, likewise.
        exclude: Traces to leave out, as in 1000:2000,5000:.
        align: Shift each trace by whole samples to match a typical one. Default: False.
        align_window: The samples to match, as in 700:1500; by default chosen.
        max_shift: The longest shift, in samples; by default a sixth of a trace.
        clean: Steps that clean the traces, as in 'lowpass 0.2; align'. There are crop, lowpass,
            highpass, bandpass, bandstop, resample, cycles, align, elastic, outliers, and
            FILE.py:FUNCTION.
        samples: Use only these samples, as in 700:1500.
        region: Use only the samples of this region.
        blame: Trace leaks to their lines, by replaying the file's ELF. Default: True.
        overlay: Lay measured t-curves over the emulator's. Default: False.
        title: The report's heading. Default: 'Comparison'.

    Example:
        >>> saved = masklab.capture("and32", "and.h5", traces=100)
        >>> masklab.report(["and.h5"], "comparison", title="One AND").html.name
        'report.html'
    """

def run(
    campaign: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    scheduler: str | None = None,
    *,
    title: str | None = None,
    sarif: PathLike | None = None,
    target: Swept[PathLike] | None = None,
    shares: Swept[Integer] | None = None,
    gadget: Swept[PathLike] | None = None,
    cflags: Swept[str] | None = None,
    rng: Swept[str] | None = None,
    clock: Swept[Real | str] | None = None,
    profiling: Swept[str] | None = None,
    bench: Swept[str] | None = None,
    serial_number: Swept[str] | None = None,
    rng_period: Swept[Integer] | None = None,
    nonce: Swept[HexOrBytes] | None = None,
    ad: Swept[HexOrBytes] | None = None,
    smn: Swept[HexOrBytes] | None = None,
    with_smn: Swept[Boolean] | None = None,
    leakage: Swept[PathLike] | None = None,
    weights: Swept[Weights] | None = None,
    region: Swept[str] | None = None,
    without: Names | None = None,
    decrypt: Swept[Boolean] | None = None,
    traces: Swept[Real] | None = None,
    plan: Swept[str] | None = None,
    key: Swept[HexOrBytes] | None = None,
    fixed: Swept[HexOrBytes] | None = None,
    fixed2: Swept[HexOrBytes] | None = None,
    vary: Swept[str] | None = None,
    seed: Swept[Integer] | None = None,
    noise: Swept[Real] | None = None,
    samples_per_cycle: Swept[Integer] | None = None,
    stop_early: Swept[Boolean] | None = None,
    scope: Swept[str] | None = None,
    order: Swept[Integer] | None = None,
    bivariate: Swept[Boolean] | None = None,
    points: SampleSets | None = None,
    chi2: Swept[Boolean] | None = None,
    specific: Swept[str | Integer] | None = None,
    alpha: Swept[Real] | None = None,
    engine: Swept[str] | None = None,
    fixed_inputs: Swept[Integer] | None = None,
    separate_seeds: Swept[Boolean] | None = None,
    claim: Swept[Integer] | None = None,
    proof_seconds: Swept[Real] | None = None,
    cost: Swept[Boolean] | None = None,
    cpa_traces: Swept[Real] | None = None,
    cpa_order: Swept[Integer | str] | None = None,
    experiments: Swept[Integer] | None = None,
    disclosure_traces: Swept[Real] | None = None,
    disclosure_seconds: Swept[Real] | None = None,
    least_noise: Swept[Boolean] | None = None,
    cpa_region: Swept[str] | None = None,
    stop_at_leak: Swept[Boolean] | None = None,
    keep_traces: Swept[Boolean] | None = None,
    overlay: Swept[Boolean] | None = None,
    exclude: StartStops | None = None,
    clean: Steps | None = None,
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

    Keyword Args:
        target: The cipher, such as pyjamask128, or the path of a target file.
        shares: From 1 (unmasked) to 128. Default: 2.
        gadget: The masked AND and its companions: hardened, refreshing, tiled, v1, v2; or a
            source file. Default: 'hardened'.
        cflags: More compiler flags: for your own code, or else for the cipher's.
        rng: polling waits for each random word, fast does not, off makes masks zero. Default:
            'polling'.
        clock: The board's clock, in Hz: 4 to 24 MHz; on a Husky, from 5. Default: 7372800.
        profiling: With reveal-masks, the firmware tells the host its masks, to train templates.
        bench: Where the firmware runs: emulator or chipwhisperer. Default: 'emulator'.
        serial_number: Which scope, if several are plugged in.
        rng_period: Cycles that the emulated RNG takes for a word. Default: 8.
        nonce: An AEAD's nonce; in a capture, one for all traces.
        ad: An AEAD's associated data.
        smn: A secret message number to encrypt; in a capture, one for all traces.
        with_smn: There is an SMN: the data to decrypt starts with it, encrypted. Default:
            False.
        leakage: The leakage model: transition, value, strict, stm32f303, or a file of masklab
            calibrate. Default: 'transition'.
        weights: Changes to the model's weights, as in alu=2,register=0.
        region: Which part of a run, such as round1.sbox or round1..round2. Default: 'all'.
        without: Functions of your code to leave out of the region, as in rng_word,memcpy.
        decrypt: Take decryption; the input is the ciphertext. Default: False.
        traces: How many traces to capture for each TVLA. Default: 0.
        plan: fixed-vs-random or fixed-vs-fixed for TVLA, random for CPA. equal-vs-independent
            shows whether two shares meet, at any share count. Default: 'fixed-vs-random'.
        key: The fixed key; by default drawn from the seed.
        fixed: The fixed input; by default drawn from the seed.
        fixed2: The second group's input under fixed-vs-fixed. Without it both groups are alike:
            a control that must not leak.
        vary: What random traces draw afresh: plaintext, key or both. Some targets have another
            default. Default: 'plaintext'.
        seed: Fixes inputs, masks and noise; by default fresh.
        noise: The emulator's noise: σ, in bits of weight. A fitted model has its own. Default:
            1.0.
        samples_per_cycle: The scope's samples in a clock cycle; 1 or 4 on Lite and Pro.
            Default: 4.
        stop_early: End most runs after the region; one in a batch is checked. Default: False.
        scope: The scope to plan a dry run for: lite, pro, husky or husky-plus.
        order: Test each order from 1 to this one, 8 at most. Default: 1.
        bivariate: Also test the product of every pair of samples. Default: False.
        points: Also test the product of these samples, as in 3,17,40;5,19,42.
        chi2: Also compare each sample's whole distribution, by χ². Default: False.
        specific: Group traces by an S-box's output, as in column3 or column3.bit5, or by an
            AND's, as in round1.and2 or round1.and2.bit5.
        alpha: The chance of a false alarm, over all samples and orders. Default: 1e-05.
        engine: Whose code computes the statistics: masklab or lascar. Default: 'masklab'.
        fixed_inputs: Repeat each run with so many drawn keys and fixed inputs. Default: 1.
        separate_seeds: Give each run a seed of its own, derived from the campaign's. Default:
            False.
        claim: The order that the code claims; by default shares - 1.
        proof_seconds: How long verify may search for each firmware; 0 skips it. Default: 2.
        cost: Also count ANDs, random words, cycles, RAM and code. Default: False.
        cpa_traces: Also attack this many traces of random inputs. Default: 0.
        cpa_order: 1, or the number of shares; "shares" follows a sweep of those. Default: 1.
        experiments: Also attack this many parts of CPA's traces, for success rates.
        disclosure_traces: Also find the traces to disclosure, attacking with up to so many.
            Default: 0.
        disclosure_seconds: How long each of those attacks may take. Default: 60.
        least_noise: Also estimate the least noise that withstands 1, 10³ and 10⁵ traces.
            Default: False.
        cpa_region: What CPA sees; by default the shortest that gives the whole key.
        stop_at_leak: End each run's TVLA at its first leak. Default: False.
        keep_traces: Store the traces; by default only measured ones.
        overlay: Lay measured t-curves over the emulator's. Default: True.
        exclude: Traces for TVLA to leave out, as in 1000:2000.
        clean: Steps that clean the traces, as in 'lowpass 0.2; align'. There are crop, lowpass,
            highpass, bandpass, bandstop, resample, cycles, align, elastic, outliers, and
            FILE.py:FUNCTION.

    Example:
        >>> report = masklab.run({"target": "and32", "traces": 500}, shares=[1, 2], seed=1)
        >>> [run.tvla.verdict for run in report.runs]
        ['leak', 'none-detected']
    """

def sbox(
    table: str | Iterable[int],
    *,
    parallel: Integer | None = None,
    method: str | None = "best",
    output_bits: Integer | None = None,
    evaluate: Boolean | None = False,
    traces: Integer | None = 20000,
    shares: Integer | None = 2,
    gadget: PathLike | None = "hardened",
    rng: str | None = "polling",
    rng_period: Integer | None = 8,
    bench: str | None = "emulator",
    serial_number: str | None = None,
    seed: Integer | None = None,
    leakage: PathLike | None = "transition",
    noise: Real | None = 1.0,
    order: Integer | None = 1,
    alpha: Real | None = 1e-05,
) -> SboxResult:
    """Turn an S-box table into a circuit with few ANDs.

    With `evaluate`, also build it as masked firmware, count its cycles and test it for leaks.

    Args:
        table: The entries as numbers, or as hex with two digits each; four above 8 input bits.

    Keyword Args:
        parallel: How many ANDs may run together: 1, or 2 with --evaluate.
        method: best, or one of the paper's: generic, basis-update, rank-drop. Default: 'best'.
        output_bits: The entries' range, in bits; by default the input's.
        evaluate: Also build 16 masked S-boxes, count their cycles and run TVLA. Default: False.
        traces: How many traces to evaluate. Default: 20000.
        shares: From 1 (unmasked) to 128. Default: 2.
        gadget: The masked AND and its companions: hardened, refreshing, tiled, v1, v2; or a
            source file. Default: 'hardened'.
        rng: polling waits for each random word, fast does not, off makes masks zero. Default:
            'polling'.
        rng_period: Cycles that the emulated RNG takes for a word. Default: 8.
        bench: Where the firmware runs: emulator or chipwhisperer. Default: 'emulator'.
        serial_number: Which scope, if several are plugged in.
        seed: Fixes inputs, masks and noise; by default fresh.
        leakage: The leakage model: transition, value, strict, stm32f303, or a file of masklab
            calibrate. Default: 'transition'.
        noise: The emulator's noise: σ, in bits of weight. A fitted model has its own. Default:
            1.0.
        order: Test each order from 1 to this one, 8 at most. Default: 1.
        alpha: The chance of a false alarm, over all samples and orders. Default: 1e-05.

    Example:
        >>> masklab.sbox([0, 3, 6, 1, 5, 4, 2, 7]).ands
        3
    """

def snr(
    traces: Sources,
    *,
    target: PathLike | None = None,
    model: Function | None = None,
    columns: Columns | None = None,
    traces_at: str | None = None,
    plaintext_at: str | None = None,
    ciphertext_at: str | None = None,
    key_at: str | None = None,
    group_at: str | None = None,
    masks_at: str | None = None,
    traces_in: str | None = None,
    groups: Labels | None = None,
    key: Rows | None = None,
    plaintext: Rows | None = None,
    ciphertext: Rows | None = None,
    masks: Rows | None = None,
    group: Rows | None = None,
    exclude: StartStops | None = None,
    align: Boolean | None = False,
    align_window: StartStop | None = None,
    max_shift: Integer | None = None,
    clean: Steps | None = None,
    samples: StartStop | None = None,
    region: str | None = None,
) -> SnrResult:
    """Find each sample's signal-to-noise ratio for the input of each first S-box.

    Args:
        traces: A path, a trace set or arrays, or a list of them that is read as one set.

    Keyword Args:
        target: The cipher or a target file, for files that do not name it.
        model: What leaks: aes-sbox, aes-inverse-sbox, aes-last-round, aes-last-round-distance,
            or your FILE.py:FUNCTION.
        columns: Only these S-boxes, or bytes of the key, as in 2,5.
        traces_at: Where the traces lie. An array's name, a .npy or .csv file, or either with
            columns as in data[0:16].
        plaintext_at: Where the plaintexts lie.
        ciphertext_at: Where the ciphertexts lie.
        key_at: Where the key lies.
        group_at: Where the group labels lie.
        masks_at: Where the masks lie, as bytes.
        traces_in: Whether each trace is one of the array's rows, as usual, or columns.
        groups: The labels of the two groups, as in 1,2. Or files, if each is one group; or key
            or plaintext, whichever recurs in the fixed group.
        key: The key, in place of any stored one.
        plaintext: The plaintexts, as an array with a row for each trace.
        ciphertext: The ciphertexts, likewise.
        masks: The masks, likewise.
        group: The group labels, likewise.
        exclude: Traces to leave out, as in 1000:2000,5000:.
        align: Shift each trace by whole samples to match a typical one. Default: False.
        align_window: The samples to match, as in 700:1500; by default chosen.
        max_shift: The longest shift, in samples; by default a sixth of a trace.
        clean: Steps that clean the traces, as in 'lowpass 0.2; align'. There are crop, lowpass,
            highpass, bandpass, bandstop, resample, cycles, align, elastic, outliers, and
            FILE.py:FUNCTION.
        samples: Use only these samples, as in 700:1500.
        region: Use only the samples of this region.

    Example:
        >>> traces = masklab.stream(
        ...     "pyjamask128", shares=1, gadget="v1", plan="random", region="round1.sbox",
        ...     traces=1500, seed=1,
        ... )
        >>> len(masklab.snr(traces).snr)  # a curve for each S-box
        32
    """

def stream(
    target: PathLike,
    *,
    shares: Integer | None = 2,
    gadget: PathLike | None = "hardened",
    cflags: str | None = None,
    rng: str | None = "polling",
    clock: Real | str | None = 7372800,
    profiling: str | None = None,
    bench: str | None = "emulator",
    serial_number: str | None = None,
    rng_period: Integer | None = 8,
    nonce: HexOrBytes | None = None,
    ad: HexOrBytes | None = None,
    smn: HexOrBytes | None = None,
    with_smn: Boolean | None = False,
    leakage: PathLike | None = "transition",
    weights: Weights | None = None,
    region: str | None = "all",
    without: Names | None = None,
    decrypt: Boolean | None = False,
    traces: Real,
    plan: str | None = "fixed-vs-random",
    key: HexOrBytes | None = None,
    fixed: HexOrBytes | None = None,
    fixed2: HexOrBytes | None = None,
    vary: str | None = "plaintext",
    seed: Integer | None = None,
    noise: Real | None = 1.0,
    samples_per_cycle: Integer | None = 4,
    stop_early: Boolean | None = False,
    scope: str | None = None,
) -> TraceSet:
    """Give traces that are captured as they are read and never stored, for `tvla` or `cpa`.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.

    Keyword Args:
        shares: From 1 (unmasked) to 128. Default: 2.
        gadget: The masked AND and its companions: hardened, refreshing, tiled, v1, v2; or a
            source file. Default: 'hardened'.
        cflags: More compiler flags: for your own code, or else for the cipher's.
        rng: polling waits for each random word, fast does not, off makes masks zero. Default:
            'polling'.
        clock: The board's clock, in Hz: 4 to 24 MHz; on a Husky, from 5. Default: 7372800.
        profiling: With reveal-masks, the firmware tells the host its masks, to train templates.
        bench: Where the firmware runs: emulator or chipwhisperer. Default: 'emulator'.
        serial_number: Which scope, if several are plugged in.
        rng_period: Cycles that the emulated RNG takes for a word. Default: 8.
        nonce: An AEAD's nonce; in a capture, one for all traces.
        ad: An AEAD's associated data.
        smn: A secret message number to encrypt; in a capture, one for all traces.
        with_smn: There is an SMN: the data to decrypt starts with it, encrypted. Default:
            False.
        leakage: The leakage model: transition, value, strict, stm32f303, or a file of masklab
            calibrate. Default: 'transition'.
        weights: Changes to the model's weights, as in alu=2,register=0.
        region: Which part of a run, such as round1.sbox or round1..round2. Default: 'all'.
        without: Functions of your code to leave out of the region, as in rng_word,memcpy.
        decrypt: Take decryption; the input is the ciphertext. Default: False.
        traces: How many traces to capture.
        plan: fixed-vs-random or fixed-vs-fixed for TVLA, random for CPA. equal-vs-independent
            shows whether two shares meet, at any share count. Default: 'fixed-vs-random'.
        key: The fixed key; by default drawn from the seed.
        fixed: The fixed input; by default drawn from the seed.
        fixed2: The second group's input under fixed-vs-fixed. Without it both groups are alike:
            a control that must not leak.
        vary: What random traces draw afresh: plaintext, key or both. Some targets have another
            default. Default: 'plaintext'.
        seed: Fixes inputs, masks and noise; by default fresh.
        noise: The emulator's noise: σ, in bits of weight. A fitted model has its own. Default:
            1.0.
        samples_per_cycle: The scope's samples in a clock cycle; 1 or 4 on Lite and Pro.
            Default: 4.
        stop_early: End most runs after the region; one in a batch is checked. Default: False.
        scope: The scope to plan a dry run for: lite, pro, husky or husky-plus.

    Example:
        >>> with masklab.stream("and32", traces=100) as traces:
        ...     len(traces.read(0, 10).traces)
        10
    """

def templates(
    profile: Sources,
    traces: Sources,
    *,
    experiments: Integer | None = None,
    target: PathLike | None = None,
    model: Function | None = None,
    columns: Columns | None = None,
    traces_at: str | None = None,
    plaintext_at: str | None = None,
    ciphertext_at: str | None = None,
    key_at: str | None = None,
    group_at: str | None = None,
    masks_at: str | None = None,
    traces_in: str | None = None,
    groups: Labels | None = None,
    key: Rows | None = None,
    plaintext: Rows | None = None,
    ciphertext: Rows | None = None,
    masks: Rows | None = None,
    group: Rows | None = None,
    exclude: StartStops | None = None,
    align: Boolean | None = False,
    align_window: StartStop | None = None,
    max_shift: Integer | None = None,
    clean: Steps | None = None,
    samples: StartStop | None = None,
    region: str | None = None,
    profile_at: str | None = None,
    profile_key: Rows | None = None,
) -> TemplateResult:
    """Train templates on traces with known keys, and attack other traces with them.

    Args:
        profile: The traces to train on. Their masks are used too, if they have any.
        traces: The traces to attack. Both are paths, trace sets or arrays, or lists of them.

    Keyword Args:
        experiments: Also attack this many parts of the traces, for success rates.
        target: The cipher or a target file, for files that do not name it.
        model: What leaks: aes-sbox, aes-inverse-sbox, aes-last-round, aes-last-round-distance,
            or your FILE.py:FUNCTION.
        columns: Only these S-boxes, or bytes of the key, as in 2,5.
        traces_at: Where the traces lie. An array's name, a .npy or .csv file, or either with
            columns as in data[0:16].
        plaintext_at: Where the plaintexts lie.
        ciphertext_at: Where the ciphertexts lie.
        key_at: Where the key lies.
        group_at: Where the group labels lie.
        masks_at: Where the masks lie, as bytes.
        traces_in: Whether each trace is one of the array's rows, as usual, or columns.
        groups: The labels of the two groups, as in 1,2. Or files, if each is one group; or key
            or plaintext, whichever recurs in the fixed group.
        key: The key, in place of any stored one.
        plaintext: The plaintexts, as an array with a row for each trace.
        ciphertext: The ciphertexts, likewise.
        masks: The masks, likewise.
        group: The group labels, likewise.
        exclude: Traces to leave out, as in 1000:2000,5000:.
        align: Shift each trace by whole samples to match a typical one. Default: False.
        align_window: The samples to match, as in 700:1500; by default chosen.
        max_shift: The longest shift, in samples; by default a sixth of a trace.
        clean: Steps that clean the traces, as in 'lowpass 0.2; align'. There are crop, lowpass,
            highpass, bandpass, bandstop, resample, cycles, align, elastic, outliers, and
            FILE.py:FUNCTION.
        samples: Use only these samples, as in 700:1500.
        region: Use only the samples of this region.
        profile_at: Where the profile's traces lie, if not where the others do.
        profile_key: The profile's key, if not stored.

    Example:
        >>> setup = dict(gadget="v1", plan="random", region="round1.linear", stop_early=True)
        >>> profile = masklab.stream(
        ...     "pyjamask128", profiling="reveal-masks", traces=1500, seed=1, **setup
        ... )
        >>> attacked = masklab.stream("pyjamask128", traces=20, seed=2, **setup)
        >>> masklab.templates(profile, attacked).traces
        20
    """

def tvla(
    traces: Sources,
    *,
    sarif: PathLike | None = None,
    order: Integer | None = 1,
    bivariate: Boolean | None = False,
    points: SampleSets | None = None,
    chi2: Boolean | None = False,
    specific: str | Integer | None = None,
    alpha: Real | None = 1e-05,
    engine: str | None = "masklab",
    target: PathLike | None = None,
    model: Function | None = None,
    traces_at: str | None = None,
    plaintext_at: str | None = None,
    ciphertext_at: str | None = None,
    key_at: str | None = None,
    group_at: str | None = None,
    masks_at: str | None = None,
    traces_in: str | None = None,
    groups: Labels | None = None,
    key: Rows | None = None,
    plaintext: Rows | None = None,
    ciphertext: Rows | None = None,
    masks: Rows | None = None,
    group: Rows | None = None,
    exclude: StartStops | None = None,
    align: Boolean | None = False,
    align_window: StartStop | None = None,
    max_shift: Integer | None = None,
    clean: Steps | None = None,
    samples: StartStop | None = None,
    region: str | None = None,
    blame: Boolean | None = True,
) -> TvlaResult:
    """Test traces for a difference between their two groups, with Welch's t-test.

    The verdict is "leak", "none-detected" or "inconclusive". A small |t| proves no security.

    Args:
        traces: A path, a trace set or arrays, or a list of them that is read as one set.
        sarif: A file to write the findings to, as SARIF.

    Keyword Args:
        order: Test each order from 1 to this one, 8 at most. Default: 1.
        bivariate: Also test the product of every pair of samples. Default: False.
        points: Also test the product of these samples, as in 3,17,40;5,19,42.
        chi2: Also compare each sample's whole distribution, by χ². Default: False.
        specific: Group traces by an S-box's output, as in column3 or column3.bit5, or by an
            AND's, as in round1.and2 or round1.and2.bit5.
        alpha: The chance of a false alarm, over all samples and orders. Default: 1e-05.
        engine: Whose code computes the statistics: masklab or lascar. Default: 'masklab'.
        target: The cipher or a target file, for files that do not name it.
        model: What leaks: aes-sbox, aes-inverse-sbox, aes-last-round, aes-last-round-distance,
            or your FILE.py:FUNCTION.
        traces_at: Where the traces lie. An array's name, a .npy or .csv file, or either with
            columns as in data[0:16].
        plaintext_at: Where the plaintexts lie.
        ciphertext_at: Where the ciphertexts lie.
        key_at: Where the key lies.
        group_at: Where the group labels lie.
        masks_at: Where the masks lie, as bytes.
        traces_in: Whether each trace is one of the array's rows, as usual, or columns.
        groups: The labels of the two groups, as in 1,2. Or files, if each is one group; or key
            or plaintext, whichever recurs in the fixed group.
        key: The key, in place of any stored one.
        plaintext: The plaintexts, as an array with a row for each trace.
        ciphertext: The ciphertexts, likewise.
        masks: The masks, likewise.
        group: The group labels, likewise.
        exclude: Traces to leave out, as in 1000:2000,5000:.
        align: Shift each trace by whole samples to match a typical one. Default: False.
        align_window: The samples to match, as in 700:1500; by default chosen.
        max_shift: The longest shift, in samples; by default a sixth of a trace.
        clean: Steps that clean the traces, as in 'lowpass 0.2; align'. There are crop, lowpass,
            highpass, bandpass, bandstop, resample, cycles, align, elastic, outliers, and
            FILE.py:FUNCTION.
        samples: Use only these samples, as in 700:1500.
        region: Use only the samples of this region.
        blame: Trace leaks to their lines, by replaying the file's ELF. Default: True.

    Example:
        >>> result = masklab.tvla(masklab.stream("and32", shares=1, traces=500, seed=1), order=2)
        >>> result.verdict, len(result.t)
        ('leak', 2)
    """

def verify(
    target: PathLike,
    *,
    sarif: PathLike | None = None,
    shares: Integer | None = 2,
    gadget: PathLike | None = "hardened",
    cflags: str | None = None,
    rng: str | None = "polling",
    clock: Real | str | None = 7372800,
    profiling: str | None = None,
    bench: str | None = "emulator",
    serial_number: str | None = None,
    rng_period: Integer | None = 8,
    nonce: HexOrBytes | None = None,
    ad: HexOrBytes | None = None,
    smn: HexOrBytes | None = None,
    with_smn: Boolean | None = False,
    leakage: PathLike | None = "transition",
    weights: Weights | None = None,
    region: str | None = "all",
    without: Names | None = None,
    decrypt: Boolean | None = False,
    order: Integer | None = None,
    probe: str | None = "word",
    seconds: Real | None = 60,
) -> VerifyResult:
    """Prove that no few probes of the emulator's model depend on a secret, or find some that do.

    The verdict is "secure", "leak" or "unknown". It needs no traces, and says nothing of noise.

    Args:
        target: The cipher, such as pyjamask128, or the path of a target file.
        sarif: A file to write the findings to, as SARIF.

    Keyword Args:
        shares: From 1 (unmasked) to 128. Default: 2.
        gadget: The masked AND and its companions: hardened, refreshing, tiled, v1, v2; or a
            source file. Default: 'hardened'.
        cflags: More compiler flags: for your own code, or else for the cipher's.
        rng: polling waits for each random word, fast does not, off makes masks zero. Default:
            'polling'.
        clock: The board's clock, in Hz: 4 to 24 MHz; on a Husky, from 5. Default: 7372800.
        profiling: With reveal-masks, the firmware tells the host its masks, to train templates.
        bench: Where the firmware runs: emulator or chipwhisperer. Default: 'emulator'.
        serial_number: Which scope, if several are plugged in.
        rng_period: Cycles that the emulated RNG takes for a word. Default: 8.
        nonce: An AEAD's nonce; in a capture, one for all traces.
        ad: An AEAD's associated data.
        smn: A secret message number to encrypt; in a capture, one for all traces.
        with_smn: There is an SMN: the data to decrypt starts with it, encrypted. Default:
            False.
        leakage: The leakage model: transition, value, strict, stm32f303, or a file of masklab
            calibrate. Default: 'transition'.
        weights: Changes to the model's weights, as in alu=2,register=0.
        region: Which part of a run, such as round1.sbox or round1..round2. Default: 'all'.
        without: Functions of your code to leave out of the region, as in rng_word,memcpy.
        decrypt: Take decryption; the input is the ciphertext. Default: False.
        order: How many probes; by default shares - 1, and at least 1.
        probe: What a probe sees of a term of the model: the word, or one bit. Default: 'word'.
        seconds: How long to search, before the verdict is unknown. Default: 60.

    Example:
        >>> masklab.verify("and32", shares=8).verdict
        'secure'
        >>> result = masklab.verify("and32", shares=8, gadget="v1", seconds=5)
        >>> result.verdict, result.order_at_most
        ('leak', 3)
    """
