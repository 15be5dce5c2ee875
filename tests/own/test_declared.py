"""Inputs that are more than Boolean shares behind a pointer, called in an ELF and in our harness."""

from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chisquare

import masklab
from masklab import user_code
from masklab.flow.simulation import fresh_replay
from masklab.options import CaptureOptions
from support import own
from support.own import target

Q = 3329
MOD_Q = {"bytes": 8, "shares": 3, "modulus": Q}
COPY = "void f(char *out, const volatile char *in) { for (int i = 0; i < %d; i++) out[i] = in[i]; }"
ROTATED = """
def share(value, rng):
    mask = int(rng.integers(2**32))
    turned = (mask << 7 | mask >> 25) % 2**32
    return (int.from_bytes(value, "little") ^ mask).to_bytes(4, "little") + turned.to_bytes(4, "little")
def join(shares):
    first, turned = (int.from_bytes(shares[at : at + 4], "little") for at in (0, 4))
    return (first ^ (turned >> 7 | turned << 25) % 2**32).to_bytes(4, "little")
def even(rng):
    return bytes(2 * int(rng.integers(128)) for _ in range(4))
def short(value, rng):
    return value
def lossy(value, rng):
    return rng.bytes(8)
def unseeded(value, rng):
    import numpy
    return share(value, numpy.random.default_rng())
def failing(rng):
    return 1 / 0
"""


@pytest.fixture(params=["sources", "elf"])
def built(request):
    def build(source, *arguments, file="f.c", call="f", **keys):
        Path(file).write_text("#include <stdint.h>\n" + source)
        if request.param == "sources":
            return target(sources=[file], call=call, argument=arguments, **keys)
        flags = ["-O2", "-g", *(["-fno-exceptions"] if file != "f.c" else [])]
        return target(
            elf=own.linked(Path(file).resolve(), "f.elf", *flags),
            call=call,
            argument=arguments,
            **keys,
        )

    return build


def read(name, traces=4000, **options):
    with masklab.stream(name, traces=traces, seed=1, **{"plan": "random"} | options) as live:
        return live.read()


def verdict(name, **options):
    options = {"traces": 3000, "seed": 1, "leakage": "value"} | options
    return masklab.tvla(masklab.stream(name, **options)).verdict


def test_arithmetic_shares_are_uniform_and_add_up(built):
    for interleaved, axes in (False, (3, 4)), (True, (4, 3)):
        given = {"role": "plaintext", "interleaved": interleaved} | MOD_Q
        batch = read(built(COPY % 24, {"role": "ciphertext", "bytes": 24}, given), 16000)
        shares, plain = batch.ciphertext.view("<u2").reshape(-1, *axes), batch.plaintext.view("<u2")
        assert np.array_equal(shares.sum(axis=1 + interleaved) % Q, plain)
        for numbers in plain, shares:
            assert numbers.max() == Q - 1 and chisquare(np.bincount(numbers.ravel())).pvalue > 1e-4


@pytest.mark.parametrize(
    ("modulus", "size"), [(Q, 2), (2**13, 2), (8380417, 4), (2**32, 4), (2**64, 8), (6, 1)]
)
@pytest.mark.parametrize("shares", [2, 3])
def test_equal_shares_add_up_too_and_are_uniform(modulus, size, shares):
    Path("f.c").write_text(COPY % (size * shares))
    given = {"role": "plaintext", "bytes": size, "shares": shares, "modulus": modulus}
    name = target(
        elf=own.linked(Path("f.c").resolve(), "f.elf"),
        call="f",
        argument=[{"role": "ciphertext", "bytes": size * shares}, given],
    )
    replay = fresh_replay(
        CaptureOptions.parse(
            {"target": name, "traces": 1, "seed": 1, "plan": "equal-vs-independent"}
        )
    )
    runs, groups = replay.runs(0, 2000)
    rows = replay.inputs(0, runs).view(f"<u{size}").astype(object)
    assert (
        rows.sum(axis=1) % modulus == runs.plaintext.view(f"<u{size}")[:, 0].astype(object)
    ).all()
    equal = rows[groups == 0]
    assert (equal == equal[:, :1]).all()
    assert (
        chisquare(np.bincount((equal[:, 0] * 6 // modulus).astype(int), minlength=6)).pvalue > 1e-4
    )


def test_planted_arithmetic_shares_show_where_two_meet():
    given, plan = (
        [{"role": "plaintext", "bytes": 4, "shares": 4, "modulus": Q, "element_bytes": 4}],
        {"plan": "equal-vs-independent", "leakage": "transition"},
    )
    body = "ldr r1, [r0, #4]\n%s\nldr r2, [r0, #8]\nbx lr"
    assert verdict(own.assembly_target(body % "", given), **plan) == "leak"
    assert verdict(own.assembly_target(body % "ldr r3, [sp]", given), **plan) == "none-detected"


def test_signed_output_shares_are_joined(built):
    source = "void f(int16_t *x) { x[0] -= 3329; x[1] += 5 - 2 * 3329; }"
    name = built(
        source, {"role": "plaintext", "bytes": 2, "shares": 2, "modulus": Q, "signed": True}
    )
    assert masklab.encrypt(name, "", "000d").hex() == "0400"


def test_a_polynomial_is_too_long_for_one_command_and_runs(built):
    source = "void f(uint16_t *x) { for (int i = 0; i < 256; i++) x[i] = (x[i] + i) % 3329; }"
    batch = read(built(source, {"role": "plaintext", "bytes": 512, "shares": 2, "modulus": Q}), 70)
    assert np.array_equal(
        batch.ciphertext.view("<u2"), (batch.plaintext.view("<u2") + np.arange(256)) % Q
    )


def test_values_go_to_registers_and_the_stack_and_come_back(built):
    source = """uint64_t f(uint8_t a0, uint8_t a1, int n, uint64_t b0, uint64_t b1, const uint32_t *c)
    { return (a0 ^ a1) + n + (b0 ^ b1) + *c; }"""
    name = built(
        source,
        {"role": "key", "bytes": 1, "shares": 2, "pass": "value"},
        {"role": "integer", "value": 16},
        {"role": "plaintext", "bytes": 8, "shares": 2, "pass": "value"},
        {"role": "constant", "hex": "00 01 00 00"},
        {"role": "ciphertext", "bytes": 8, "pass": "return"},
    )
    assert masklab.encrypt(name, "02", "0000000100000005").hex() == "1201000100000005"


def test_a_large_return_value_comes_by_the_hidden_pointer(built):
    source = "struct s { uint32_t w[3]; }; struct s f(uint32_t x) { return (struct s){{x, 1, 2}}; }"
    arguments = (
        {"role": "plaintext", "bytes": 4, "pass": "value"},
        {"role": "ciphertext", "bytes": 4, "shares": 3, "pass": "return"},
    )
    assert masklab.encrypt(built(source, *arguments), "", "10000000").hex() == "13000000"


@pytest.mark.parametrize("leakage", ["transition", "strict"])
def test_our_call_keeps_shares_in_registers_apart(built, leakage):
    """Both pairs are passed and the first is returned, so only the calling code could join them."""
    source = '__attribute__((naked)) void f(void) { __asm__("ldr ip, [sp, #-4]; %s bx lr"); }'
    shared = {"bytes": 4, "shares": 2}
    arguments = [shared | {"role": role, "pass": "value"} for role in ("plaintext", "key", "key")]
    arguments.append(shared | {"role": "ciphertext", "pass": "return"})
    options = {"leakage": leakage, "noise": 0, "vary": "both"}
    careful, careless = "teq r0, #0;", "mov r0, r0; mov r1, r1;"
    assert verdict(built(source % careful, *arguments), **options) == "none-detected"
    assert verdict(built(source % careless, *arguments), **options) == "leak"


def test_fields_of_a_struct(built):
    source = """struct s { uint32_t rounds, key[2], zero, text, out; };
    void f(struct s *s) { s->out = (s->key[0] ^ s->key[1]) + s->text * s->rounds + s->zero++; }"""
    fields = {"key": 4, "plaintext": 16, "ciphertext": 20}
    arguments = [
        {"role": r, "bytes": 4, "shares": 1 + (r == "key"), "field_of": "s", "offset": at}
        for r, at in fields.items()
    ]
    arguments += [
        {"role": "scratch", "name": "s", "bytes": 24},
        {"role": "constant", "hex": "03", "field_of": "s"},
    ]
    assert masklab.encrypt(built(source, *arguments), "10000000", "02000000").hex() == "16000000"


def test_cpp_is_called_and_shown_by_its_own_names(built):
    source = """namespace lab { __attribute__((noinline)) uint32_t open(volatile uint32_t *x) { return x[0] ^ x[1]; }
    void run(volatile uint32_t *x) { asm volatile("" :: "r"(open(x))); }
    void twice(int *) {} void twice(char *) {} }"""
    given = {"role": "plaintext", "bytes": 4, "shares": 2}
    name = built(source, given, file="f.cpp", call="lab::run")
    result = masklab.tvla(
        masklab.stream(name, traces=500, seed=1, leakage="value", region="lab::open")
    )
    assert result.findings[0].symbol.startswith("lab::open+")
    with pytest.raises(masklab.InputError, match=r"Several .* lab::twice\(int\*\)"):
        masklab.encrypt(built(source, given, file="f.cpp", call="lab::twice"), "", bytes(4))


def test_rust_names_are_taken_without_their_hash():
    linked = "_ZN3lab3add17h0123456789abcdefE"
    Path("f.c").write_text(f'void f(int *x) __asm__("{linked}"); void f(int *x) {{ ++*x; }}')
    name = target(elf=own.linked(Path("f.c").resolve(), "f.elf"), call="lab::add")
    assert masklab.encrypt(name, "", "01000000").hex() == "02000000"


def by_python(built, source="void f(volatile uint32_t *x) { x[0] = ~x[0]; }", **functions):
    Path("m.py").write_text(ROTATED)
    names = {"share": "share", "join": "join", "draw": "even"} | functions
    return built(
        source,
        {"role": "plaintext", "bytes": 4, "shares": 2} | {k: f"m.py:{v}" for k, v in names.items()},
    )


def test_python_shares_joins_and_draws(built):
    batch = read(name := by_python(built), 200)
    assert np.array_equal(batch.ciphertext, ~batch.plaintext) and not (batch.plaintext & 1).any()
    assert len(np.unique(batch.plaintext, axis=0)) == 200 and verdict(name) == "none-detected"


def test_a_trace_file_never_brings_its_python(built, monkeypatch):
    name = by_python(built)
    masklab.capture(name, "a.h5", traces=1000, seed=1, leakage="value")
    assert b"m.py" not in Path("a.h5").read_bytes()
    monkeypatch.setattr(user_code, "_kept", {})
    alone = masklab.tvla("a.h5")
    assert alone.verdict == "inconclusive" and "Give --target" in alone.tests[0].reason
    assert masklab.tvla("a.h5", target=name).verdict == "none-detected"


@pytest.mark.parametrize(
    ("functions", "cause"),
    [
        ({"share": "short"}, "needs 8 bytes from share"),
        ({"share": "lossy"}, "does not get its value back"),
        ({"share": "unseeded"}, "same generator"),
        ({"draw": "failing"}, "ZeroDivision"),
        ({"join": "absent"}, "no function 'absent'"),
    ],
)
def test_bad_python_is_named_before_any_capture(built, functions, cause):
    with pytest.raises(masklab.InputError, match=f"argument 'plaintext'.*{cause}"):
        masklab.capture(by_python(built, **functions), "a.h5", traces=10)
    assert not Path("a.h5").exists()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"modulus": Q, "element_bytes": 1}, "element_bytes that hold them"),
        ({"modulus": Q, "bytes": 3}, "do not fill"),
        ({"modulus": 2**33 + 1, "bytes": 8}, "no power of two"),
        ({"interleaved": True}, "element_bytes"),
        ({"signed": True}, "Give a modulus"),
        ({"offset": 4}, "field_of"),
        ({"field_of": "s", "offset": 4}, "ends at byte 12"),
        ({"field_of": "s", "symbol": "x"}, "two places"),
        ({"pass": "return"}, "only the output"),
        ({"hex": "00"}, "for the role constant"),
    ],
)
def test_a_bad_layout_names_its_argument(keys, cause):
    given = {"role": "plaintext", "name": "poly", "bytes": 4, "shares": 2} | keys
    name = target(
        sources=["f.c"], call="f", argument=[given, {"role": "scratch", "name": "s", "bytes": 8}]
    )
    with pytest.raises(masklab.InputError, match=f"argument 'poly'.*{cause}"):
        masklab.capture(name, "a.h5", traces=10)


def test_an_input_out_of_range_is_refused(built):
    name = built("void f(void *x) {}", {"role": "plaintext", "bytes": 2, "shares": 2, "modulus": Q})
    with pytest.raises(masklab.InputError, match="'plaintext' is given 3329"):
        masklab.encrypt(name, "", "010d")
    with pytest.raises(masklab.InputError, match="'plaintext' is given 3329"):
        masklab.stream(name, traces=1, fixed="010d")


@pytest.mark.parametrize(
    ("body", "expected", "order"),
    [
        ("x[0] += y[0]; x[1] += y[1]; x[2] += y[2];", "secure", 2),
        ("x[0] += y[1]; x[1] += y[2]; x[2] += y[0];", "secure", 2),
        ("x[0] += x[1]; x[1] = 0;", "unknown", 1),
        ("x[0] += x[1] + x[2]; x[1] = x[2] = 0;", "leak", 0),
    ],
)
def test_verify_takes_arithmetic_shares(built, body, expected, order):
    each = {"bytes": 4, "shares": 3, "modulus": Q, "element_bytes": 4}
    source = f"void f(volatile uint32_t *x, volatile uint32_t *y) {{ {body} }}"
    result = masklab.verify(
        built(source, each | {"role": "plaintext"}, each | {"role": "key"}), leakage="value"
    )
    assert (result.verdict, result.order_at_least) == (expected, order)


def test_verify_takes_interleaved_boolean_shares(built):
    given = {"role": "plaintext", "bytes": 8, "shares": 2, "interleaved": True, "element_bytes": 4}
    source = "void f(volatile uint32_t *x) { x[0] ^= x[%d]; }"
    verdicts = [
        masklab.verify(built(source % other, given), leakage="value").verdict for other in (2, 1)
    ]
    assert verdicts == ["secure", "leak"]
