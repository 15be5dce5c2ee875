"""The trace counts at which an analysis looks at its progress."""

#: Preferred numbers, five to a decade.
STEPS = (10, 16, 25, 40, 63)


def checkpoints(total: int, first: int) -> list[int]:
    counts = (step * 10**power for power in range(10) for step in STEPS)
    return [count for count in counts if first <= count < total] + [total]
