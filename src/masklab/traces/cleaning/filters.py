"""Filters and resampling. None of them delays the signal, so samples keep their places."""

from fractions import Fraction

from masklab.errors import InputError
from masklab.traces.base import TraceSet
from masklab.traces.cleaning.base import Changed, Fitted, Samples, noted, number
from masklab.traces.numbering import moved

#: Of the Butterworth filter, which runs forward and then backward.
ORDER = 4
#: Of the fraction by which traces are resampled.
LARGEST_DENOMINATOR, MOST_UPSAMPLING = 1000, 16


def _filter(source: TraceSet, kind: str, *texts: str) -> Fitted:
    from scipy import signal

    edges = [number(text, "a frequency as a part of the sample rate", 0, 0.5) for text in texts]
    if sorted(set(edges)) != edges:
        raise InputError("Give the lower frequency first.")
    sections = signal.butter(ORDER, edges if edges[1:] else edges[0], kind, fs=1, output="sos")
    # A low edge takes long to settle. Mirroring does not carry the end's own noise into it.
    padding = min(int(3 / edges[0]), source.samples - 1)

    def filtered(traces: Samples) -> Samples:
        return signal.sosfiltfilt(sections, traces, axis=1, padtype="even", padlen=padding)

    return lambda traces: Changed(traces, filtered, noted(traces.info, " ".join([kind, *texts])))


def lowpass(source: TraceSet, frequency: str) -> Fitted:
    return _filter(source, "lowpass", frequency)


def highpass(source: TraceSet, frequency: str) -> Fitted:
    return _filter(source, "highpass", frequency)


def bandpass(source: TraceSet, low: str, high: str) -> Fitted:
    return _filter(source, "bandpass", low, high)


def bandstop(source: TraceSet, low: str, high: str) -> Fitted:
    return _filter(source, "bandstop", low, high)


def resample(source: TraceSet, factor: str) -> Fitted:
    from scipy import signal

    wanted = number(factor, "the new rate over the old", 1 / LARGEST_DENOMINATOR, MOST_UPSAMPLING)
    up, down = Fraction(wanted).limit_denominator(LARGEST_DENOMINATOR).as_integer_ratio()
    samples = -(-source.samples * up // down)

    def resampled(traces: Samples) -> Samples:
        return signal.resample_poly(traces, up, down, axis=1, padtype="mean")

    def apply(traces: TraceSet) -> TraceSet:
        info = noted(moved(traces.info, 0, down / up, samples), f"resample {up}/{down}")
        return Changed(traces, resampled, info, samples)

    return apply
