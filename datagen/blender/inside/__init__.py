"""Runs on Blender's Python 3.11, so it imports the rest of the package for types alone."""
