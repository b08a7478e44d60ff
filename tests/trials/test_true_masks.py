"""The settings of DOME's studies, through evaluate.py."""

import json
from contextlib import closing

import numpy as np
import pytest

from showonce import evaluate
from showonce.core.errors import ShowonceError
from showonce.perception.instances import iou
from showonce.sim.mask_noise import MaskNoise
from showonce.sim.settings import Imperfections
from showonce.sim.setup import Origin, build_setup
from showonce.trials.simulated import trial_world
from showonce.trials.true_masks import bottleneck_masks

SMALL = ["task=reach", "trials=1", "workers=1", "video=false", "distractors=false"]
SMALL += ["sim.wrist_width_px=320", "sim.max_yaw_deg=90", "dome.gain=7"]


def run(out, *settings):
    evaluate.main([*SMALL, *settings, f"out={out}"])
    return [json.loads(line) for line in (out / "trials.jsonl").read_text().splitlines()]


def test_dome_h_reaches_the_bottleneck_on_true_masks_and_the_results_say_so(tmp_path, capsys):
    (trial,) = run(tmp_path, "policy=dome_h", "sim.true_masks=perfect", "limits.turn_rad_s=0.1")
    assert (trial["success"], trial["outcome"]) == (True, "completed")
    assert trial["align_s"] == pytest.approx(trial["curve"][-1][0] + 0.1)
    assert 0 < trial["limited_s"] < trial["align_s"]
    (row,) = json.loads((tmp_path / "summary.json").read_text())
    assert trial["true_masks"] == row["true_masks"] == "perfect"
    for text in (capsys.readouterr().out, (tmp_path / "report.html").read_text()):
        assert "simulated, true masks (perfect)" in text


def test_all_three_policies_get_the_noisy_masks_from_the_same_start(tmp_path):
    trials = run(tmp_path, "policy=servo,dome,dome_h", "sim.true_masks=extra3", "timeout_s=0.6")
    assert len({tuple(trial["curve"][0]) for trial in trials}) == 1
    for trial in trials:
        assert (trial["outcome"], trial["align_s"]) == ("timeout", None)
        assert trial["curve"][-1][1] != pytest.approx(trial["curve"][0][1], abs=0.1)


def test_the_warp_is_constant_and_the_artefacts_are_not():
    mask = np.zeros((240, 320), bool)
    mask[80:160, 100:220] = True
    perfect, perlin, extra = (
        MaskNoise(kind, mask, np.random.default_rng(0)) for kind in ("perfect", "perlin", "extra2")
    )
    assert iou(perfect(mask), mask) == iou(perfect.reference_mask, mask) == 1
    assert 0.8 < iou(perlin(mask), mask) < iou(perlin.reference_mask, mask) < 1
    assert iou(perlin(mask), perlin(mask)) == 1 > iou(extra(mask), extra(mask))
    assert (extra(mask) >= perlin(mask)).all()


def test_each_stage_has_the_mask_of_its_own_object():
    setup = build_setup(Origin("stack", 0), Imperfections(wrist_width_px=160))
    box, tin = bottleneck_masks(setup)
    assert box[60, 80] and tin[60, 80]
    assert tin.sum() / box.sum() == pytest.approx(np.pi * 46**2 / (45 * 60), rel=0.1)


def test_a_smaller_range_of_yaw_keeps_the_places():
    def pose(**settings):
        setup = build_setup(Origin("insert", 0), Imperfections(**settings))
        with closing(trial_world(setup, np.random.default_rng(0), False)) as world:
            (x, *_, x_m), (y, *_, y_m) = world.physics.pose("peg")[:2]
        return np.array([x_m, y_m, np.arctan2(y, x)])

    np.testing.assert_allclose(pose(max_yaw_deg=90), pose() * (1, 1, 0.5), atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("sim.true_masks=true", "not one of perfect"),
        ("sim.true_masks=perlin policy=video", "suits only policy=servo,dome,dome_h"),
        ("sim.max_yaw_deg=270", "between 0 and 180"),
        ("dome.tie_iou=-1", "dome.tie_iou"),
    ],
)
def test_bad_settings_of_the_studies_are_refused(settings, message, tmp_path):
    with pytest.raises(ShowonceError, match=message):
        evaluate.main([*settings.split(), f"out={tmp_path / 'out'}"])
    assert not (tmp_path / "out").exists()
