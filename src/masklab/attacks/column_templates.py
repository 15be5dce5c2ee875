"""The profiled attack on any traces: a template for each column, one layer after another."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from masklab.assess.checkpoints import checkpoints
from masklab.attacks.products import Filters, filters_of_users
from masklab.attacks.profiling import LayerTemplates, as_bytes
from masklab.attacks.results import TemplateColumn, TemplateResult
from masklab.attacks.success import ExperimentOptions, success_curve
from masklab.ciphers.base import Bytes, Layer
from masklab.errors import InputError
from masklab.intermediates.model import ColumnOptions, Model, choose
from masklab.intermediates.witnesses import ENUMERATED_KEYS, Witnesses
from masklab.stats.inputs import Floats, checked_traces
from masklab.stats.ranking import best_keys, log2_rank
from masklab.traces.base import TraceSet


class TemplateOptions(ColumnOptions, ExperimentOptions):
    pass


def _scores(
    templates: LayerTemplates, model: Model, layer: Layer, traces: TraceSet, stops: list[int]
) -> Iterator[tuple[int, Floats]]:
    """At each stop, the log-likelihoods of columns x guesses."""
    total = np.zeros((len(templates.columns), len(layer.gates)))
    for start, stop in traces._spans(0, stops):
        batch = traces.read(start, stop)
        samples, blocks = checked_traces(batch.traces, None, start), model.inputs(batch)
        known = layer.known_inputs(blocks)
        for scores, column in zip(total, templates.columns, strict=True):
            values = as_bytes(layer.values_by_guess(blocks, column), model)
            logs = templates.log_likelihoods(samples, known, column)
            scores += np.take_along_axis(logs, values.astype(np.intp), 1).sum(axis=0)
        if stop in stops:
            yield stop, total.round(6)


def _first_values(templates: LayerTemplates, model: Model, traces: TraceSet) -> str:
    first = traces.read(0, 1)
    known = model.layer([]).known_inputs(model.inputs(first))
    logs = (templates.log_likelihoods(first.traces, known, column) for column in templates.columns)
    return bytes(int(each.argmax()) for each in logs).hex()


def _require_alike(profile: TraceSet, traces: TraceSet, model: Model) -> None:
    if profile.samples != traces.samples:
        raise InputError(
            f"The profile has samples {profile.samples}, and {traces.name} has {traces.samples}. "
            "Capture both alike."
        )
    if traces.info._capture.key_varies:
        raise InputError(f"The key varies in {traces.name}. The attack needs --vary plaintext.")
    arrays = model.view(traces.read(0, 0)).arrays()
    for name, size in model.sources.items():
        if name not in arrays or arrays[name].shape[1] != size:
            raise InputError(
                f"The profile has a {name} of {size} bytes, and {traces.name} has none. Say where "
                f"it lies with --{name}-at."
            )


def _notes(profile: TraceSet, witnesses: Witnesses, columns: list[TemplateColumn]) -> list[str]:
    notes, key = [], Witnesses(profile).key
    if blind := sorted({each.column for each in columns if not each.points}):
        remedy = "" if "masks" in profile.arrays else " If they are masked, give --masks-at."
        notes.append(
            f"No sample of the profile shows the columns {', '.join(map(str, blind))}.{remedy}"
        )
    if key is not None and witnesses.key is not None and np.array_equal(key, witnesses.key):
        notes.append(
            "The profile has the very key that is attacked. A real attacker's has not, and may do "
            "worse."
        )
    return notes


def _filters(profile: TraceSet, model: Model) -> tuple[Filters | None, list[str]]:
    """A user's firmware reveals no masks, so its templates take the products of its shares."""
    capture = profile.info._capture
    is_masked = capture.target and capture.target.has_known_shares and (capture.shares or 1) > 1
    if not (capture.is_users_firmware and is_masked) or model.name or "masks" in profile.arrays:
        return None, []
    try:
        return filters_of_users(profile, model, capture.shares or 1), []
    except InputError as error:
        return None, [f"The templates are of single samples, and join no shares. {error}"]


def attack_by_column(
    profile: TraceSet, traces: TraceSet, options: TemplateOptions
) -> TemplateResult:
    model = choose(profile, options)
    _require_alike(profile, traces, model)
    samples, (filters, hints) = traces.samples, _filters(profile, model)
    if filters:
        profile, traces = (filters.products(each, appended=True) for each in (profile, traces))

    def behind(points: list[int]) -> list[int]:
        """The file's numbers of these samples, and of those that a product is made of."""
        own = [point for point in points if point < samples]
        own += [
            at
            for point in points
            if filters and point >= samples
            for at in filters.samples_of(point - samples)
        ]
        return list(map(traces.info._axis.number, sorted(set(own))))

    cipher, shown, witnesses = model.cipher, model.chosen(options.columns), model.witnesses(traces)
    is_partial = len(shown) < model.layer([]).columns
    truths = [each[shown] for each in witnesses.true_subkeys(cipher, model.decrypt)]
    earlier, columns, ranks = list[Bytes](), list[TemplateColumn](), {}
    for index in range(1 if is_partial else cipher.attack_layers):
        templates, layer = LayerTemplates(profile, model, index, shown), model.layer(earlier)
        scorer, truth = partial(_scores, templates, model, layer), truths[index] if truths else None
        if not index:
            success = success_curve(scorer, traces, truth, options.experiments, 1)
            state = _first_values(templates, model, traces)
        curve = list(scorer(traces, checkpoints(len(traces), 1)))
        _, scores = curve[-1]
        if truth is not None:
            ranks[layer.name] = [(count, log2_rank(each, truth)) for count, each in curve]
        for number, (column, row) in enumerate(zip(shown, scores, strict=True)):
            points = behind(templates.points_of(column))
            guess = int(row.argmax()) if points else None
            rank = None if truth is None else int((row >= row[truth[number]]).sum())
            columns.append(
                TemplateColumn(layer.name, column, guess, rank, points, templates.masks_of(column))
            )
        earlier = [*earlier, scores.argmax(axis=1).astype(np.uint8)]

    key, fitting_keys = None, 0
    notes = (
        model.notes
        + hints
        + profile.warnings()
        + traces.warnings()
        + _notes(profile, witnesses, columns)
    )
    if not is_partial:
        guesses = cipher.keys_from(earlier[:-1], best_keys(scores, ENUMERATED_KEYS), model.decrypt)
        key, fitting_keys = witnesses.best_key(cipher, [guesses])
        if len(key) == 2 * cipher.key_bytes:
            notes += witnesses.warnings(cipher, fitting_keys)
        else:
            notes.append(
                f"The guess is the attacked round keys, which do not make a key of {cipher.name}."
            )
    return TemplateResult(
        name=traces.name,
        info=traces.info,
        target=cipher.name,
        traces=len(traces),
        key=key,
        verified=fitting_keys > 0,
        ranks=ranks,
        success=success,
        warnings=list(dict.fromkeys(notes)),
        round=int("".join(filter(str.isdecimal, columns[0].layer)) or 1),
        state=state,
        states_recovered=None,
        bit_error_rate=None,
        share_bit_error_rate=None,
        perceived_information=None,
        columns=columns,
    )
