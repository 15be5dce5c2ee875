"""The package's own scope, programmer and SimpleSerial code, on a stand-in for its USB class."""

from pathlib import Path

import numpy as np
import pytest

import masklab
from masklab.bench import protocol
from masklab.bench.hardware import package
from support import block_vectors
from support.standin_captures import BOARD, PLAIN, assert_rows_match_their_inputs, connected

MODELS = ["lite", "pro", "husky", "husky-plus"]


@pytest.mark.parametrize("model", MODELS)
def test_it_flashes_captures_and_gives_the_key(plug_in, model):
    usb = plug_in(model)
    result = masklab.capture(
        "pyjamask128", "board.h5", plan="random", traces=700, stop_early=True, **PLAIN
    )
    attack, facts = masklab.cpa("board.h5"), masklab.info("board.h5")
    assert attack.verified and not attack.warnings and not result.retries
    assert (facts["origin"], facts["scope"]["model"], usb.board.erasures) == ("measured", model, 1)
    assert facts["scope"]["segments"] > 10 and facts["scope"]["clock_hertz"] == pytest.approx(
        usb.clock
    )
    assert "noise" not in facts["settings"]
    with masklab.open_traces("board.h5") as traces:
        codes, limit = traces.read().traces, facts["code_range"][1]
    assert 0 < codes.min() < 0.3 * limit and codes.max() < limit


def test_single_blocks_and_cycles(plug_in):
    usb = plug_in(rng_period=40)
    key, plaintext, ciphertext = block_vectors("pyjamask96")[0]
    assert masklab.encrypt("pyjamask96", key, plaintext, bench="chipwhisperer") == ciphertext
    assert masklab.decrypt("pyjamask96", key, ciphertext, bench="chipwhisperer") == plaintext
    cost = masklab.cycles("pyjamask96", bench="chipwhisperer")
    assert (cost.origin, cost.cycles) == (
        "measured",
        masklab.cycles("pyjamask96", rng_period=40).cycles,
    )
    assert usb.board.erasures == 1


def test_regions_are_measured_where_the_board_differs_from_the_model(plug_in):
    plug_in(rng_period=100)
    options = {"region": "round1", "traces": 1, "shares": 3}
    measured = connected(**BOARD | options).info.regions
    assert measured != masklab.stream("pyjamask128", **BOARD | options).info.regions
    alike = masklab.stream("pyjamask128", rng_period=100, **options).info.regions
    assert measured == {name: (4 * start, 4 * end) for name, (start, end) in alike.items()}


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("lite", {"clock": "4.5 MHz", "samples_per_cycle": 1, "vary": "both"}),
        (
            "husky",
            {"clock": 24e6, "samples_per_cycle": 6, "decrypt": True, "serial_number": "standin-1"},
        ),
    ],
)
def test_options(plug_in, model, options):
    plug_in(model)
    options = PLAIN | options | {"plan": "random"}
    assert_rows_match_their_inputs(connected(traces=90, **options).read(), options)


def test_a_long_region_is_taken_in_windows_that_no_analysis_joins(plug_in):
    plug_in()
    options = PLAIN | {"region": "all", "plan": "random"}
    planned = masklab.capture("pyjamask128", traces=12, dry_run=True, **options)
    masklab.capture("pyjamask128", "long.h5", traces=12, **options)
    with masklab.open_traces("long.h5") as traces:
        assert traces.info.windows[:2] == (0, 24_000) and planned.windows == len(
            traces.info.windows
        )
        assert_rows_match_their_inputs(traces.read(), options)
    with pytest.raises(masklab.InputError, match="windows"):
        masklab.cpa("long.h5", align=True)
    with pytest.raises(masklab.InputError, match="windows"):
        masklab.capture(
            "pyjamask128",
            "pairs.h5",
            traces=12,
            bivariate=True,
            **options | {"plan": "fixed-vs-random"},
        )


def test_a_dry_run_needs_no_scope(plug_in):
    plug_in().is_plugged_in = False
    options = BOARD | {"traces": 10**6, "dry_run": True}
    short, long, roomy = (
        masklab.capture("pyjamask128", **options | more)
        for more in ({"stop_early": True}, {"region": "all"}, {"region": "all", "scope": "husky"})
    )
    assert (short.windows, roomy.windows) == (1, 1) and long.windows > 1
    assert short.hours < 2 < roomy.hours < long.hours and long.bytes > 2 * 10**6 * long.samples


@pytest.mark.parametrize("model", ["lite", "husky"])
@pytest.mark.parametrize(
    ("fault", "occasion", "kind"),
    [
        ("missed trigger", 5, "missed trigger"),
        ("damaged request", 2, "bad CRC"),
        ("damaged reply", 1, "bad CRC"),
        ("lost lock", 1, "lost clock lock"),
    ],
)
def test_a_fault_is_retried_and_counted_and_spoils_no_trace(plug_in, model, fault, occasion, kind):
    usb, options = plug_in(model), PLAIN | {"plan": "random"}
    live = connected(traces=100, **options)
    usb.inject(fault, occasion)
    assert_rows_match_their_inputs(live.read(), options)
    assert live.info.retries == {kind: 1}


@pytest.mark.parametrize("stop_early", [False, True])
def test_a_wrong_ciphertext_is_retried(plug_in, stop_early):
    """The board is made to use another key, which the scope cannot know."""
    usb, options = plug_in(), PLAIN | {"plan": "random", "stop_early": stop_early}
    live, receive, is_due = connected(traces=60, **options), usb.board.receive, [True]

    def receive_and_forget_the_key(data, *line):
        if data[1:2] == b"b" and is_due and is_due.pop():
            receive(protocol.set_key(bytes(16)).frame(), *line)
        return receive(data, *line)

    usb.board.receive = receive_and_forget_the_key
    assert_rows_match_their_inputs(live.read(), options)
    assert live.info.retries == {"wrong ciphertext": 1}


def test_the_check_of_rows_catches_a_shift(plug_in):
    plug_in()
    options = PLAIN | {"plan": "random"}
    batch = connected(traces=30, **options).read()
    batch.traces[20:] = np.roll(batch.traces[20:], 1, axis=0)
    with pytest.raises(AssertionError):
        assert_rows_match_their_inputs(batch, options)


def test_segments_that_slip_are_not_used(plug_in):
    usb, options = plug_in(), PLAIN | {"plan": "random"}
    usb.extra_segment_samples = 3
    live = connected(traces=30, **options)
    assert live.info.scope["segments"] == 1
    assert_rows_match_their_inputs(live.read(), options)


@pytest.mark.parametrize("fault", ["pulled cable", "missed trigger"])
def test_a_lasting_fault_ends_the_capture_and_it_resumes(plug_in, fault, monkeypatch):
    usb, options = plug_in(), PLAIN | {"plan": "random", "stop_early": True}
    append = masklab.traces.writer.Appender.append

    def append_then_fail(*arguments):
        append(*arguments)
        usb.inject(fault, *range(30, 10_000))

    with monkeypatch.context() as patch, pytest.raises(masklab.BenchError, match="--resume"):
        patch.setattr("masklab.traces.writer.Appender.append", append_then_fail)
        masklab.capture("pyjamask128", "board.h5", traces=1000, **options)
    before = masklab.info("board.h5")
    assert 0 < before["traces"] < 1000

    usb.is_plugged_in, usb.faults, usb.snum = True, {}, "another"
    with pytest.raises(masklab.InputError, match="began on scope standin-1"):
        masklab.capture("pyjamask128", "board.h5", traces=1000, resume=True, **options)
    usb.snum = "standin-1"
    usb.inject("damaged reply", 1)
    masklab.capture("pyjamask128", "board.h5", traces=1000, resume=True, **options)
    with masklab.open_traces("board.h5") as traces:
        assert (traces.info.scope, traces.info.retries) == (before["scope"], {"bad CRC": 1})
        assert_rows_match_their_inputs(traces.read(), options)


def test_no_input_is_on_the_device_in_the_clear_during_a_batch(plug_in):
    usb = plug_in()
    live, receive, memories = connected(traces=40, vary="both", **BOARD), usb.board.receive, []

    def receive_and_look(data, *line):
        answer = receive(data, *line)
        if answer[1]:
            memories.append(usb.board.core.read_ram(0x20000000, 112 << 10))
        return answer

    usb.board.receive = receive_and_look
    batch = live.read()
    words = np.hstack([batch.key, batch.plaintext, batch.ciphertext]).reshape(-1, 4)
    clear = {word.tobytes() for word in [*words, *words[:, ::-1]]}
    assert memories and not any(word in memory for memory in memories for word in clear)

    live = connected(traces=40, vary="both", rng="off", **BOARD)
    memories.clear()
    live.read()
    assert any(word in memories[0] for word in clear)


@pytest.mark.parametrize("model", MODELS)
def test_batches_take_a_tenth_of_the_usb_transactions(plug_in, model):
    usb, cw = plug_in(model), package.load()
    live = connected(traces=1000, stop_early=True, **BOARD)
    before = usb.transactions
    assert sum(len(batch.traces) for batch in live.batches()) == 1000
    ours = (usb.transactions - before) / 1000
    live.close()

    scope = cw.scope(scope_type=cw.scopes.OpenADC)
    scope.default_setup(verbose=False)
    if not usb.is_husky:
        scope.adc.fifo_fill_mode = "normal"
    scope.adc.samples = live.samples
    target = cw.target(scope, cw.targets.SimpleSerial2)
    key, plaintext, ciphertext = map(bytearray, block_vectors("pyjamask128")[0])
    target.set_key(key)
    before = usb.transactions
    assert all(
        cw.capture_trace(scope, target, plaintext, key).textout == ciphertext for _ in range(10)
    )
    theirs = (usb.transactions - before) / 10
    print(f"\n{model}: {ours:.2f} USB transactions a trace, and {theirs:.0f} for capture_trace")
    assert ours <= theirs / 10


def test_a_campaign_runs_with_only_the_bench_changed(plug_in):
    plug_in("husky")
    config = {
        "target": "pyjamask128",
        "gadget": "v1",
        "region": "round1.and2",
        "traces": 400,
        "seed": 1,
    }
    report = masklab.run(
        config | {"shares": 1, "cpa_traces": 600, "leakage": "value"}, bench="chipwhisperer"
    )
    assert all(control.passed for control in report.controls)
    assert (report.verdict, report.runs[0].cpa.verified) == ("leak", True)
    assert "measured" in report.html.read_text() and "Simulated" not in report.html.read_text()
    assert len(list(Path("out/campaign/data").glob("*.h5"))) == 5


def test_a_measured_leak_gets_its_line_and_the_simulated_curve(plug_in):
    plug_in("husky", rng_period=60)
    options = {"gadget": "v1", "traces": 1500, "region": "round1.sbox", "seed": 1}
    masklab.capture("pyjamask128", "board.h5", stop_early=True, **BOARD | options)
    measured = masklab.report("board.h5", "out", overlay=True).runs[0].tvla
    finding, exact = (
        measured.findings[0],
        masklab.tvla(masklab.stream("pyjamask128", **options)).findings,
    )
    assert finding.approximate and finding.component is None
    assert (finding.file, finding.line) in [(other.file, other.line) for other in exact[:3]]
    assert np.corrcoef(np.nan_to_num(measured.t[0]), measured.simulated_t[0])[0, 1] > 0.5


@pytest.mark.parametrize("decrypt", [False, True])
def test_an_aead_is_captured_too(plug_in, decrypt):
    plug_in("pro")
    options = PLAIN | {"plan": "random", "decrypt": decrypt, "ad": "00ff", "traces": 20}
    assert len(masklab.stream("pyjamask96-aead", **options).read().nonce) == 20


def test_templates_are_trained_and_used_on_a_board(plug_in):
    plug_in("husky")
    options = BOARD | {
        "gadget": "v1",
        "region": "round1.linear",
        "plan": "random",
        "samples_per_cycle": 1,
    }
    masklab.capture("pyjamask128", "profile.h5", traces=1500, profiling="reveal-masks", **options)
    masklab.capture("pyjamask128", "target.h5", traces=15, **options | {"seed": 2})
    assert masklab.templates("profile.h5", "target.h5").verified


@pytest.mark.parametrize(("gadget", "verdict"), [("v1", "leak"), ("hardened", "none-detected")])
def test_planted_shares_are_captured_in_windows(plug_in, shorten_windows, gadget, verdict):
    plug_in()
    shorten_windows("lite", 300)
    options = BOARD | {"region": "round1.and1", "shares": 3, "gadget": gadget, "traces": 130}
    masklab.capture("pyjamask128", "board.h5", plan="equal-vs-independent", **options)
    result = masklab.tvla("board.h5")
    assert len(result.info.windows) > 1 and (result.info.origin, result.verdict) == (
        "measured",
        verdict,
    )
    assert all(finding.file.endswith("and_xor.S") for finding in result.findings[:3])


def test_a_board_walks_through_the_steps_and_proves_nothing(plug_in):
    plug_in()
    config = BOARD | {"target": "pyjamask128", "plan": "equal-vs-independent", "traces": 200}
    (run,) = masklab.run(config | {"region": "round1.and1..round1.and2", "shares": 3}).runs
    assert list(run.walk.steps) == ["round1.and1", "round1.and2"]
    assert (run.claim.status, run.proof) == ("holds", None) and "measured" in run.claim.sentence
