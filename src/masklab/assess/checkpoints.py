"""The trace counts at which an analysis looks at its progress."""

#: Preferred numbers, five to a decade.
STEPS = (10, 16, 25, 40, 63)


def checkpoints(total: int, first: int) -> list[int]:
    counts = (step * 10**power // 10 for power in range(11) for step in STEPS)
    return [count for count in dict.fromkeys(counts) if first <= count < total] + [total]
