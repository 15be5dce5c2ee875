"""The trace counts at which an analysis looks at its progress."""

#: Preferred numbers, five, three or two to a decade.
STEPS = (10, 16, 25, 40, 63)
SOME_STEPS, FEW_STEPS = (10, 20, 50), (10, 30)


def checkpoints(total: int, first: int, steps: tuple[int, ...] = STEPS) -> list[int]:
    counts = (step * 10**power // 10 for power in range(11) for step in steps)
    return [count for count in dict.fromkeys(counts) if first <= count < total] + [total]
