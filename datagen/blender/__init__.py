"""Renders with BlenderProc, which runs in a Python of its own."""
