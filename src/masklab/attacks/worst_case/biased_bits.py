"""The secret bits that some mask-free sum tells of. This depends on the code, and not on noise."""

import numpy as np
from numpy.typing import NDArray

from masklab.attacks.worst_case.key_parts import depends_on_text, find_stages
from masklab.attacks.worst_case.mask_free_sums import find_families
from masklab.flow.graph import Indices
from masklab.flow.linear_model import LinearModel
from masklab.flow.secrets import Secrets
from masklab.stats.inputs import Integers

#: Rows of: a family, one of its stars, one of its groups, and a bit.
Source = NDArray[np.intp]


class BiasedBits:
    """Each target has a row of `sources`, and one of `places`: a secret's number, and a bit."""

    def __init__(self, model: LinearModel) -> None:
        self._model = model
        self.families, self.blocks = find_families(model)
        nodes, turns = list[Indices](), list[Indices]()
        found = [np.empty((0, 5), np.intp)]
        for number, family in enumerate(self.families):
            # Bits are paired only where their masks cancel, which those of their words need not.
            is_paired = family.sizes in ((1,), (2,)) and not family.is_of_blocks
            stars, groups = np.nonzero(
                is_paired | (self._model.words.mask_prints(family.nodes) == 0)
            )
            seen = family.inputs[stars] != 0
            rows, bits = np.nonzero(seen.all(axis=2) if family.is_plain else seen.any(axis=2))
            secrets = rows + sum(map(len, nodes))
            found.append(
                np.column_stack([0 * bits + number, stars[rows], groups[rows], bits, secrets])
            )
            nodes.append(family.nodes[stars, groups])
            turns.append(family.turns[stars, groups])
        self.secrets = Secrets(self._model.subject, nodes, turns)
        self.sources, self.places = np.vstack(found)[:, :4], np.vstack(found)[:, [4, 3]]
        self.bits = [self.secrets.bit(secret, place) for secret, place in self.places.tolist()]
        self._keep_useful_targets()
        numbers: dict[object, int] = {}
        #: For each target a number, which is the same for those that tell of one secret bit.
        self.secret_numbers = np.array(
            [numbers.setdefault(bit.varying, len(numbers)) for bit in self.bits], np.intp
        )
        self.stages = find_stages(self.secrets, self.bits, model.subject.options.cipher.key_bytes)
        self.is_of_blocks = np.array([family.is_of_blocks for family in self.families], bool)

    def _keep_useful_targets(self) -> None:
        """Each once, and the clearest first."""
        bits, sizes = self.bits, np.append(np.inf, self._model.sizes)
        self.has_text = depends_on_text(self.secrets, bits)
        strengths = np.append(0, self._model.strengths)
        blurs, weakest = np.zeros((2, len(bits)))
        identities: dict[object, int] = {}
        for target, (family, star, group, bit) in enumerate(self.sources.tolist()):
            inputs = np.abs(self.families[family].inputs[star, bit])
            is_plain = self.families[family].is_plain and not self.families[family].is_of_blocks
            blurs[target] = np.log(sizes[inputs]).mean() if is_plain else 1
            weakest[target] = strengths[inputs].min() if is_plain else 0
            # Without a text, the other bits of a class add the same to every trace.
            if self.has_text[target] or blurs[target] == 0:
                identities.setdefault(
                    (bits[target].varying, group, np.sort(inputs).tobytes()), target
                )
        kept = np.array(sorted(identities.values(), key=lambda n: (blurs[n], -weakest[n])), np.intp)
        self.sources, self.places = self.sources[kept], self.places[kept]
        self.has_text, self.bits = self.has_text[kept], [bits[target] for target in kept]

    def sources_of_blocks(self, wanted: Integers) -> tuple[Source, Integers]:
        """The results that tell of these inputs of the blocks' stars, and the input of each."""
        sources, inputs = [np.empty((0, 4), np.intp)], [np.empty(0, np.int32)]
        for number, family in enumerate(self.families):
            if self.blocks and family.sizes[1:] and not family.is_of_blocks:
                fed = self.blocks.inputs_of(family.nodes)
                places = np.argwhere(np.isin(np.abs(fed), np.abs(wanted[wanted != 0])))
                sources.append(np.insert(places, 0, number, axis=1))
                inputs.append(fed[tuple(places.T)])
        return np.vstack(sources), np.concatenate(inputs)
