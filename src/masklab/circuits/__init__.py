"""From S-box tables to circuits with few ANDs."""
