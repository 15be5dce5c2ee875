"""Proves the probing order of a binary from its flow graph, or finds probes that break it."""
