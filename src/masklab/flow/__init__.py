"""The only door from analysis to the emulator.

`replay` runs a trace set's own firmware again. `inspection`, `planted`, `probing` and `shares` put
questions to such a replay, and `simulation` gives fresh traces of a firmware that is built for the
purpose.
"""
