"""Directing a film from a notebook or a terminal."""
