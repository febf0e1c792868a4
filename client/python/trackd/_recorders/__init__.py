"""Recorders, which take measurements on a schedule."""
