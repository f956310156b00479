"""Asking recorded calls again."""
