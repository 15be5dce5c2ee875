"""From trace sets to keys, and to how many traces a key takes."""
