"""The local page on which users label their own photos and videos."""
