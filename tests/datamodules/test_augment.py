import cv2
import numpy as np
import pytest

from showonce.datamodules.augment import photographed, roughened


@pytest.mark.parametrize("seed", range(12))
def test_changing_only_an_objects_surroundings_gives_it_the_same_look(seed):
    rng = np.random.default_rng(seed)
    image = cv2.resize(rng.integers(0, 256, (9, 12, 3), np.uint8), (120, 90))
    instances = np.zeros((90, 120), np.uint8)
    cv2.circle(instances, rng.integers([120, 90]).tolist(), 25, 1, -1)
    mask, dark = instances == 1, seed % 3 == 0
    whole, part = (
        photographed(image, instances, np.random.default_rng(seed), dark, only).astype(float)
        for only in (None, mask)
    )
    difference = (whole - part)[mask]  # two draws of noise, whose spread is at most 6
    assert np.abs(difference.mean(0)).max() < 1 and difference.std() < 6 * 1.5
    assert np.abs(part - image)[mask].mean() > np.abs(difference).mean()
    errors = roughened(mask, rng) != mask
    assert errors.sum() < 0.1 * mask.sum()
