"""Simulated studies: recovery and power."""
