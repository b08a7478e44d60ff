"""The trial loop, its statistics and its reports."""
