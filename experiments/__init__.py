"""Assembles and launches runs."""
