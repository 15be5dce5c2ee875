"""From trace sets to verdicts and keys."""
