"""Writing to an experiment from the training process."""
