"""Norms, new people against them, change and subgroups."""
