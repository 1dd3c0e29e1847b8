"""Fit models to trials, check them and compare them. Every other job builds on this one."""
