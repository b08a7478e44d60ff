"""Plain networks, their pre- and post-processing, and their weights."""
