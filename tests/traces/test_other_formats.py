"""MATLAB, CSV, Zarr, exported projects and folders, each written as its own tools write it."""

import shutil
import struct
from pathlib import Path

import estraces
import h5py
import numpy as np
import pytest
import scipy.io
import zarr

import masklab
from masklab.traces.formats import spill
from support import foreign

ARRAYS = foreign.aes(count=60, samples=110)
ARRAYS["traces"] = ARRAYS["traces"].round(3)
TEXTS = foreign.without(ARRAYS, "traces")


def assert_same(source, names=tuple(ARRAYS), **options):
    with masklab.open_traces(source, **options) as traces:
        assert traces.arrays == set(names)
        for name, array in traces.read(7, 55).arrays().items():
            assert np.allclose(array, ARRAYS[name][7:55], atol=1e-3, rtol=0)
        return traces.warnings()


def write_mat(path, arrays, version):
    if version == 5:
        return scipy.io.savemat(path, arrays, do_compression=True)
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=np.atleast_2d(array).T, compression="gzip")
    with Path(path).open("r+b") as file:
        return file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("version", [5, 7.3])
def test_matlab(version, monkeypatch):
    monkeypatch.setattr(spill, "PIECE_BYTES", 3000)
    doubles = {name: array.astype(float) for name, array in ARRAYS.items()}
    write_mat("rows.mat", doubles | {"key": doubles["key"][0]}, version)
    assert assert_same("rows.mat") == []
    write_mat("columns.mat", {name: array.T for name, array in doubles.items()}, version)
    with pytest.raises(
        masklab.InputError, match="If there are 60 traces, give --traces-in columns"
    ):
        masklab.open_traces("columns.mat")
    assert assert_same("columns.mat", traces_in="columns") == []
    write_mat("alone.mat", {"traces": ARRAYS["traces"]}, version)
    assert "--traces-in" in assert_same("alone.mat", ["traces"])[0]
    Path("cut.mat").write_bytes(Path("rows.mat").read_bytes()[:3000])
    with pytest.raises(masklab.InputError, match="cut.mat"):
        masklab.open_traces("cut.mat").read()


def test_a_matlab_struct():
    scipy.io.savemat("struct.mat", {"run": ARRAYS, "note": "text"})
    assert_same("struct.mat")


def csv_lines(separator=",", header=True, as_hex=bytes.hex):
    names = [*TEXTS, *(f"s{n}" for n in range(110))]
    rows = [
        [*(as_hex(bytes(each[row])) for each in TEXTS.values()), *map(str, trace)]
        for row, trace in enumerate(ARRAYS["traces"])
    ]
    return [separator.join(row) for row in [names] * header + rows]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(csv_lines()),
        "\ufeffRun 7, by the lab\r\n\r\n" + ",\r\n".join(csv_lines()) + "\r\n,,,\r\n",
        "\n".join(csv_lines(";")).replace(".", ","),
        "\n".join(csv_lines("\t", as_hex=lambda data: data.hex(" ").upper())),
        "\n".join(csv_lines("  ", as_hex=lambda data: "0x" + data.hex())),
        "\n".join(f'"{line}"' for line in csv_lines('","')),
        "\n".join(f"{n - 1 if n else ''},{line}" for n, line in enumerate(csv_lines())).replace(
            ",s", ","
        ),
        "\n".join(",".join(line.split(",")[::-1]) for line in csv_lines()),
    ],
    ids=["plain", "titled", "decimal commas", "tabs", "spaces", "quoted", "pandas", "reversed"],
)
def test_csv_as_people_save_it(text):
    Path("set.csv").write_bytes(text.encode())
    assert assert_same("set.csv") == []


def test_csv_without_a_header_asks_what_its_hex_is():
    Path("set.csv").write_text("\n".join(csv_lines(header=False)))
    with pytest.raises(masklab.InputError, match="--plaintext-at column0"):
        masklab.cpa("set.csv", model="aes-sbox")
    assert (
        assert_same("set.csv", plaintext_at="column0", ciphertext_at="column1", key_at="column2")
        == []
    )


def test_csv_with_its_texts_in_other_files_or_as_bytes():
    np.savetxt("run_traces.csv", ARRAYS["traces"], delimiter=",")
    Path("run_plaintext.csv").write_text("\n".join(bytes(row).hex() for row in ARRAYS["plaintext"]))
    np.savetxt("out.txt", ARRAYS["ciphertext"], "%d")
    assert_same("run_traces.csv", ciphertext_at="out.txt", key=foreign.key_of(ARRAYS))
    header = ",".join([*(f"pt{n}" for n in range(16)), *(f"t_{n}" for n in range(110))])
    np.savetxt(
        "set.csv",
        np.hstack([TEXTS["plaintext"], ARRAYS["traces"]]),
        "%g",
        ",",
        header=header,
    )
    assert_same("set.csv", ["traces", "plaintext"])


@pytest.mark.parametrize(
    ("line", "change", "cause"),
    [
        (30, lambda text: text + ",1", "line 31 has 114 values, and most have 113"),
        (30, lambda text: text + "V", "line 31 has .* in column 113, where a number belongs"),
        (1, lambda text: text + "V", "line 2 has .* in column 113, where a number belongs"),
        (
            40,
            lambda text: "2.7E+31" + text[32:],
            "line 41 has '2.7E.31' in column 1, where hex of 16",
        ),
        (9, lambda text: "#DIV/0!" + text[32:], "line 10 has '#DIV/0!'"),
        (0, lambda text: "\0" + text, "Save it as CSV in UTF-8"),
    ],
)
def test_a_bad_line_of_csv_is_named(line, change, cause):
    lines = csv_lines()
    lines[line] = change(lines[line])
    Path("set.csv").write_text("\n".join(lines))
    with pytest.raises(masklab.InputError, match=cause):
        masklab.open_traces("set.csv")


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_with_the_spare_rows_that_chipwhisperer_leaves(version):
    group = zarr.create_group("project.zarr", zarr_format=version)
    for name, array in ARRAYS.items():
        shape = 100, array.shape[1]
        stored = group.create_array(
            name.removesuffix("s") + "s", shape=shape, chunks=(25, shape[1]), dtype=array.dtype
        )
        if name != "ciphertext":
            stored[:60] = array
    shutil.make_archive("project", "zip", "project.zarr")
    for name in "project.zarr", "project.zip":
        spare, unwritten = assert_same(name, ["traces", "plaintext", "key"])
        assert "last 40 rows" in spare and "'ciphertexts' was never written" in unwritten
        assert masklab.info(name)["traces"] == 60


def test_a_project_that_chipwhisperer_exported():
    import chipwhisperer

    project = chipwhisperer.create_project("lab")
    for row in zip(*ARRAYS.values(), strict=True):
        project.traces.append(chipwhisperer.Trace(*row))
    project.export("exported.zip")
    shutil.rmtree("lab_data")
    assert_same("exported.zip")


def trc(rows, order="<"):
    """By LeCroy's template LECROY_2_3."""
    codes, head = np.rint(rows * 1000 + 500).astype(f"{order}i2"), bytearray(346)
    head[:8], head[16:26] = b"WAVEDESC", b"LECROY_2_3"
    fields = {
        32: ("hh", 1, order == "<"),
        36: ("i", 346),
        60: ("i", codes.nbytes),
        116: ("i", codes.size),
    }
    fields |= {
        144: ("i", len(rows)),
        156: ("ff", 0.001, 0.5),
        176: ("f", 1e-9),
        296: ("dBBBBh", 0, 0, 0, 1, 1, 2024),
    }
    for place, (layout, *values) in fields.items():
        struct.pack_into(order + layout, head, place, *values)
    return b"#9%09d" % (346 + codes.nbytes) + head + codes.tobytes()


WRITERS = {
    "trace{}.npy": np.save,
    "{}.csv": lambda path, row: np.savetxt(path, row),
    "row-{}.csv": lambda path, row: np.savetxt(path, row[None], delimiter=";"),
    "scope_{}.csv": lambda path, row: np.savetxt(
        path,
        np.column_stack([np.arange(110) * 1e-9, row]),
        delimiter=",",
        header="LECROY,1,Waveform\nTime,Ampl",
        comments="",
    ),
    "C1Trace{:05}.trc": lambda path, row: path.write_bytes(trc(row[None])),
    "C2--{}.trc": lambda path, row: path.write_bytes(trc(row[None], ">")),
}


@pytest.mark.parametrize("pattern", WRITERS)
def test_a_folder_of_one_file_for_each_trace(pattern):
    (folder := Path("set")).mkdir()
    for number, row in enumerate(ARRAYS["traces"]):
        WRITERS[pattern](folder / pattern.format(number), row)
    np.save(folder / "plaintexts.npy", ARRAYS["plaintext"])
    (folder / "key.txt").write_text(foreign.key_of(ARRAYS))
    (folder / "notes.txt").write_text("The probe was on pin 3.")
    assert_same(folder, ["traces", "plaintext", "key"])
    WRITERS[pattern](folder / pattern.format(30), ARRAYS["traces"][30, :110].copy())
    (folder / pattern.format(31)).write_bytes((folder / pattern.format(31)).read_bytes()[:500])
    with pytest.raises(masklab.InputError, match=pattern.format(31)):
        masklab.open_traces(folder).read()


def test_a_folder_with_two_channels_of_sequences_asks_which():
    (folder := Path("set")).mkdir()
    for number, rows in enumerate(np.split(ARRAYS["traces"], 6)):
        for channel, values in (1, rows * 0), (2, rows):
            (folder / f"C{channel}Trace{number:05}.trc").write_bytes(trc(values))
    with pytest.raises(masklab.InputError, match=r"--traces-at.*C1Trace\*.trc, C2Trace\*.trc"):
        masklab.open_traces(folder)
    assert_same(folder, ["traces"], traces_at="C2Trace*.trc")


def test_eshards_library_reads_what_convert_writes(leaky_file):
    masklab.convert(leaky_file, "set.ets")
    theirs, ours = (
        estraces.read_ths_from_ets_file("set.ets"),
        masklab.open_traces(leaky_file).read(),
    )
    assert np.array_equal(theirs.samples[:], ours.traces)
    for name in "plaintext", "ciphertext", "key", "group", "timestamp":
        assert np.array_equal(np.squeeze(getattr(theirs, name)), getattr(ours, name))
        assert np.array_equal(np.squeeze(getattr(theirs[3:9][1], name)), getattr(ours, name)[4])
    theirs.close()
    writer = estraces.ETSWriter("set.ets")
    writer.add_trace_header_set(
        estraces.read_ths_from_ram(
            ours.traces[:2],
            **{
                name: array[:2].reshape(2, -1)
                for name, array in ours.arrays().items()
                if name != "traces"
            },
        )
    )
    assert len(writer.get_reader()) == 1002


def test_arrays_serve_wherever_a_file_does():
    traces = ARRAYS["traces"]
    assert_same(traces, **TEXTS)
    assert_same(
        list(traces), plaintext=list(map(bytes, TEXTS["plaintext"])), names=["traces", "plaintext"]
    )
    assert_same(masklab.convert(ARRAYS, "set.npz"))
    assert_same(np.load("set.npz"))
    assert isinstance(masklab.open_traces(traces), masklab.TraceSet)
    assert masklab.info(traces)["samples"] == 110
    assert masklab.report([ARRAYS], "out").runs[0].cpa.verified
    with pytest.raises(masklab.InputError, match="give --traces-in columns"):
        masklab.cpa(traces.T, **TEXTS)
