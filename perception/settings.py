"""Perception's defaults and choices, which commands show without importing a network."""

THRESHOLD = 0.87  # on real photos, nine absent objects in ten score less
TRACKS = "tracks"
FEATURE_KINDS = (TRACKS, "kinetics", "xclip")
