"""Which arrays of a file are taken, what is said of the others, and what a conversion keeps."""

import errno
import os
import shutil
import struct
import zipfile
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import trsfile
from trsfile.parametermap import TraceParameterMap, TraceSetParameterMap
from trsfile.traceparameter import ByteArrayParameter, ShortArrayParameter, StringParameter

import masklab
from masklab import BenchError, InputError
from masklab.errors import DataWarning
from support import DATA, command

RNG = np.random.default_rng(0)
TRACES = RNG.integers(0, 100, (6, 12), np.int8)
TEXTS, KEYS = RNG.integers(0, 256, (2, 6, 16), np.uint8)


def read(path, **options):
    with masklab.open_traces(path, **options) as traces:
        return traces.read(), " ".join(traces.warnings())


def version_1_trs(data, tags):
    numbers = {0x41: len(TRACES), 0x42: TRACES.shape[1], **tags}
    header = b"".join(struct.pack("<BBi", tag, 4, number) for tag, number in numbers.items())
    header += struct.pack("<BBB BBH BB", 0x43, 1, 1, 0x44, 2, data.shape[1], 0x5F, 0)
    Path("old.trs").write_bytes(header + np.hstack([data, TRACES.view(np.uint8)]).tobytes())
    return "old.trs"


def test_a_trs_header_places_the_data():
    input_offset, key_offset, input_length, key_length, unknown = 0x6B, 0x6D, 0x6E, 0x70, 0x7A
    tags = {key_offset: 0, key_length: 16, input_offset: 20, input_length: 12, unknown: 1}
    batch, notes = read(version_1_trs(np.hstack([KEYS, TEXTS]), tags))
    assert np.array_equal(batch.key, KEYS) and np.array_equal(batch.plaintext, TEXTS[:, 4:])
    assert np.array_equal(batch.traces, TRACES) and batch.ciphertext is None and not notes
    batch, notes = read(version_1_trs(np.hstack([KEYS, TEXTS]), tags | {input_length: 13}))
    assert batch.plaintext is None and "'INPUT' is said to lie outside" in notes
    assert np.array_equal(read(version_1_trs(np.hstack([TEXTS, KEYS]), {}))[0].ciphertext, KEYS)


def test_inspectors_standard_parameters():
    of_set = TraceSetParameterMap()
    of_set["KEY"] = ByteArrayParameter(KEYS[0].tolist())
    with trsfile.open("set.trs", "w", headers={trsfile.Header.TRACE_SET_PARAMETERS: of_set}) as out:
        for index, samples in enumerate(TRACES):
            values = TraceParameterMap()
            values["TVLA:SET_INDEX"] = ShortArrayParameter([index // 3])
            values["plaintext"] = StringParameter("00ff")
            out.append(trsfile.Trace(trsfile.SampleCoding.BYTE, samples, values))
    batch, notes = read("set.trs")
    assert batch.group.tolist() == [0, 0, 0, 1, 1, 1] and (batch.key == KEYS[0]).all()
    assert "'plaintext' holds text" in notes


def test_trs_keeps_thousands_of_regions():
    np.savez("set.npz", traces=TRACES)
    regions = {f"round{index}": (0, index % 12) for index in range(5000)}
    with masklab.open_traces("set.npz") as traces:
        traces.info = replace(traces.info, regions=regions)
        masklab.convert(traces, "many.trs")
    assert masklab.info("many.trs")["regions"] == regions


def test_what_trs_cannot_hold_is_said_or_refused(recwarn, leaky_file):
    def converted(traces, **more):
        np.savez("set.npz", traces=traces, **more)
        Path("out.trs").unlink(missing_ok=True)
        return read(masklab.convert("set.npz", "out.trs"))[0].traces

    wide = TRACES.astype(np.int64)
    for exact in (wide / 1024, wide, wide + 2**30):
        assert np.array_equal(converted(exact), exact)
    assert not recwarn
    with pytest.warns(DataWarning, match="float64 samples of set.npz are rounded"):
        converted(wide / 3)
    for too_wide in (wide + 2**40, wide * 1e300):
        with pytest.raises(InputError, match="do not fit the 32 bits"):
            converted(too_wide)
    with pytest.raises(InputError, match="32,767 bytes of data"):
        converted(wide, ad=np.zeros((6, 40_000), np.uint8))
    assert not Path("out.trs").exists()
    said = command("convert", leaky_file, "-o", "out.trs").stderr
    assert "Warning: A .trs file has no place for the ELF of leaky.h5" in said


def test_ets_is_written_in_eshards_layout():
    expected = read(DATA / "format1.h5")[0]
    with h5py.File(masklab.convert(DATA / "format1.h5", "out.ets")) as file:
        assert np.array_equal(file["traces"], expected.traces)
        assert np.array_equal(file["metadata/plaintext"], expected.plaintext)
    assert masklab.info("out.ets") == masklab.info(DATA / "format1.h5") | {"resumable": False}


@pytest.mark.parametrize("source", ["traces.h5", "sums.h5", "traces.npz"])
def test_a_huge_elf_is_refused_unread(source, leaky_file, monkeypatch):
    if source == "sums.h5":
        with h5py.File(shutil.copyfile(DATA / "format1-statistics.h5", source), "r+") as file:
            file["elf"] = np.ones(2000, np.uint8)
    else:
        masklab.convert(leaky_file, source)
    monkeypatch.setattr("masklab.traces.formats.base.MAX_ELF_BYTES", 1000)
    with pytest.raises(InputError, match=f"{source}: its elf has"):
        masklab.info(source)


def test_a_crop_moves_the_regions_and_is_kept(leaky_file):
    regions = masklab.info(leaky_file)["regions"]
    (start, middle), (_, stop) = regions["round1.and2"], regions["round1.and3"]
    masklab.convert(leaky_file, "cut.npz", traces_at=f"traces[{start}:{stop}]")
    with masklab.open_traces("cut.npz") as cut:
        assert cut.info.settings["crop"] == [start, stop]
        assert cut.info.regions["round1.and2"] == (0, middle - start)
        assert "round1.and1" not in cut.info.regions
    with masklab.open_traces("cut.npz", traces_at="traces[2:][1:4]") as again:
        assert again.info.settings["crop"] == [start + 3, start + 6]
        assert again.info.region_at(0) == "round1.and2"
    assert "crop" not in masklab.info(leaky_file, traces_at="traces[0:]")["settings"]


def test_a_crop_moves_the_windows():
    np.savez("set.npz", traces=TRACES, format_version=1, windows="[0, 4, 8]")
    assert masklab.info("set.npz", traces_at="traces[3:8]")["windows"] == (0, 1)


@pytest.mark.parametrize("place", ["B/traces", "/B/traces", "B/traces[2:5]"])
def test_traces_go_with_the_metadata_of_their_own_group(place):
    with h5py.File("two.h5", "w") as file:
        file["A/traces"], file["A/plaintext"], file["A/key"] = TRACES, TEXTS, KEYS
        file["B/traces"], file["B/plaintext"] = TRACES, ~TEXTS
    batch, notes = read("two.h5", traces_at=place)
    assert np.array_equal(batch.plaintext, ~TEXTS) and batch.key is None and not notes
    assert "'A/traces' was taken, and not 'B/traces'" in read("two.h5")[1]


def test_rivals_for_a_role_are_named():
    np.savez("set.npz", traces=TRACES, samples=12, pt=~TEXTS, plaintext=TEXTS)
    batch, notes = read("set.npz")
    assert np.array_equal(batch.plaintext, TEXTS)
    assert "'plaintext' was taken, and not 'pt'" in notes and "samples" not in notes
    assert not read("set.npz", plaintext_at="pt")[1]
    with h5py.File("set.h5", "w") as file:
        file["run/traces"], file["run/input"], file["key"] = TRACES, TEXTS, KEYS
        file["run/plaintext"] = h5py.SoftLink("/run/input")
    notes = read("set.h5")[1]
    assert "'key' outside the traces' group" in notes and "several" not in notes


def test_the_npy_file_that_is_named_holds_the_traces():
    np.save("traces.npy", TRACES)
    np.save("trace.npy", -TRACES)
    assert np.array_equal(read("traces.npy")[0].traces, TRACES)


@pytest.mark.parametrize(
    ("key", "cause"),
    [(np.array([None] * 6), "pickled"), (np.array(["00ff"] * 6), "text"), (KEYS, "truncated")],
)
@pytest.mark.parametrize("path", ["run_traces.npy", "set.npz"])
def test_an_unreadable_array_is_named(key, cause, path):
    np.save("run_traces.npy", TRACES)
    np.save("run_key.npy", key)
    if cause == "truncated":
        os.truncate("run_key.npy", 150)
    with zipfile.ZipFile("set.npz", "w") as archive:
        for name in ("traces", "key"):
            archive.write(f"run_{name}.npy", f"{name}.npy")
    batch, notes = read(path)
    assert batch.key is None and "key" in notes and cause in notes
    with pytest.raises(InputError, match=f"{path}: .*key.*{cause}"):
        read(path, key_at="key")


def project(prefix="0"):
    Path("lab/p_data").mkdir(parents=True, exist_ok=True)
    Path("lab/p.cwp").write_text("tracefile0 = p_data\\0.cfg\n")
    Path("lab/p_data/0.cfg").write_text(f"numTraces = 6\nprefix = {prefix}\n")
    for name, array in {"traces": TRACES, "textin": TEXTS, "textout": TEXTS[:5]}.items():
        np.save(f"lab/p_data/{prefix}{name}.npy", array)
    return "lab/p.cwp"


def test_a_chipwhisperer_segment_names_what_it_lacks():
    batch, notes = read(project())
    assert batch.arrays().keys() == {"traces", "plaintext"}
    assert "0keylist.npy is missing" in notes and "0textout.npy is truncated" in notes


def test_a_chipwhisperer_project_stays_in_its_folder():
    with pytest.raises(InputError, match="traces.npy leads outside"):
        read(project(prefix="../../other"))
    project()
    shutil.move("lab/p_data", "moved")
    Path("lab/p.cwp").write_text("tracefile0 = ..\\moved\\0.cfg\n")
    with pytest.raises(InputError, match="0.cfg leads outside"):
        read("lab/p.cwp")


@pytest.mark.parametrize(
    ("offset", "value", "cause"), [(10, 9, "zip method 9"), (8, 1, "encrypted")]
)
def test_a_zip_that_python_cannot_unpack_is_not_damaged(offset, value, cause):
    np.savez("set.npz", traces=TRACES)
    content = bytearray(Path("set.npz").read_bytes())
    content[content.index(b"PK\1\2") + offset] = value
    Path("set.npz").write_bytes(content)
    with pytest.raises(InputError, match=f"set.npz: traces.npy is .*{cause}"):
        read("set.npz")


def failing(number):
    def fail(*arguments, **keywords):
        raise OSError(number, os.strerror(number))

    return fail


def test_a_full_temporary_folder_is_not_damage(monkeypatch):
    np.savez("set.npz", traces=np.asfortranarray(TRACES))
    monkeypatch.setattr(shutil, "copyfileobj", failing(errno.ENOSPC))
    with pytest.raises(BenchError, match="set.npz.*No space left.*TMPDIR"):
        read("set.npz")


@pytest.mark.parametrize(
    ("number", "kind", "remedy"),
    [(errno.EACCES, InputError, "right to read"), (errno.EMFILE, BenchError, "ulimit")],
)
def test_what_the_system_refuses_is_not_damage(number, kind, remedy, monkeypatch):
    monkeypatch.setattr(h5py.h5f, "open", failing(number))
    with pytest.raises(kind, match=f"format1.h5: {os.strerror(number)}.*{remedy}"):
        read(DATA / "format1.h5")


def test_a_report_names_the_file_that_it_cannot_use():
    np.savez("bare.npz", traces=TRACES)
    with pytest.raises(InputError, match="bare.npz"):
        masklab.report([DATA / "format1.h5", "bare.npz"], "out")
