"""Fits a leakage model to measured traces, or checks one against them."""
