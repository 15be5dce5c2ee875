"""Checks that the rows of a trace set are what a t-test takes them for.

Each module looks for one kind of fault and gives a `Doubt`; `screen` runs them all.
"""
