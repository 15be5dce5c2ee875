"""What an analysis predicts of each trace, from its texts and a guess at the key."""
