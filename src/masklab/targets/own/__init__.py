"""A user's own firmware: its target file, and the model that stands for it."""
