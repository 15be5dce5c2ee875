"""The Lite, the Pro and both Huskies: what each can take, known without plugging it in."""

from typing import NamedTuple

from masklab.errors import InputError

#: A Husky's PLL makes no slower clock.
HUSKY_LOWEST_CLOCK = 5_000_000
#: A Lite or Pro ends a capture after this many samples more than the most that it returns.
COUNTED_BEYOND_MOST = 39
#: In segment mode the package reads this many samples fewer than that most.
UNREAD_SAMPLES = 256
#: Each of their segments counts this many samples that it does not store.
SEGMENT_GAP = 3
#: Their FIFO gives out only whole words of this many samples.
FIFO_WORD = 12


class Model(NamedTuple):
    name: str
    #: The samples that one capture holds safely.
    buffer: int
    bits: int
    samples_per_second: float
    gain_db: tuple[float, float]

    @property
    def is_husky(self) -> bool:
        return self.name.startswith("husky")

    def require_rates(self, clock: int, samples_per_cycle: int) -> None:
        if self.is_husky and clock < HUSKY_LOWEST_CLOCK:
            raise InputError(
                f"A {self.name} makes no clock under {HUSKY_LOWEST_CLOCK / 1e6:g} MHz, and "
                f"{clock / 1e6:g} MHz was asked. Raise --clock."
            )
        is_too_fast = samples_per_cycle * clock > self.samples_per_second
        if is_too_fast or not (self.is_husky or samples_per_cycle in (1, 4)):
            raise InputError(
                f"The {self.name} cannot take {samples_per_cycle} samples a cycle at this clock. "
                "Use --samples-per-cycle 4 or 1."
            )

    def segment_samples(self, samples: int, most_samples: int) -> int:
        """What a segment must store to give `samples`, if the scope returns `most_samples`.

        The gaps of a Lite's or Pro's segments must fit in what the package leaves unread, or its
        read comes up short. So short segments are padded, which makes them fewer.
        """
        if not self.is_husky:
            most_gaps = (COUNTED_BEYOND_MOST + UNREAD_SAMPLES - FIFO_WORD) // SEGMENT_GAP
            counted = most_samples + COUNTED_BEYOND_MOST
            samples = max(samples, -(-counted // most_gaps) - SEGMENT_GAP)
        return in_whole_words(samples)


def in_whole_words(samples: int) -> int:
    """The scopes pack samples in threes, and take no fewer than a word of their FIFO."""
    return -(-max(samples, FIFO_WORD) // 3) * 3


MODELS = {
    model.name: model
    for model in (
        Model("lite", 24_000, 10, 105e6, (-6.5, 55)),
        Model("pro", 96_000, 10, 105e6, (-6.5, 55)),
        Model("husky", 131_000, 12, 200e6, (-15, 65)),
        Model("husky-plus", 327_000, 12, 250e6, (-15, 65)),
    )
}
