"""From options to an ELF, and from an ELF to what the benches need of it."""
