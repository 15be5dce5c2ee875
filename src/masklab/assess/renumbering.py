"""A test counts its own samples. Its user counts those of the file, before any crop or
resampling."""

from dataclasses import replace

from masklab.assess.places import AnyFinding
from masklab.assess.results import TvlaResult
from masklab.assess.test_suite import Multivariate, Sample, TvlaOptions
from masklab.errors import InputError
from masklab.traces.axis import Axis
from masklab.traces.base import TraceSet


def with_own_points(options: TvlaOptions, traces: TraceSet) -> TvlaOptions:
    if (axis := traces.info._axis) == Axis() or not options.points:
        return options

    def position(number: int) -> int:
        if not 0 <= (found := round((number - axis.first) / axis.step)) < traces.samples:
            raise InputError(f"The steps leave no sample {number}. Choose other --points.")
        return found

    return TvlaOptions.within(
        options, points=[list(map(position, each)) for each in options.points]
    )


def as_in_the_file(result: TvlaResult) -> TvlaResult:
    if (axis := result.info._axis) == Axis():
        return result

    def number(sample: Sample) -> Sample:
        return axis.number(sample) if isinstance(sample, int) else tuple(map(axis.number, sample))

    def renumbered(findings: list[AnyFinding]) -> list[AnyFinding]:
        return [
            each if each.sample is None else replace(each, sample=number(each.sample))
            for each in findings
        ]

    tests = [replace(test, sample=number(test.sample)) for test in result.tests]
    for index, test in enumerate(tests):
        if test.kind == Multivariate.kind and isinstance(test.sample, tuple):
            tests[index] = replace(test, label=Multivariate(test.order, test.sample).label)
    hazards = result._hazards and renumbered(result._hazards)
    return replace(
        result,
        tests=tests,
        _leaks=renumbered(result._leaks),
        _hazards=hazards,
        set_apart=renumbered(result.set_apart),
    )
