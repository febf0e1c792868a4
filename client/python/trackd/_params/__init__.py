"""Turning configs into params."""
