"""Reading, checking and drawing on RGB images."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image as PillowImage
from PIL import ImageOps

from .arrays import Array, Image, Mask
from .errors import ShowonceError

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
MAX_PIXELS = 120_000_000  # above the largest phone photos in common use


def read_image(path: str | Path) -> Image:
    """A picture file as RGB, turned upright by its EXIF orientation."""
    try:
        with PillowImage.open(path) as file:
            if file.width * file.height > MAX_PIXELS:
                raise ShowonceError(f"{path} has more than {MAX_PIXELS:,} pixels.")
            upright = ImageOps.exif_transpose(file)
            if upright.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
                upright = PillowImage.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            return np.array(upright.convert("RGB"))
    except (OSError, PillowImage.DecompressionBombError) as error:
        raise ShowonceError(f"Cannot read the image {path}: {error}") from error


def write_image(path: str | Path, image: Image | Mask) -> None:
    """Saves an image, or a mask as black and white, in the format that the suffix names."""
    PillowImage.fromarray(image * np.uint8(255) if image.dtype == bool else image).save(path)


def encode_jpeg(image: Image, quality: int = 94) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return bytes(cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1])


def decode_image(encoded: bytes) -> Image:
    """A picture that showonce stored, as RGB."""
    return np.asarray(cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR_RGB))


def check_image(image: object, name: str) -> Image:
    """`image` as a contiguous array, if it is HxWx3 uint8."""
    array = np.ascontiguousarray(image)
    if array.ndim != 3 or array.shape[2] != 3 or array.dtype != np.uint8 or array.size == 0:
        raise ShowonceError(
            f"{name} must be an HxWx3 uint8 RGB array, not {array.dtype} of shape {array.shape}."
        )
    return array


def _can_be_halved(image: Image, width_px: int, height_px: int) -> bool:
    """Whether it is a large photo that loses nothing by it, on the way to that size."""
    rows, columns = map(int, image.shape[:2])
    is_even = rows % 2 == columns % 2 == 0
    return is_even and rows * columns > 10**6 and columns >= 4 * width_px and rows >= 4 * height_px


def resize(image: Image, width_px: int, height_px: int) -> Image:
    """Resizes, averaging when it shrinks so that fine texture does not alias."""
    while _can_be_halved(image, width_px, height_px):  # for which OpenCV has a far faster path
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    method = cv2.INTER_AREA if width_px < image.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(image, (width_px, height_px), interpolation=method)


def shrunk(image: Image, side_px: int) -> Image:
    """With its longer side at most this long."""
    scale = min(1, side_px / max(image.shape[:2]))
    return resize(image, *(max(1, round(scale * side)) for side in image.shape[1::-1]))


def overlay_mask(image: Image, mask: Mask, colour: tuple[int, int, int] = (0, 255, 90)) -> Image:
    """A copy of the image with the mask tinted and outlined."""
    drawn = image.copy()
    drawn[mask] = 0.7 * image[mask] + 0.3 * np.array(colour)
    outlines, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(drawn, outlines, -1, colour, max(1, image.shape[1] // 400))
    return drawn


def overlay_heat(image: Image, heat_map: Array) -> Image:
    """A copy of the image under a heat map of any size, which is scaled to its own maximum."""
    heat = cv2.resize(heat_map / max(float(heat_map.max()), 1e-12), image.shape[1::-1])
    colours = cv2.applyColorMap(cv2.convertScaleAbs(heat, alpha=255), cv2.COLORMAP_INFERNO)
    return cv2.addWeighted(image, 0.4, cv2.cvtColor(colours, cv2.COLOR_BGR2RGB), 0.6, 0)
