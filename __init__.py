"""Show a robot a task once, and it repeats it."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .perception.segmenter import Segmenter
    from .policies.meta.placer import Placer
    from .policies.servo.servo import Servo
    from .policies.video.watching import plan_video

__version__ = "0.4.0"
__all__ = ["Placer", "Segmenter", "Servo", "plan_video"]

# Imported on first use, so that commands which need no torch start at once.
_MODULES = {
    "Placer": ".policies.meta.placer",
    "Segmenter": ".perception.segmenter",
    "Servo": ".policies.servo.servo",
    "plan_video": ".policies.video.watching",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
