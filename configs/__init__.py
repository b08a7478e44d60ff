"""The settings loader and YAML presets."""
