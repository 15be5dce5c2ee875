import masklab


def test_an_output_longer_than_the_scopes_buffer_is_fetched_in_pieces(plug_in, monkeypatch):
    monkeypatch.setattr("support.standin_usb.SERIAL_BUFFER", 128)
    plug_in("lite")
    options = {"shares": 1, "gadget": "tiled", "rng": "fast"}
    on_board = masklab.cycles("pi64-cipher256", bench="chipwhisperer", **options)
    assert on_board.cycles == masklab.cycles("pi64-cipher256", **options).cycles
