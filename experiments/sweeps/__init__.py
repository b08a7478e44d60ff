"""Sweeps: W&B's sweep files, run by its agent or with no server."""
