"""Sets of traces: those that a bench makes on demand, and those in files."""
