import cv2
import numpy as np
import pytest
import torch

from showonce.configs.models.segmenter import SegmenterSettings
from showonce.core.errors import ShowonceError
from showonce.networks.encoder import ResNetEncoder
from showonce.networks.segmenter import SegmenterNetwork
from showonce.networks.servoer import ServoPredictor


@pytest.mark.parametrize("pretrained", [True, False])
@pytest.mark.parametrize("conditioning", ["film", "tiling", "concatenation"])
def test_each_variant_learns_to_use_its_reference(conditioning, pretrained):
    torch.manual_seed(0)
    settings = SegmenterSettings(
        conditioning, pretrained=pretrained, similarity_maps=False, width=4
    )
    network = SegmenterNetwork(settings)
    live = torch.randint(256, (1, 40, 56, 3), dtype=torch.uint8).expand(2, -1, -1, -1)
    references = torch.full((2, 64, 64, 4), 255, dtype=torch.uint8)
    references[0, ..., :2] = 0
    optimiser = torch.optim.Adam([p for p in network.parameters() if p.requires_grad], 3e-3)
    for _ in range(5):  # the same live image twice, so only the reference can tell them apart
        first, second = network(live, network.condition(references))[:, 0].mean((1, 2))
        optimiser.zero_grad()
        (second - first).backward()
        optimiser.step()
    assert first - second > 0.05


def test_stored_weights_leave_out_the_frozen_encoder_and_must_fit():
    network = SegmenterNetwork(SegmenterSettings(width=4))
    assert not any("encoder" in key for key in network.learned_state())
    with pytest.raises(ShowonceError, match="do not fit"):
        SegmenterNetwork(SegmenterSettings(width=8)).load_learned_state(network.learned_state())


def test_freezing_does_not_change_the_features():
    image = torch.randn(1, 3, 64, 64)
    frozen, free = (ResNetEncoder("resnet18.a1_in1k", True, each) for each in (True, False))
    torch.testing.assert_close(frozen.train()(image), free.eval()(image), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("turn_deg", [-140, -20, 0, 75])
def test_the_shipped_servoer_reads_shift_scale_and_turn(turn_deg):
    reference = np.zeros((240, 320, 3), np.uint8)
    reference[90:150, 110:210], reference[60:90, 110:140] = (200, 60, 40), (40, 90, 220)
    mask = reference.any(axis=2)
    warp = cv2.getRotationMatrix2D(np.argwhere(mask).mean(axis=0)[::-1].tolist(), -turn_deg, 0.8)
    warp[:, 2] += (30, -12)
    live = cv2.warpAffine(reference, warp, (320, 240), flags=cv2.INTER_NEAREST)
    error = ServoPredictor(reference, mask)(live, live.any(axis=2))
    assert error.e_xy_px == pytest.approx((30, -12), abs=2)
    assert error.e_s == pytest.approx(1 / 0.8**2, rel=0.06)
    assert np.degrees(error.e_r_rad) == pytest.approx(turn_deg, abs=4)
