"""Present finished results to a reader."""
