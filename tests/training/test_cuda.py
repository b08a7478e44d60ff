"""Training, resuming and scoring on a real GPU, which the other tests are kept from seeing."""

import json
import shutil

import pytest

from showonce.configs.loader import read_yaml
from showonce.experiments.models import MODELS

pytestmark = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs a CUDA GPU")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("precision", ["auto", "16-mixed"])
def test_a_run_on_the_gpu_resumes_and_scores_as_on_the_cpu(
    command, with_gpus, small_data, tmp_path, model, precision
):
    run, shared = tmp_path / "run", [f"model={model}", f"data={small_data(model)}"]
    short = ["preset=smoke", "trainer.max_steps=8", f"trainer.precision={precision}"]
    command("train", *shared, *short, "loader.workers=1", f"out={run}", env=with_gpus)
    command("train", f"resume={run}", "trainer.max_steps=16", env=with_gpus)
    hardware = read_yaml(run / "recipe.yaml")["hardware"]
    assert hardware["device"] != "cpu"
    assert hardware["precision"].endswith("16-mixed")
    assert json.loads((run / "run.json").read_text())["finished_at"] == 16

    scores = {}
    for device in ("cuda", "cpu"):
        given = [f"weights={run}", f"trainer.accelerator={device}", f"out={tmp_path / device}"]
        command("evaluate", *shared, *given, env=with_gpus)
        scores[device] = json.loads((tmp_path / device / "summary.json").read_text())[0]["metrics"]
    assert scores["cuda"] == pytest.approx(scores["cpu"], rel=0.02, abs=0.02, nan_ok=True)
