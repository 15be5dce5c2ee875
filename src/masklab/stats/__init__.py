"""Streaming statistics. They know nothing of ciphers, files or benches."""
