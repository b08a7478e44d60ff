"""The cameras that a rig can have, and what calibrates them. Reading this needs no OpenCV."""

CAMERAS = ("wrist", "fixed")
LENSES = ("pinhole", "fisheye")
MIN_PHOTOS, MAX_PHOTOS = 4, 200
