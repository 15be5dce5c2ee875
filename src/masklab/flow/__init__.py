"""The only door from analysis to the emulator.

`replay` runs a trace set's own firmware again. `inspection`, `planted`, `probing` and `shares` put
questions to such a replay, and `simulation` gives fresh traces of a firmware that is built for the
purpose. `subject` is a replay that knows no secret. On its graph, `words`, `structure`,
`linear_model`, `fitting` and `secrets` find what the worst-case attack needs.
"""
