"""The MuJoCo world, its tasks, and stand-ins for the hardware."""

import os
import sys

# MuJoCo reads this once, on import. EGL needs neither a display nor a GPU.
if sys.platform == "linux":
    os.environ.setdefault("MUJOCO_GL", "egl")
