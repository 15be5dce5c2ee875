"""eShard's .ets: HDF5 with `traces`, and all other arrays in the group `metadata`."""

from pathlib import Path

from masklab.traces import header, writer
from masklab.traces.base import Info, TraceSet
from masklab.traces.formats import hdf5

SUFFIXES = (".ets",)
read = hdf5.read


def write(path: Path, traces: TraceSet, info: Info) -> None:
    with writer.new_file(path) as file:
        header.write(file, info)
        metadata, datasets = file.create_group("metadata"), {}
        for name, example in traces.read(0, 0).arrays().items():
            group = file if name == "traces" else metadata
            shape = (len(traces), *example.shape[1:])
            datasets[name] = group.create_dataset(name, shape, example.dtype)
        start = 0
        for batch in traces.batches():
            for name, array in batch.arrays().items():
                datasets[name][start : start + len(array)] = array
            start += len(batch.traces)
