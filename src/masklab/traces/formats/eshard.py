"""eShard's .ets: HDF5 with `traces`, and all other arrays in the group `metadata`."""

import math
from pathlib import Path

from masklab.traces import header, writer
from masklab.traces.base import Info, TraceSet
from masklab.traces.formats import hdf5

SUFFIXES = (".ets",)
#: eShard's library appends only to a file of this layout whose arrays can grow.
LAYOUT = "v110"
CHUNK_BYTES = 1 << 20
read = hdf5.read


def write(path: Path, traces: TraceSet, info: Info) -> None:
    with writer.new_file(path, LAYOUT) as file:
        header.write(file, info)
        metadata, datasets = file.create_group("metadata"), {}
        for name, example in traces.read(0, 0).arrays().items():
            group = file if name == "traces" else metadata
            width = math.prod(example.shape[1:])
            rows = max(min(CHUNK_BYTES // (width * example.itemsize), len(traces)), 1)
            datasets[name] = group.create_dataset(
                name,
                (len(traces), width),
                example.dtype,
                maxshape=(None, width),
                chunks=(rows, width),
            )
        start = 0
        for batch in traces.batches():
            for name, array in batch.arrays().items():
                datasets[name][start : start + len(array)] = array.reshape(len(array), -1)
            start += len(batch.traces)
