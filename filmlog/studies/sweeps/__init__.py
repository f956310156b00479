"""Sweeps: a film or a program, run under each combination of some settings."""
