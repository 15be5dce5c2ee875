"""The profiled attack: a template joins the samples of each share; then the shares are joined."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from masklab import cluster, compute, progress
from masklab.assess.checkpoints import checkpoints
from masklab.attacks.column_templates import TemplateOptions, attack_by_column
from masklab.attacks.points import SCREENED_TRACES, points_of_shares
from masklab.attacks.results import TemplateResult
from masklab.attacks.success import success_curve
from masklab.ciphers.base import Bitsliced
from masklab.errors import InputError
from masklab.intermediates.witnesses import ENUMERATED_KEYS, WITNESSES, Witnesses
from masklab.stats.inputs import Floats, checked_traces
from masklab.stats.lda import BitLda
from masklab.stats.ranking import best_keys, log2_rank
from masklab.traces.base import Batch, TraceSet
from masklab.traces.settings import required

SAME_SETTINGS = ("target", "shares", "gadget", "rng", "region", "decrypt")
#: The profile needs this many traces for each sample of a template.
TRACES_PER_POINT = 3
#: No single trace is trusted further than this, so that one outlier cannot veto the key.
CERTAINTY = 1 - 1e-6


def _bits(words: NDArray[np.uint32]) -> NDArray[np.uint8]:
    """Traces x (rows · 32), the most significant first."""
    return np.unpackbits(np.ascontiguousarray(words, ">u4").view(np.uint8), axis=1)


class Templates:
    def __init__(self, profile: TraceSet) -> None:
        settings = profile.info._capture
        if len(profile.info.windows) > 1:
            raise InputError(
                f"{profile.name} was captured in windows, each with other masks. Capture a "
                "region that fits one."
            )
        target = required(settings.target, "target")
        cipher = target.cipher
        assert isinstance(cipher, Bitsliced)
        self.cipher, self.rounds = cipher, target.rounds
        self.round = int(required(settings.profiled_round, "profiled_round"))
        self._shares = int(required(settings.shares, "shares"))
        self._settings, self._samples = profile.info.settings, profile.samples
        first = [
            self.shares_of(profile.read(*span)) for span in profile._spans(0, [SCREENED_TRACES])
        ]
        self._points = points_of_shares(profile, self.round, np.concatenate(first))
        self._train(profile)

    def _train(self, profile: TraceSet) -> None:
        sizes, bits = [len(points) for points in self._points], 8 * self.cipher.block_bytes
        if not min(sizes):
            raise InputError(
                f"No sample of {profile.name} shows share {sizes.index(0)}. Capture --region "
                f"{self.rounds.linear_layer(self.round)}."
            )
        if len(profile) < (needed := TRACES_PER_POINT * max(sizes)):
            raise InputError(
                f"{profile.name} has {len(profile):,} traces, and its templates need {needed:,} "
                "or more."
            )
        compute.require_memory(
            8 * sum(size * (size + bits) for size in sizes),
            "The templates",
            "Take fewer samples a cycle.",
        )
        trainers = [BitLda(size, bits) for size in sizes]
        with progress.bar("templates", len(profile)) as advance:
            for start, stop in profile._spans(0, [len(profile)]):
                batch = profile.read(start, stop)
                traces, shares = checked_traces(batch.traces, None, start), self.shares_of(batch)
                for index, (trainer, points) in enumerate(zip(trainers, self._points, strict=True)):
                    trainer.update(traces.take(points, axis=1), _bits(shares[:, :, index]))
                advance(stop, "")
        self._discriminants = [trainer.fit() for trainer in trainers]

    def shares_of(self, batch: Batch) -> NDArray[np.uint32]:
        """The shares of the S-box output: traces x rows x shares."""
        words = (
            np.ascontiguousarray(batch.arrays()["masks"])
            .view("<u4")
            .reshape(len(batch.traces), -1, self._shares)
        )
        return np.stack(self.cipher.before_linear_layer(list(words.swapaxes(0, 1))), axis=1)

    def require_alike(self, traces: TraceSet) -> None:
        theirs = traces.info.settings | {"samples": traces.samples}
        for name, ours in (
            {name: self._settings[name] for name in SAME_SETTINGS} | {"samples": self._samples}
        ).items():
            if theirs.get(name, ours) != ours:
                raise InputError(
                    f"The profile has {name} {ours}, and {traces.name} has {theirs[name]}. "
                    "Capture both alike."
                )
        if len(traces.info.windows) > 1:
            raise InputError(f"{traces.name} was captured in windows, each with other masks.")

    def log_odds(self, batch: Batch) -> Iterator[NDArray[np.float32]]:
        """For each share, that each of its bits is 0."""
        traces = checked_traces(batch.traces, self._samples)
        for discriminant, points in zip(self._discriminants, self._points, strict=True):
            yield discriminant.log_odds(traces.take(points, axis=1))

    def leanings(self, batch: Batch) -> NDArray[np.float32]:
        """For each bit of the state, P(0) - P(1). Over an XOR, these multiply."""
        product = np.ones((len(batch.traces), 8 * self.cipher.block_bytes), np.float32)
        for odds in self.log_odds(batch):
            product *= np.tanh(odds / 2)
        return product

    def _score_part(self, traces: TraceSet, start: int, stop: int) -> Floats:
        """The log-likelihood of each guess at each column of the first round's key."""
        layer, table = self.cipher.layer([], False), self.cipher.sbox_table()
        size, rows = len(table), self.cipher.block_bytes // 4
        # For each column, known input and row: the evidence for a 0 over a 1, summed.
        evidence = np.zeros((rows, layer.columns * size))
        for span in traces._spans(start, [stop]):
            batch = traces.read(*span)
            cells = (
                layer.known_inputs(batch.arrays()["plaintext"]) + size * np.arange(layer.columns)
            ).ravel()
            halves = np.arctanh(self.leanings(batch) * np.float32(CERTAINTY)).reshape(
                -1, rows, layer.columns
            )
            evidence += [
                np.bincount(cells, halves[:, row].ravel(), evidence.shape[1]) for row in range(rows)
            ]
        outputs = table[np.arange(size)[:, None] ^ np.arange(size)]
        signs = 1 - 2 * (outputs.astype(int) >> np.arange(rows)[::-1, None, None] & 1)
        return np.einsum("rcx,rgx->cg", evidence.reshape(rows, layer.columns, size), signs)

    def scores(self, traces: TraceSet, stops: list[int]) -> Iterator[tuple[int, Floats]]:
        total = np.zeros(())
        for stop, part in cluster.parts(partial(Templates._score_part, self), traces, stops):
            total = total + part
            if stop in stops:
                yield stop, total


class Grades:
    """How well single traces are read, as far as the file holds the truth."""

    def __init__(self, templates: Templates, traces: TraceSet) -> None:
        self.states_recovered = self.bit_error_rate = self.share_bit_error_rate = None
        self.perceived_information = None
        has_key, has_masks = ({"key", "plaintext"} <= traces.arrays), "masks" in traces.arrays
        states, shares, information = np.zeros(2), 0.0, np.zeros(8 * templates.cipher.block_bytes)
        for batch in traces.batches() if has_key or has_masks else ():
            part = len(batch.traces) / len(traces)
            if has_key:
                arrays = batch.arrays()
                steps = templates.cipher.rounds(arrays["key"], arrays["plaintext"], False)
                truth = _bits(
                    np.column_stack(next(islice(steps, templates.round - 1, None)).sbox_output)
                )
                # By signs, since a product of 128 doubts can underflow.
                wrong = np.logical_xor.reduce(
                    [truth == 1, *(odds < 0 for odds in templates.log_odds(batch))]
                )
                states += part * np.array([1 - wrong.any(axis=1).mean(), wrong.mean()])
            if has_masks:
                words = templates.shares_of(batch)
                for index, odds in enumerate(templates.log_odds(batch)):
                    right = np.where(_bits(words[:, :, index]), -odds, odds)
                    shares += part * (right < 0).mean() / words.shape[2]
                    surprise = np.logaddexp(0, -right).mean(axis=0, dtype=float) / np.log(2)
                    information += part * (1 - surprise) / words.shape[2]
        if has_key:
            self.states_recovered, self.bit_error_rate = states.round(12).tolist()
        if has_masks:
            self.share_bit_error_rate, self.perceived_information = (
                float(shares),
                information.tolist(),
            )


def _overlap(profile: TraceSet, traces: TraceSet) -> bool:
    """By their first traces, of which blank ones tell nothing."""
    starts = (each.read(0, min(WITNESSES, each._batch_traces)).traces for each in (profile, traces))
    ours, theirs = ({row.tobytes() for row in rows if (row != row[0]).any()} for rows in starts)
    return len(ours & theirs) > len(theirs) / 2


def template_attack(
    profile: TraceSet, traces: TraceSet, options: TemplateOptions
) -> TemplateResult:
    first, witnesses = traces.read(0, 1), Witnesses(traces)
    if _overlap(profile, traces):
        raise InputError(
            "The traces are those of the profile, on which any template does well. Capture "
            "others, with another seed."
        )
    reveals_shares = profile.info._capture.profiling and "masks" in profile.arrays
    if not (reveals_shares and profile.info.elf) or options.model or options.columns:
        return attack_by_column(profile, traces, options)
    templates = Templates(profile)
    templates.require_alike(traces)
    cipher, notes = templates.cipher, traces.warnings()
    key, verified, ranks, success = None, False, {}, []
    if (
        templates.round == 1
        and "plaintext" in traces.arrays
        and not traces.info._capture.key_varies
    ):
        truth = next(iter(witnesses.true_subkeys(cipher, False)), None)
        success = success_curve(templates.scores, traces, truth, options.experiments, 1)
        curve = list(templates.scores(traces, checkpoints(len(traces), 1)))
        if truth is not None:
            first_round = templates.rounds.whole(1)
            ranks[first_round] = [(count, log2_rank(scores, truth)) for count, scores in curve]
        if cipher.attack_layers == 1:
            _, final_scores = curve[-1]
            guesses = cipher.keys_from([], best_keys(final_scores, ENUMERATED_KEYS), False)
            key, fitting_keys = witnesses.best_key(cipher, [guesses])
            verified = fitting_keys > 0
            notes += witnesses.warnings(cipher, fitting_keys)
        else:
            notes.append(
                f"One round of {cipher.name} gives only part of its key, so none is named."
            )
    else:
        note = "No key was sought: that takes round 1, the plaintexts and one key throughout."
        if options.experiments:
            note += " So the option 'experiments' has no effect."
        notes.append(note)
    state = np.packbits(np.logical_xor.reduce([odds[0] < 0 for odds in templates.log_odds(first)]))
    return TemplateResult(
        name=traces.name,
        info=traces.info,
        target=cipher.name,
        traces=len(traces),
        key=key,
        verified=verified,
        ranks=ranks,
        success=success,
        warnings=notes,
        round=templates.round,
        state=state.tobytes().hex(),
        **vars(Grades(templates, traces)),
    )
