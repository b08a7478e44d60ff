"""Geometry, images, scenes and stored formats. Never imports torch."""
