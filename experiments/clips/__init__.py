"""`evaluate.py clips=DIR`: plans simulated clips from their pixels, and scores the plans."""
