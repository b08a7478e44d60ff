"""Finding and tracking objects in images."""
