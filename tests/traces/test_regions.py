from hypothesis import given
from hypothesis import strategies as st

from masklab.traces.base import Info

SPANS = st.tuples(st.integers(0, 20), st.integers(0, 20))


@given(st.dictionaries(st.text("ab.", min_size=1, max_size=3), SPANS))
def test_a_sample_belongs_to_the_shortest_region_that_holds_it(regions):
    info = Info(regions=regions)
    for sample in range(-1, 22):
        holding = (name for name, (start, end) in regions.items() if start <= sample < end)
        shortest = min(
            holding, key=lambda name: (regions[name][1] - regions[name][0], len(name)), default=None
        )
        assert info.region_at(sample) == shortest
