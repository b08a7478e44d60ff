"""The MuJoCo world, its tasks and its stand-ins for hardware."""
