import numpy as np

from showonce.policies.servo.shadows import without_shadows

BODY, BESIDE, BLADE = np.s_[80:160, 100:200], np.s_[80:160, 200:220], np.s_[115:125, 20:100]


def picture(body_colour):
    image = np.full((240, 320, 3), 150, np.uint8)
    mask = np.zeros((240, 320), bool)
    for part, colour in ((BODY, body_colour), (BESIDE, 90), (BLADE, 90)):
        image[part], mask[part] = colour, True
    return image, mask


def test_a_shadow_goes_and_a_blade_of_the_same_grey_stays():
    kept = without_shadows(*picture((200, 40, 30)))
    assert kept[BESIDE].mean() < 0.1
    assert kept[BLADE].all()
    assert kept[BODY].mean() > 0.98


def test_an_object_of_the_tables_hue_is_left_whole():
    image, mask = picture(120)
    assert np.array_equal(without_shadows(image, mask), mask)
