"""What the machine must provide beyond Python packages."""

from .errors import ShowonceError

# Debian's and Ubuntu's names for EGL, which MuJoCo draws with, and what Blender links against.
APT_PACKAGES = (
    "libegl1 libegl-mesa0 libgl1 libopengl0 libgl1-mesa-dri "
    "libx11-6 libxext6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1 libsm6 libice6"
)


def missing_library_error(error: Exception) -> ShowonceError:
    """The message for a renderer that would not load."""
    return ShowonceError(
        f"A system library for rendering is missing ({' '.join(str(error).split())}). "
        f"On Debian or Ubuntu, run: sudo apt-get install -y {APT_PACKAGES}"
    )
