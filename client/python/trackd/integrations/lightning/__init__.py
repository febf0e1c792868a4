"""The parts of `trackd.lightning`."""
