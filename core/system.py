"""What the machine must provide beyond Python packages."""

from pathlib import Path

from .errors import ShowonceError

# Debian's and Ubuntu's names for EGL, which MuJoCo draws with, and what Blender links against.
_APT_PACKAGES = Path(__file__).with_name("apt-packages.txt")


def missing_library_error(error: Exception) -> ShowonceError:
    """The message for a renderer that would not load."""
    return ShowonceError(
        f"A system library for rendering is missing ({' '.join(str(error).split())}). "
        f"On Debian or Ubuntu, run: sudo apt-get install -y {_APT_PACKAGES.read_text().strip()}"
    )
