"""From a bench to files and verdicts: one capture, or a whole campaign with its controls."""
