"""The bootstrap: its arguments, its random draws, and the spread of its replicates."""
