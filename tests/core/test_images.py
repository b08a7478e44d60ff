import cv2
import numpy as np
import pytest
from PIL import Image

from showonce.core.errors import ShowonceError
from showonce.core.images import read_image, resize

PICTURE = np.random.default_rng(0).integers(0, 256, (6, 9, 3), dtype=np.uint8)


def test_a_photo_saved_on_its_side_is_read_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE)).save(tmp_path / "photo.PNG", exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / "photo.PNG"), PICTURE)


def test_sixteen_bit_grey_is_scaled(tmp_path):
    Image.fromarray(PICTURE[..., 0].astype(np.uint16) * 257).save(tmp_path / "grey.png")
    np.testing.assert_array_equal(read_image(tmp_path / "grey.png")[..., 1], PICTURE[..., 0])


def test_a_file_that_is_no_picture_is_named(tmp_path):
    (tmp_path / "notes.jpg").write_text("not a picture")
    with pytest.raises(ShowonceError, match=r"notes\.jpg"):
        read_image(tmp_path / "notes.jpg")


@pytest.mark.parametrize("shape", [(3024, 4032), (1080, 1920), (1501, 2000)])
def test_a_large_photo_shrinks_to_the_mean_of_each_area(shape):
    coarse = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
    photo = cv2.resize(coarse, shape[::-1])
    expected = cv2.resize(photo, (256, 192), interpolation=cv2.INTER_AREA)
    assert np.abs(resize(photo, 256, 192).astype(int) - expected).max() <= 2
