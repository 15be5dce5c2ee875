"""`masklab attack` at reduced sizes. tests/acceptance has the full ones."""

import dataclasses
import math

import h5py
import numpy as np
import pytest

import masklab
from masklab.attacks.worst_case import covers, forecast, search
from masklab.attacks.worst_case.decoding import best_squared_biases
from masklab.attacks.worst_case.mask_free_sums import xored
from masklab.attacks.worst_case.search import Attacker
from masklab.errors import DataWarning
from masklab.traces.derived import Mapped
from support import command, json_command, own

ROUND = {"plan": "random", "region": "round1", "stop_early": True, "seed": 1}


@pytest.fixture(autouse=True)
def short_enumeration(monkeypatch):
    monkeypatch.setattr(search, "ON_THE_WAY", (1 << 14, 0.2))
    monkeypatch.setattr(search, "AT_THE_END", (1 << 16, 0.005))


def stream(target="pyjamask128", **options):
    return masklab.stream(target, **ROUND | options)


def changed(source, **functions):
    return Mapped(
        source,
        lambda batch: dataclasses.replace(
            batch, **{name: change(getattr(batch, name)) for name, change in functions.items()}
        ),
    )


def assert_broken(live, method, **options):
    result = masklab.attack(changed(live, key=lambda _: None), **options)
    assert (result.key, result.verified) == (live.info.settings["key"], True), result.warnings
    assert result.method == method and not result.ranks and not result.warnings
    return result


def test_the_command_finds_the_key_in_a_file_without_key_or_seed():
    masklab.capture("pyjamask128", "all.h5", traces=1200, **ROUND)
    masklab.convert("all.h5", "blind.h5", without_key=True)
    found = json_command("attack", "blind.h5", "--experiments", 2)
    assert (found["key"], found["verified"]) == (masklab.info("all.h5")["settings"]["key"], True)
    assert found["successes"] == len(found["experiments"]) == 2 and found["origin"] == "simulated"


@pytest.mark.parametrize(
    ("target", "options"),
    [
        pytest.param("pyjamask128", {"shares": 1}, marks=pytest.mark.acceptance),
        ("pyjamask128", {"plan": "fixed-vs-random", "region": "all"}),
        pytest.param("pyjamask128", {"shares": 3, "traces": 8000}, marks=pytest.mark.acceptance),
        ("pyjamask128", {"decrypt": True, "leakage": "value", "noise": 0}),
        ("pyjamask96", {"region": "round1..round2"}),
        pytest.param("mysterion128", {}, marks=pytest.mark.acceptance),
        ("aes128", {"traces": 100}),
        pytest.param("skinny-64-128", {"region": "round1..round5"}, marks=pytest.mark.acceptance),
    ],
)
def test_few_shares(target, options):
    assert_broken(stream(target, **{"traces": 1500} | options), "summing over sharings")


@pytest.mark.parametrize(
    "region", ["round1.linear", pytest.param("keyschedule", marks=pytest.mark.acceptance)]
)
def test_one_trace_of_the_papers_code(region):
    assert_broken(stream(gadget="v1", shares=8, region=region, traces=1), "reading single bits")


def test_one_trace_of_many_shares():
    assert assert_broken(stream(shares=51, traces=1), "factorising products").traces == 1


@pytest.mark.acceptance
def test_many_shares_without_the_order_of_the_columns():
    result = assert_broken(
        stream(shares=51, region="round1.sbox", traces=24), "factorising products"
    )
    assert result.traces > 3


def test_the_blocks_of_a_refreshing_and_are_joined():
    live = stream(gadget="refreshing", shares=4, cflags="-DBLOCK=2", traces=5000)
    method = Attacker.of(live, {}).few_shares
    is_of_blocks = method.biased.is_of_blocks[method.biased.sources[:, 0]]
    is_used = method.stages[0].part_of >= 0
    samples, texts = method.read(live.read())
    key = np.frombuffer(bytes.fromhex(live.info.settings["key"]), np.uint8)
    secrets, places = method.targets[is_used & is_of_blocks].T
    truth = method.secrets.values(secrets.tolist(), key[None], texts)[0] >> places[:, None] & 1
    pipeline = method.pipeline(0, len(live))
    odds = pipeline.odds(pipeline.biases(samples)) * method.calibration(0)[:, None]
    biases = np.tanh(odds[is_of_blocks[is_used]] / 2)
    # A calibrated bias agrees with the truth as far as its square says.
    agreement = (biases * (1 - 2.0 * truth)).mean()
    assert len(biases) > 100 and 0.5 < agreement / (biases**2).mean() < 1.5


def test_a_stored_key_gives_ranks_and_nothing_else():
    live = stream(traces=20)
    honest, misled = (masklab.attack(changed(live, key=each)) for each in (np.copy, np.invert))
    assert honest.key == misled.key and not honest.verified
    assert honest.ranks["key"][-1][1] < misled.ranks["key"][-1][1]
    assert "No key was found from 20 of 20 traces" in honest.warnings[0]
    assert "best rank of the stored key was 2^" in honest.warnings[0]
    assert "stored key does not turn" in misled.warnings[0]


def test_traces_of_other_texts_give_no_key():
    live = stream(traces=2000)
    result = masklab.attack(changed(live, traces=lambda rows: np.roll(rows, 1, axis=0)))
    assert not result.verified and result.ranks["key"][-1][1] > 100


def test_without_ciphertexts_a_key_is_not_verified():
    live = stream(traces=1500)
    result = masklab.attack(changed(live, ciphertext=lambda _: None))
    assert result.key == live.info.settings["key"] and not result.verified
    assert "cannot be verified" in result.warnings[0]


def test_it_stops_when_the_time_is_up():
    result = masklab.attack(stream(shares=6, traces=10**8), seconds=0.5)
    assert not result.verified and result.traces < 10**6 and "--seconds" in result.warnings[0]
    assert result.ranks["key"][-1][1] > 64


@pytest.mark.parametrize(
    ("target", "region", "bits"), [("pyjamask96", "round1", 96), ("skinny-64-64", "round1.sbox", 0)]
)
def test_a_region_that_holds_too_little_of_the_key_is_named(target, region, bits):
    result = masklab.attack(stream(target, region=region, traces=50))
    assert result.key is None and f"only {bits} of the key's" in result.warnings[0]


def test_where_the_key_varies_each_trace_stands_alone():
    result = masklab.attack(stream(gadget="v1", vary="both", traces=6), experiments=3)
    assert result.successes == len({each.key for each in result.experiments}) == 3
    assert "key of its own" in result.warnings[0]
    assert len(masklab.tables(result)["experiments"].rows) == 3 and masklab.figures(result)["ranks"]


def test_gain_offset_and_noise_are_fitted_where_a_file_does_not_state_them():
    masklab.capture("pyjamask128", "scaled.h5", traces=1500, **ROUND | {"noise": 2})
    with h5py.File("scaled.h5", "r+") as file:
        file["traces"][...] = 900 - file["traces"][...] // 3
        file.attrs["origin"] = "measured"
    with masklab.open_traces("scaled.h5") as traces:
        assert Attacker.of(traces, {}).estimator.noise == pytest.approx(2, rel=0.1)
    assert masklab.attack("scaled.h5").verified


def test_the_attackers_model_may_differ_from_the_captures():
    live = stream(gadget="v1", shares=4, traces=1)
    assert masklab.attack(live, leakage="transition").verified
    assert not masklab.attack(live, leakage="value").verified


@pytest.mark.parametrize("access", ["elf", "sources"])
@pytest.mark.parametrize("shares", [2, 3])
def test_users_masked_code(access, shares):
    words = [
        {"role": role, "bytes": 8, "shares": shares} for role in ("ciphertext", "key", "plaintext")
    ]
    flag = f"-DSHARES={shares}"
    code = {"sources": [own.CODE / "masked.c"]}
    if access == "elf":
        code = {"elf": own.linked("masked.c", "masked.elf", "-O2", flag)}
    name = own.target(argument=[*words, {"role": "random", "bytes": 12}], call="encrypt", **code)
    options = {"shares": shares} if access == "sources" else {}
    masklab.capture(
        name, "own.h5", plan="random", leakage="value", traces=40_000, seed=1, **options
    )
    result = masklab.attack("own.h5")
    assert result.verified and result.key == masklab.info("own.h5")["settings"]["key"]


def test_long_unmasked_code_falls_by_its_first_words(monkeypatch):
    monkeypatch.setattr("masklab.flow.linear_model.FEW_WORDS", 0)
    monkeypatch.setattr("masklab.flow.linear_model.MOST_CANCELLING", 10)
    lines = ["ldr r2, [r0]", "ldr r3, [r1]", "eor r2, r3", "str r2, [r1]"]
    lines += ["and r2, r3, r3, lsr #7", "eor r3, r2, r3, ror #3"] * 20
    words = [{"role": role, "bytes": 4} for role in ("key", "plaintext")]
    name = own.assembly_target("\n".join([*lines, "bx lr"]), words)
    live = masklab.stream(name, plan="random", traces=5000, seed=1)
    assert Attacker.of(live, {}).estimator.model.detailed == 10
    assert_broken(live, "summing over sharings")


def test_a_mask_that_hides_too_many_bits_to_pair_them_all(monkeypatch):
    monkeypatch.setattr("masklab.attacks.worst_case.mask_free_sums.MOST_ALIKE", 2)
    lines = ["ldr r2, [r0]", "ldr r3, [r1]", "eor r2, r3", "str r2, [r1]", "mov r12, r3"]
    lines += ["ldr r2, [r0, #4]", "ldr r3, [r1, #4]", "eor r2, r3", "str r2, [r1, #4]"]
    # A third word with the mask of the result's two shares.
    lines += ["eor r3, r12", "eor r2, r3", "bx lr"]
    words = [{"role": role, "bytes": 4, "shares": 2} for role in ("key", "plaintext")]
    name = own.assembly_target("\n".join(lines), words)
    live = masklab.stream(name, plan="random", leakage="value", traces=50_000, seed=1)
    assert_broken(live, "summing over sharings")


def test_six_shares_that_meet_in_pairs_fall_as_estimated(monkeypatch):
    texts = (0, 2, 9, 10, 11, 12)
    lines = ["push {r4-r11}", "ldm r0, {r3-r8}", "ldm r1, {r0, r2, r9-r12}"]
    lines += [f"eor r{3 + share}, r{text}" for share, text in enumerate(texts)]
    lines += ["stm r1, {r3-r8}", *(f"mov r{n}, r0" for n in range(4, 9)), "pop {r4-r11}", "bx lr"]
    words = [{"role": role, "bytes": 4, "shares": 6} for role in ("key", "plaintext")]
    name = own.assembly_target("\n".join(lines), words)
    live = masklab.stream(name, plan="random", weights={"value": 0}, traces=100_000, seed=1)
    result = assert_broken(live, "summing over sharings")
    estimate = forecast.log10_traces(Attacker.of(live, {}).few_shares)
    assert 0 < math.log10(result.traces) - estimate < 1
    monkeypatch.setattr("masklab.attacks.worst_case.mask_free_sums.LEAST_COVERED_SHARES", 7)
    assert not masklab.attack(live).verified


def estimate_for_tiled(shares, noise):
    live = stream(gadget="tiled", shares=shares, noise=noise, traces=1)
    return 10 ** forecast.log10_traces(Attacker.of(live, {}).few_shares)


@pytest.mark.parametrize(("shares", "noise", "right"), [(4, 8, 1100), (5, 8, 63_000), (16, 1, 1e8)])
def test_the_estimate_counts_the_shares_that_meet(shares, noise, right):
    """Without covers it would be 3,700, ten million and 2e12."""
    assert right / 1.5 < estimate_for_tiled(shares, noise) < right * 1.5


def test_the_estimate_does_not_depend_on_the_covers_that_the_attack_follows(monkeypatch):
    """With 1,024 states, which take 16 s to find, the attack's own covers give 2.6e11."""
    monkeypatch.setattr(covers, "FAINTEST", 1e300)
    assert 1.5e11 < estimate_for_tiled(32, 1) < 3e11


@pytest.mark.parametrize(("shares", "right"), [(2, 230), (3, 9000)])
def test_shares_that_meet_count_in_a_long_region_too(shares, right, monkeypatch):
    """By their single shares, these would seem to need 17,000 traces and three million."""
    monkeypatch.setattr("masklab.flow.linear_model.FEW_WORDS", 0)
    assert estimate_for_tiled(shares, 30) < 2 * right


@pytest.mark.parametrize(("gadget", "shares_meet"), [("tiled", True), ("hardened", False)])
def test_the_pairs_that_leak_are_those_of_looking_up_each(gadget, shares_meet, monkeypatch):
    monkeypatch.setattr("masklab.flow.words.SLOT_BITS", 12)  # so that many share a slot
    model = Attacker.of(stream(gadget=gadget, shares=5, traces=1), {}).estimator.model
    found = [model.catalogue.listed_pairs(each).tolist() for each in model.structure.sharings]
    assert any(found) == shares_meet
    for pairs, sharing in zip(found, model.structure.sharings, strict=True):
        places = model.catalogue.find(xored(sharing, sharing))[0]
        assert pairs == np.argwhere(np.triu(places >= 0, 1)).tolist()


def test_users_table_lookups():
    words = [{"role": role, "bytes": 8} for role in ("ciphertext", "key", "plaintext")]
    elf = own.linked("masked.c", "masked.elf", "-O2")
    live = masklab.stream(
        own.target(argument=words, call="substitute", elf=elf), plan="random", traces=300
    )
    assert masklab.attack(live).key == live.info.settings["key"]


def test_what_it_cannot_attack_is_named(random_file):
    with pytest.warns(DataWarning):
        masklab.convert(random_file, "bare.trs")
    assert "does not hold its firmware" in command("attack", "bare.trs", status=2).stderr
    with pytest.raises(masklab.InputError, match="planted shares"):
        masklab.attack(masklab.stream("and32", plan="equal-vs-independent", traces=9))
    with pytest.raises(masklab.InputError, match="too few for 3"):
        masklab.attack(stream(traces=2), experiments=3)
    branching = "ldr r2, [r0]\nldr r3, [r1]\neors r2, r3\nbpl 1f\nnop\n1: bx lr"
    name = own.assembly_target(branching, own.XOR_ARGUMENTS)
    with pytest.raises(masklab.InputError, match="another path"):
        masklab.attack(masklab.stream(name, plan="random", traces=9))


def test_the_forecast_of_a_star_is_the_sum_of_its_squared_terms():
    single, pair = 0.03, 0.02
    (found,) = np.exp(forecast.of_stars((2, 2), np.array([[single] * 4 + [pair] * 4])))
    # By hand, up to three factors: the centre's own two, or both through one other bit; and so on.
    assert found[0] == pytest.approx(single**2 + 2 * pair**2 + 4 * single**2 * pair, rel=0.05)
    assert found[1] == pytest.approx(2 * pair**2 + 4 * single**2 * pair, rel=0.05)


def test_a_campaign_tells_attacks_failures_and_estimates_apart(monkeypatch):
    monkeypatch.setattr("masklab.attacks.disclosure.EXPERIMENTS", 1)
    config = {"target": "pyjamask128", "shares": [2, 8], "region": "round1.and1", "traces": 200}
    report = masklab.run(config, disclosure_traces=2000, proof_seconds=0, seed=1)
    few, many = (run.disclosure for run in report.runs)
    assert few.failed_with is None and 0 <= math.log10(few.attacked) - few.log10_predicted < 0.8
    assert (many.attacked, many.failed_with) == (None, 2000) and many.log10_predicted > 5
    assert (
        few.snr == pytest.approx(40, rel=0.5) and many.share_information > 2 * few.share_information
    )
    assert {"security", "security_by_shares", "share_information"} <= masklab.figures(report).keys()
    assert "Attack failed with" in report.html.read_text()


def test_a_perfect_search_reads_shares_that_least_squares_cannot():
    estimator = Attacker.of(stream(gadget="v1", noise=8, traces=1), {}).estimator
    best, linear = best_squared_biases(estimator), estimator.squared_biases
    is_read = best > linear
    assert is_read.sum() > 200 and best[is_read].min() > 0.99 > 0.9 > linear[is_read].mean()


@pytest.mark.acceptance
@pytest.mark.parametrize(("shares", "noise"), [(8, 11), (128, 8)])
def test_an_estimate_stays_low_where_only_a_better_search_would_read_the_shares(
    shares, noise, monkeypatch
):
    monkeypatch.setattr("masklab.attacks.worst_case.decoding.MOST_DOUBT", 0)
    method = Attacker.of(stream(gadget="v1", shares=shares, noise=noise, traces=1), {}).few_shares
    assert method.name == "summing over sharings" and forecast.log10_traces(method) < 0.5


@pytest.mark.acceptance
def test_the_least_noise_grows_with_the_traces_and_holds_against_an_attack():
    config = {"target": "pyjamask128", "gadget": "v1", "region": "round1.and1", "traces": 200}
    report = masklab.run(config, disclosure_traces=9, least_noise=True, proof_seconds=0, seed=1)
    noises = report.runs[0].disclosure.least_noise
    assert 1 < noises[1] < noises[1000] < noises[100_000]
    assert not masklab.attack(stream(gadget="v1", noise=noises[1000], traces=700)).verified
    assert masklab.attack(stream(gadget="v1", noise=noises[1000] / 2, traces=1000)).verified
    assert (
        len(masklab.tables(report)["least_noise"].rows) == 1
        and masklab.figures(report)["least_noise"]
    )


def test_a_share_count_that_one_trace_breaks_gets_a_warning(recwarn):
    masklab.build("and32", shares=64, gadget="refreshing")
    masklab.build("and32", shares=8)
    assert not recwarn.list
    assert "one simulated trace" in command("build", "and32", "--shares", 64).stderr
    with pytest.warns(DataWarning, match="take the gadget refreshing"):
        masklab.capture("and32", "v1.h5", gadget="v1", shares=8, traces=1)


def test_one_short_output_verifies_no_key():
    words = [
        {"role": "ciphertext", "bytes": 1},
        *({"role": role, "bytes": 4} for role in ("key", "plaintext")),
    ]
    name = own.assembly_target(
        "ldr r1, [r1]\nldr r2, [r2]\neors r1, r2\nstrb r1, [r0]\nbx lr", words
    )
    assert not masklab.attack(masklab.stream(name, plan="random", traces=1)).verified


def test_with_no_evidence_few_keys_are_tried(monkeypatch):
    """All guesses tie where no trace was factorised."""
    tried, fitting = [], search.Witnesses.fitting

    def counting(self, cipher, keys, *rest):
        tried.append(len(keys))
        return fitting(self, cipher, keys, *rest)

    monkeypatch.setattr(search.Witnesses, "fitting", counting)
    result = masklab.attack(stream(shares=36, traces=1), seconds=0.01)
    assert (result.method, result.ranks["key"]) == ("factorising products", [(1, 128)])
    assert 0 < sum(tried) < 5000
