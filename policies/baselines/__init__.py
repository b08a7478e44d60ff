"""The baselines of the DOME paper: their networks, and how they act."""
