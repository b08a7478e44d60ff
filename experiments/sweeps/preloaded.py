"""Imported by the fork server alone, so that no run pays for these imports again.

None of them opens a device or computes with threads, so they survive a fork.
"""

import signal
from importlib import import_module

# A scheduler signals every process, and the server must live to report how its runs ended.
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})

for name in ("...networks", "timm", "lightning", "wandb", "scipy.stats", "cv2"):
    import_module(name, __package__)
