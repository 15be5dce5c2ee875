import json
import pickle
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
import trsfile

import masklab
from support import DATA

pytestmark = pytest.mark.filterwarnings("ignore:A .trs file has no place for the ELF")

RNG = np.random.default_rng(0)
TRACES = RNG.integers(0, 100, (30, 12))
TEXTS, KEYS = RNG.integers(0, 256, (2, 30, 16), dtype=np.uint8)


def arrays(path, **options):
    with masklab.open_traces(path, **options) as traces:
        return traces.read().arrays()


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    assert all(np.array_equal(found[name], expected[name]) for name in expected)


def test_plain_h5py_reads_a_capture(leaky_file):
    with h5py.File(leaky_file) as file:
        assert (file.attrs["format_version"], file.attrs["valid_traces"]) == (1, 1000)
        assert (file.attrs["origin"], file.attrs["scale"], file.attrs["seed"]) == (
            "simulated",
            1 / 16,
            1,
        )
        assert json.loads(file.attrs["regions"])["round1.sbox"] == [0, file["traces"].shape[1]]
        assert file["elf"][:4].tobytes() == b"\x7fELF"
        groups, plaintexts = file["group"][:], file["plaintext"][:]
    assert len(np.unique(plaintexts[groups == 0], axis=0)) == 1
    assert len(np.unique(plaintexts[groups == 1], axis=0)) == groups.sum()
    assert 430 < groups.sum() < 570 and 430 < np.count_nonzero(np.diff(groups)) < 570


def test_files_of_format_1_open_whole():
    facts = masklab.info(DATA / "format1.h5")
    assert (facts["traces"], facts["seed"], facts["settings"]["shares"]) == (24, 1, 1)
    assert facts["arrays"] == ["ciphertext", "group", "key", "plaintext", "timestamp", "traces"]
    traces, sums = (
        masklab.tvla(DATA / name, order=2) for name in ("format1.h5", "format1-statistics.h5")
    )
    assert np.allclose(traces.t, sums.t)
    assert traces.tests[0].max_t == pytest.approx(5.855095)


def test_a_file_of_format_1_still_says_how_a_users_firmware_is_run():
    result = masklab.tvla(DATA / "format1-own.h5")
    assert (sum(result.counts), result.info.settings["layout"]["call"]) == (120, "unmask")
    assert (result.findings[0].component, result.findings[0].symbol[:6]) == (
        "control_flow",
        "unmask",
    )


def test_a_later_format_is_refused():
    with h5py.File("later.h5", "w") as file:
        file["traces"], file.attrs["format_version"] = TRACES, 99
    with pytest.raises(masklab.InputError, match="format 99.*Upgrade"):
        masklab.info("later.h5")


@pytest.mark.parametrize("suffix", [".h5", ".npz", ".trs"])
def test_conversion_keeps_everything(leaky_file, suffix):
    masklab.convert(masklab.convert(leaky_file, f"there{suffix}"), "back.h5")
    assert_same(arrays("back.h5"), arrays(leaky_file))
    assert masklab.info("back.h5") == masklab.info(leaky_file) | {"resumable": False}
    with pytest.raises(masklab.InputError, match="already exists"):
        masklab.convert(leaky_file, f"there{suffix}")


@pytest.mark.parametrize("suffix", [".h5", ".npz", ".trs"])
def test_without_the_key_no_trace_of_it_or_the_seed_is_left(suffix):
    seed = masklab.capture("pyjamask96", "keyed.h5", traces=5, region="round1.and1").seed
    key = arrays("keyed.h5")["key"][0].tobytes()
    content = masklab.convert("keyed.h5", f"blind{suffix}", without_key=True).read_bytes()
    secrets = [
        key,
        key.hex().encode(),
        key.hex().encode("utf-32-le"),
        str(seed).encode(),
        seed.to_bytes(8, "little"),
    ]
    assert not any(secret in content for secret in secrets)
    assert sum(secret in Path("keyed.h5").read_bytes() for secret in secrets) >= 3


def test_the_owners_of_each_format_read_ours(leaky_file):
    expected = arrays(leaky_file)
    with trsfile.open(str(masklab.convert(leaky_file, "ours.trs"))) as file:
        assert np.array_equal(file[7].samples, expected["traces"][7])
        assert bytes(file[7].parameters["INPUT"].value) == expected["plaintext"][7].tobytes()
    with np.load(masklab.convert(leaky_file, "ours.npz")) as file:
        assert_same({name: file[name] for name in expected}, expected)


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "u2", "i4", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", "CF")
def test_npy_and_npz_in_any_type_and_order(dtype, order):
    expected = {"traces": np.array(TRACES, dtype, order=order), "plaintext": TEXTS}
    np.savez_compressed("set.npz", **expected)
    np.save("run_traces.npy", expected["traces"])
    np.save("run_textin.npy", TEXTS.astype(int))
    assert_same(arrays("set.npz"), expected)
    assert_same(arrays("run_traces.npy"), expected)


def test_ascad_layout():
    metadata = np.zeros(30, [("plaintext", "u1", 16), ("key", "u1", 16), ("desync", "u4", (1,))])
    metadata["plaintext"], metadata["key"] = TEXTS, KEYS
    with h5py.File("ascad.h5", "w") as file:
        for group, rows in ("Attack_traces", slice(10)), ("Profiling_traces", slice(10, 30)):
            file[f"{group}/traces"], file[f"{group}/metadata"] = (
                TRACES[rows].astype("i1"),
                metadata[rows],
            )
    assert_same(
        arrays("ascad.h5"), {"traces": TRACES[:10], "plaintext": TEXTS[:10], "key": KEYS[:10]}
    )
    assert np.array_equal(arrays("ascad.h5", traces_at="Profiling_traces/traces")["key"], KEYS[10:])


def test_options_say_where_the_metadata_lies():
    np.savez("odd.npz", power=TRACES, blob=np.hstack([TEXTS, KEYS]))
    np.save("labels.npy", np.arange(30) % 2)
    with pytest.raises(masklab.InputError, match="--traces-at.*power"):
        arrays("odd.npz")
    with pytest.raises(masklab.InputError, match="Did you mean 'blob'"):
        arrays("odd.npz", traces_at="power", key_at="blop")
    found = arrays(
        "odd.npz",
        traces_at="power",
        plaintext_at="blob[:16]",
        key_at="blob[16:32]",
        group_at="labels.npy",
    )
    assert_same(
        found, {"traces": TRACES, "plaintext": TEXTS, "key": KEYS, "group": np.arange(30) % 2}
    )


def test_a_project_saved_by_chipwhisperer():
    import chipwhisperer as cw

    project = cw.create_project("saved.cwp")
    for trace, text, key in zip(TRACES, TEXTS, KEYS, strict=True):
        project.traces.append(cw.Trace(trace, text, ~text, key))
    project.save()
    assert_same(
        arrays("saved.cwp"),
        {"traces": TRACES, "plaintext": TEXTS, "ciphertext": ~TEXTS, "key": KEYS},
    )
    next(Path("saved_data/traces").glob("*.cfg")).unlink()
    with pytest.raises(masklab.InputError, match="missing"):
        arrays("saved.cwp")


@pytest.mark.parametrize(
    ("name", "shape", "dtype"),
    [
        ("trsfile/90x500xfloat.trs", (90, 500), "f4"),
        ("estraces/test.ets", (200, 33), "u1"),
        ("chipwhisperer/Tutorial_B5.cwp", (50, 5000), "f8"),
    ],
)
def test_public_files(public, name, shape, dtype):
    traces = arrays(public / name)["traces"]
    assert (traces.shape, traces.dtype) == (shape, dtype)


@pytest.mark.parametrize("suffix", [".h5", ".npz", ".trs", ".npy"])
@pytest.mark.parametrize("kept", [0, 0.0001, 0.5, 0.999])
def test_a_truncated_file_is_called_so(leaky_file, suffix, kept):
    path = Path(f"cut{suffix}")
    if suffix == ".npy":
        np.save(path, arrays(leaky_file)["traces"])
    else:
        masklab.convert(leaky_file, path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(masklab.InputError, match=r"truncated|empty|no whole .npy header"):
        masklab.info(path)


@pytest.mark.parametrize("suffix", [".h5", ".npz", ".trs", ".npy", ".cwp", ".ets", ".csv"])
def test_a_foreign_file_is_called_so(suffix):
    Path(f"page{suffix}").write_text("<html>404 Not Found</html>\n" * 40)
    with pytest.raises(
        masklab.InputError, match=rf"page\{suffix}.*(not an?|no whole|is no|none of them)"
    ):
        masklab.info(f"page{suffix}")


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_nothing_is_ever_unpickled():
    np.savez("trap.npz", traces=TRACES, key=np.array([Trap()]))
    np.save("trap.npy", np.array([[Trap()]]))
    assert arrays("trap.npz").keys() == {"traces"}
    with pytest.raises(masklab.InputError, match="pickled"):
        arrays("trap.npy")
    assert not Path("unpickled").exists()
    pickle.loads(pickle.dumps(Trap()))
    assert Path("unpickled").exists()


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".h5"])
def test_memory_is_bounded_by_the_batch(suffix, monkeypatch):
    monkeypatch.setattr("masklab.traces.base.BATCH_SAMPLES", 1 << 16)
    np.save("big_traces.npy", np.random.default_rng(0).integers(0, 999, (20_000, 500), np.int16))
    np.save("big_group.npy", np.arange(20_000) // 3 % 2)
    path = (
        "big_traces.npy" if suffix == ".npy" else masklab.convert("big_traces.npy", f"big{suffix}")
    )
    tracemalloc.start()
    masklab.tvla(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4_000_000
