from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from showonce.trials import footage
from showonce.trials.report import write_report
from showonce.trials.results import TrialResult, format_table, summarise, wilson_interval

GOOD = TrialResult("servo", "grasp", 0, "d", True, "completed", "", 5, 0.2, 0.1, [(0, 0, 0)])


@pytest.mark.parametrize(
    ("successes", "trials", "expected"),
    [(15, 15, (0.7961, 1)), (0, 10, (0, 0.2775)), (27, 30, (0.7438, 0.9654))],
)
def test_wilson_intervals(successes, trials, expected):
    assert wilson_interval(successes, trials) == pytest.approx(expected, abs=1e-4)


def test_aborted_trials_count():
    aborted = replace(GOOD, success=False, outcome="fault", error_mm=None, error_deg=None, curve=[])
    results = [GOOD, aborted, replace(aborted, task="insert")]
    assert [(row.successes, row.trials) for row in summarise(results)] == [(1, 2), (0, 1)]
    assert format_table(results).splitlines()[-1].split()[:3] == ["servo", "total", "1/3"]


def test_text_stays_text_in_the_report(tmp_path):
    text = "<b>mug</b> & saucer"
    failed = replace(GOOD, success=False, reason=text, video="trials/a #1.mp4")
    write_report(tmp_path, [GOOD, failed], {"d": [text]}, {"meshes": text})
    page = (tmp_path / "report.html").read_text()
    assert text not in page
    assert page.count("&lt;b&gt;mug&lt;/b&gt; &amp; saucer") == 3
    assert 'src="trials/a%20%231.mp4"' in page


def test_a_gif_keeps_every_frame_within_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(footage, "MAX_GIF_BYTES", 20_000)
    frames = np.random.default_rng(0).integers(256, size=(6, 120, 160, 3), dtype=np.uint8)
    footage.write_video(tmp_path / "a.mp4", list(frames))
    footage.write_gif(tmp_path / "a.gif", [tmp_path / "a.mp4"] * 2)
    assert (tmp_path / "a.gif").stat().st_size <= 20_000
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 12
