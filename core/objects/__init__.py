"""Objects to put in scenes: procedural ones, and meshes from files."""
