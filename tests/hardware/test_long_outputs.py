import pytest

import masklab


@pytest.mark.filterwarnings("ignore:The scope.s firmware")
def test_an_output_longer_than_the_scopes_buffer_is_fetched_in_pieces(plug_in):
    plug_in("lite").firmware = "0.23.0"  # whose buffer has 128 bytes
    options = {"shares": 1, "gadget": "tiled", "rng": "fast"}
    on_board = masklab.cycles("pi64-cipher256", bench="chipwhisperer", **options)
    assert on_board.cycles == masklab.cycles("pi64-cipher256", **options).cycles


def test_pi_cipher_is_captured_with_its_smn(plug_in):
    plug_in("husky")
    options = {"shares": 1, "region": "round1.star1", "with_smn": True, "traces": 4, "seed": 1}
    with masklab.stream("pi16-cipher096", bench="chipwhisperer", **options) as live:
        on_board = live.read()
    emulated = masklab.stream("pi16-cipher096", **options).read()
    assert on_board.traces.shape == (4, 4 * emulated.traces.shape[1])
    assert (on_board.ciphertext == emulated.ciphertext).all()
