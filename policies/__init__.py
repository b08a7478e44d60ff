"""Observation in, command out, no I/O."""
