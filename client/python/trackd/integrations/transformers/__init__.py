"""The parts of `trackd.transformers`."""
