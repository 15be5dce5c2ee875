"""A statistics file: a t-test's sums in place of the traces. docs/trace-files.md has the layout."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py

from masklab.assess.test_suite import TvlaOptions
from masklab.assess.tvla import Assessment
from masklab.errors import InputError
from masklab.files import atomic
from masklab.traces import header, writer
from masklab.traces.formats import hdf5
from masklab.traces.stored import reading

GROUP = "statistics"


def _sums(assessment: Assessment) -> Iterator[tuple[str, Any]]:
    for half, tests in zip(("even", "odd"), assessment.sums.halves, strict=True):
        for name, test in tests.items():
            test._prepare(assessment.samples)
            for group, sums in zip(("fixed", "random"), test._groups, strict=True):
                yield f"{name}/{half}/{group}", sums


def holds_statistics(path: Path) -> bool:
    with reading(path):
        if not path.is_file() or not h5py.is_hdf5(path):
            return False
        with hdf5.open_file(path) as file:
            return GROUP in file and "traces" not in file


def file_bytes(assessment: Assessment) -> int:
    arrays = [array for _, sums in _sums(assessment) for array in sums.arrays().values()]
    return sum(array.nbytes for array in arrays) + len(assessment.info.elf or b"")


def save(assessment: Assessment, path: Path) -> None:
    with atomic(path, replace=True) as scratch, writer.new_file(scratch) as file:
        header.write(file, assessment.info)
        stored = file.create_group(GROUP)
        stored.attrs["options"] = assessment.options.model_dump_json()
        stored.attrs.update({"samples": assessment.samples, "traces": assessment.count})
        stored["history"] = assessment.history
        stored["drift"] = assessment.health.drift
        stored["clipping"] = assessment.health.clipping
        assessment.checks.save(stored)
        for name, sums in _sums(assessment):
            stored.create_group(name).attrs["count"] = sums.count
            stored[name].update(sums.arrays())


def summed_for(path: Path) -> TvlaOptions:
    with reading(path), hdf5.open_file(path) as file:
        return TvlaOptions.parse(json.loads(file[GROUP].attrs["options"]))


def load(path: Path, wanted: TvlaOptions, total: int | None = None) -> Assessment:
    """Options that are not given are the stored ones. `total` is how far the capture will go."""
    held = summed_for(path)
    options = TvlaOptions.within(held, **wanted.model_dump(exclude_unset=True))
    if not set(options.tests) <= set(held.tests) or options.specific != held.specific:
        summed = ", ".join(test.label for test in held.tests)
        if held.specific:
            summed += f", by {held.specific}"
        raise InputError(
            f"{path} holds no traces, only the sums for: {summed}. Ask for no more than that, or "
            "capture again."
        )
    with reading(path), hdf5.open_file(path) as file:
        stored, info = file[GROUP], header.read(file)
        samples, total = int(stored.attrs["samples"]), total or info._capture.planned_traces
        assessment = Assessment(
            path.name, info, samples, total, options, info.origin != "simulated"
        )
        assessment.count = int(stored.attrs["traces"])
        columns = [0, 1, *(2 + held.tests.index(test) for test in options.tests)]
        assessment.history = stored["history"][:][:, columns]
        assessment.health.drift = stored["drift"][:]
        assessment.health.clipping = stored["clipping"][:]
        assessment.checks.load(stored, assessment.count)
        for name, sums in _sums(assessment):
            sums.count = int(stored[name].attrs["count"])
            for part, array in sums.arrays().items():
                array[:] = stored[name][part][: len(array)]
    return assessment
