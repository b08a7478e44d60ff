from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from showonce.core.errors import ShowonceError
from showonce.core.geometry import intrinsics, looking_down
from showonce.policies.servo.servo import Servo

K = intrinsics(160, 120, 0.9)
POSE = looking_down((0, 0, 0.4))
IMAGE = cv2.rectangle(np.full((120, 160, 3), 90, np.uint8), (50, 40), (110, 80), (220, 40, 30), -1)
MASK = IMAGE[..., 0] > 200


def make(reference=IMAGE, K=K, mask=MASK, **options):
    found = [SimpleNamespace(mask=mask, score=1.0)]
    finder = SimpleNamespace(reference_mask=mask, threshold=0.5, candidates=lambda image: found)
    return Servo(reference, K, finder=finder, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": IMAGE / 255}, "reference must be an HxWx3 uint8"),
        ({"K": np.eye(4)}, "K must be a 3x3"),
        ({"K": K.T}, "K must be a 3x3"),
        ({"K": K * np.nan}, "NaN"),
        ({"K": "camera.yaml"}, "K must be a 3x3"),
        ({"K": intrinsics(640, 480, 0.9)}, "Rescale K"),
        ({"distance": 250}, "metres"),
        ({"distance": -0.2}, "metres"),
        ({"mask": np.zeros_like(MASK)}, "No object"),
        ({"reference": np.full_like(IMAGE, 90)}, "no edges"),
        ({"mask": np.pad([[True]], ((60, 59), (80, 79)))}, "no edges"),
    ],
)
def test_a_bad_demonstration_is_refused(options, message):
    with pytest.raises(ShowonceError, match=message):
        make(**options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((IMAGE[..., 0], POSE), "image must be an HxWx3 uint8"),
        ((IMAGE[:60], POSE), "image is 160x60, but .* 160x120"),
        ((IMAGE, POSE[:3]), "4x4"),
        ((IMAGE, POSE.T), "last column"),
        ((IMAGE, POSE @ np.diag([1, -1, 1, 1])), "a rotation"),
        ((IMAGE, POSE * np.nan), "NaN"),
        ((IMAGE, np.eye(4)), "180° away from straight down"),
        ((IMAGE, POSE, np.nan), "time_s"),
        ((IMAGE, looking_down((0, 0, 0.4), tilt_rad=0.3)), "tilt .* has changed"),
    ],
)
def test_a_bad_frame_is_refused_and_the_trial_goes_on(arguments, message):
    servo = make()
    servo.step(IMAGE, POSE)
    with pytest.raises(ShowonceError, match=message):
        servo.step(*arguments)
    commands = [servo.step(IMAGE, POSE, time_s=0.0) for _ in range(15)]
    assert commands[-1].status == "aligned"
    assert max(np.abs(command.twist).max() for command in commands) < 0.01


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_picture_never_passes_for_the_object(level):
    servo = make()
    commands = [servo.step(np.full_like(IMAGE, level), POSE) for _ in range(400)]
    assert commands[-1].status in ("not_found", "ambiguous")
    assert np.isfinite([command.twist for command in commands]).all()
