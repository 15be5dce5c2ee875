"""HDF5 files that lean on other files, or that have room for rows which were never written."""

import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import masklab
from masklab import InputError
from support import DATA

VALUES = np.arange(40 * 16, dtype=np.uint8).reshape(40, 16)
WAYS = ["link", "soft link", "linked group", "virtual", "virtual of link", "raw"]


@pytest.fixture(autouse=True)
def folders():
    for name in ("set/below", "elsewhere"):
        Path(name).mkdir(parents=True)


def save_part(path, way):
    if way == "raw":
        VALUES.tofile(path)
        return
    with h5py.File(path, "w") as file:
        file["inner/values"] = VALUES


def virtual(file, name, *sources, rows=40):
    layout, step = h5py.VirtualLayout((rows, 16), "u1"), 40 // len(sources)
    for index, source in enumerate(sources):
        part = h5py.VirtualSource(*source, shape=(40, 16))
        layout[index * step : (index + 1) * step] = part[index * step : (index + 1) * step]
    file.create_virtual_dataset(name, layout)


def refer(file, name, way, part):
    link = h5py.ExternalLink(part, "/inner/values")
    if way == "link":
        file[name] = link
    elif way == "soft link":
        file["far"], file[name] = link, h5py.SoftLink("/far")
    elif way == "linked group":
        file["far"], file[name] = h5py.ExternalLink(part, "/inner"), h5py.SoftLink("/far/values")
    elif way == "virtual":
        virtual(file, name, (part, "inner/values"))
    elif way == "virtual of link":
        file["far"] = link
        virtual(file, name, (".", "far"))
    else:
        file.create_dataset(name, VALUES.shape, "u1", external=[(part, 0, VALUES.nbytes)])


def make_set(way, part, name="traces"):
    with h5py.File("set/set.h5", "w") as file:
        refer(file, name, way, part)
        if name != "traces":
            file["traces"] = VALUES
    return Path("set/set.h5").absolute()


def read(path, **options):
    with masklab.open_traces(path, **options) as traces:
        return traces.read(), " ".join(traces.warnings())


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("part", ["part", "below/part"])
def test_a_part_in_the_folder_is_read_from_anywhere(way, part, monkeypatch):
    save_part(f"set/{part}", way)
    path = make_set(way, part)
    Path("elsewhere/part").write_bytes(bytes(9999))
    monkeypatch.chdir("elsewhere")
    with masklab.open_traces(path):  # HDF5 shares what is open already
        batch, notes = read(path)
    assert np.array_equal(batch.traces, VALUES) and not notes


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("route", ["absolute", "dots", "symlink", "working folder"])
def test_a_part_outside_the_folder_is_never_read(way, route, monkeypatch):
    save_part(secret := Path("elsewhere/part").absolute(), way)
    name = {"absolute": str(secret), "dots": "../elsewhere/part"}.get(route, "part")
    if route == "symlink":
        Path("set/part").symlink_to(secret)
    for role in ("traces", "nonce"):
        path = make_set(way, name, role)
        with monkeypatch.context() as patch:
            patch.chdir("elsewhere")
            if role == "traces":
                with pytest.raises(InputError, match="set.h5.*elsewhere/part, outside"):
                    read(path)
            else:
                batch, notes = read(path)
                assert batch.nonce is None and "'nonce' leads to" in notes


@pytest.mark.parametrize(("way", "variable"), [("link", "EXT"), ("virtual", "VDS")])
def test_a_search_prefix_does_not_lead_outside(way, variable, monkeypatch):
    for folder in ("set", "elsewhere"):
        save_part(f"{folder}/part", way)
    path = make_set(way, "part")
    monkeypatch.setenv(f"HDF5_{variable}_PREFIX", str(Path("elsewhere").absolute()))
    with pytest.raises(InputError, match="outside"):
        read(path)


@pytest.mark.parametrize("way", WAYS)
def test_a_missing_or_short_part_is_named(way):
    path = make_set(way, "part7")
    with pytest.raises(InputError, match="part7, which is missing"):
        read(path)
    save_part(part := Path("set/part7"), way)
    part.write_bytes(part.read_bytes()[:-100])
    with pytest.raises(InputError, match="part7.*truncated"):
        read(path)


def test_a_part_named_from_the_working_folder_is_not_lost_with_it(monkeypatch):
    save_part("set/part", "virtual")
    path = make_set("virtual", "set/part")
    assert np.array_equal(read(path)[0].traces, VALUES)
    with masklab.open_traces(path) as traces:
        monkeypatch.chdir("elsewhere")
        with pytest.raises(InputError, match="working folder"):
            traces.read()


def test_raw_storage_may_be_spread_over_files():
    content = VALUES.astype(">i2").tobytes()
    Path("set/a").write_bytes(b"head" + content[:101] + b"tail")
    Path("set/b").write_bytes(content[101:])
    with h5py.File("set/set.h5", "w") as file:
        stretches = [("a", 4, 101), ("b", 0, h5py.h5f.UNLIMITED)]
        file.create_dataset("traces", VALUES.shape, ">i2", external=stretches)
    with masklab.open_traces("set/set.h5") as traces:
        for start, stop in ((0, 2), (2, 9), (9, 40)):
            assert np.array_equal(traces.read(start, stop).traces, VALUES[start:stop])


def test_raw_files_that_may_not_belong_to_the_set():
    save_part(part := Path("set/notes").absolute(), "raw")
    batch, notes = read(make_set("raw", str(part), "key"))
    assert batch.key is None and "raw bytes of" in notes
    assert np.array_equal(read("set/set.h5", key_at="key")[0].key, VALUES)
    batch, notes = read(make_set("raw", str(part)))
    assert np.array_equal(batch.traces, VALUES) and str(part) in notes
    part.rename("set/.token")
    with pytest.raises(InputError, match="hidden file"):
        read(make_set("raw", ".token"))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("format1.h5", "elf"),
        ("format1-statistics.h5", "elf"),
        ("format1-statistics.h5", "statistics/drift"),
    ],
)
def test_firmware_and_sums_do_not_come_from_outside(way, source, name):
    save_part("elsewhere/part", way)
    with h5py.File(shutil.copyfile(DATA / source, "set/set.h5"), "r+") as file:
        file.pop(name, None)
        refer(file, name, way, str(Path("elsewhere/part").absolute()))
    with pytest.raises(InputError, match=f"'{name}' leads to .* outside"):
        masklab.info("set/set.h5")


def test_sums_do_not_come_from_outside_by_way_of_the_root():
    save_part("elsewhere/part", "link")
    with h5py.File("set/set.h5", "w") as file:
        file["statistics"] = h5py.SoftLink("/")
        refer(file, "drift", "link", "../elsewhere/part")
    with pytest.raises(InputError, match="'statistics/drift' leads to"):
        masklab.info("set/set.h5")


def test_a_virtual_dataset_must_be_filled_by_its_parts():
    save_part("set/part", "virtual")
    with h5py.File("set/part", "r+") as file:
        file["short"] = VALUES[:30]
        file.create_dataset("blank", VALUES.shape, "u1")
    good = ("part", "inner/values")
    with h5py.File("set/set.h5", "w") as file:
        virtual(file, "whole", good, good)
        virtual(file, "uncovered", good, rows=50)
        virtual(file, "itself", (".", "itself"))
        for name in ("absent", "short", "blank"):
            virtual(file, name, good, ("part", name))
        file["circle"] = h5py.SoftLink("/circle")
    assert np.array_equal(read("set/set.h5", traces_at="whole")[0].traces, VALUES)
    causes = {
        "uncovered": "only 640 of its 800",
        "itself": "made of itself",
        "absent": "'absent', which part lacks",
        "short": "only 320 of its 640",
        "blank": "never written",
        "circle": "in a circle",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read("set/set.h5", traces_at=name)


def test_large_linked_traces_come_from_their_own_file():
    traces = np.random.default_rng(0).integers(0, 999, (1200, 500), np.int16)
    with h5py.File("set/part", "w") as file:
        file["inner/values"] = traces
    assert np.array_equal(read(make_set("link", "part"))[0].traces, traces)


def test_rows_that_were_never_written_are_not_zeros():
    with h5py.File("set.h5", "w") as file:
        traces = file.create_dataset("traces", VALUES.shape, "u1", chunks=(10, 8))
        traces[:10], traces[30:], traces[10:20, :8] = VALUES[:10], VALUES[30:], 1
        file["whole"] = VALUES
        file.create_dataset("blank", VALUES.shape, "u1")
    with pytest.raises(InputError, match="rows 10:30 of 'traces' were never.*--exclude 10:30"):
        read("set.h5")
    kept = read("set.h5", exclude="10:30")[0].traces
    assert np.array_equal(kept, np.delete(VALUES, range(10, 30), axis=0))
    with pytest.raises(InputError, match="rows 0:40 of 'blank'"):
        read("set.h5", traces_at="blank")
    with h5py.File("set.h5", "r+") as file:
        file.move("blank", "ciphertext")
    batch, notes = read("set.h5", traces_at="whole")
    assert batch.ciphertext is None and "'ciphertext' were never written" in notes


def test_spare_rows_after_the_valid_traces_need_not_be_written():
    with h5py.File("set.h5", "w") as file:
        for name, rows in (("traces", 40), ("plaintext", 10)):
            file.create_dataset(name, VALUES.shape, "u1", chunks=(rows, 16))[:20] = VALUES[:20]
        file.attrs["valid_traces"] = 20
    assert np.array_equal(read("set.h5")[0].plaintext, VALUES[:20])


def test_a_damaged_array_is_named():
    with h5py.File("set.h5", "w") as file:
        file["traces"] = VALUES
        texts = file.create_dataset("pt", VALUES.shape, "u1", compression="gzip")
        texts.id.write_direct_chunk((0, 0), b"no gzip")
    with pytest.raises(InputError, match="set.h5: 'pt' is damaged within rows 0:40"):
        read("set.h5")


def test_a_missing_filter_is_not_damage(monkeypatch):
    monkeypatch.setitem(sys.modules, "hdf5plugin", None)
    with h5py.File("set.h5", "w") as file:
        options = {"chunks": VALUES.shape, "compression": 399, "allow_unknown_filter": True}
        traces = file.create_dataset("traces", VALUES.shape, "u1", **options)
        traces.id.write_direct_chunk((0, 0), b"packed")
    with pytest.raises(InputError, match="set.h5: 'traces' is compressed with the HDF5 filter 399"):
        read("set.h5")
