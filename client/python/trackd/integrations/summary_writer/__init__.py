"""The parts of `trackd.SummaryWriter`."""
