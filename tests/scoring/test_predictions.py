import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch

from showonce.commands.main import dispatch
from showonce.configs.loader import read_yaml
from showonce.core.errors import ShowonceError
from showonce.core.images import read_image
from showonce.core.labelled_videos import LABELS_FILE
from showonce.core.shards import Manifest, read_manifest, write_shard
from showonce.datamodules.samples import read_samples
from showonce.experiments.predictions import PredictionWriter

FILES = Path(__file__).parents[1] / "formats/files"
PAIRS, RUN, VIDEOS = FILES / "0.1.0/pairs", FILES / "0.1.0/run", FILES / "0.2.0/videos"


def lines_in(folder):
    return [json.loads(line) for line in (folder / "predictions.jsonl").read_text().splitlines()]


def scored(out, model, data, *more):
    dispatch(["evaluate", f"model={model}", f"data={data}", f"out={out}", *more])
    (summary,) = json.loads((out / "summary.json").read_text())
    assert (out / "pictures/00.png").is_file()
    return summary["metrics"], lines_in(out / "predictions")


def test_the_masks_give_the_segmenters_score(tmp_path):
    metrics, lines = scored(tmp_path, "segmenter", PAIRS)
    assert len({(line["sample"], line["view"]) for line in lines}) == len(lines) == 2 * 3
    ious = []
    for line in lines:
        found, true = (
            read_image(tmp_path / "predictions" / line[key]) > 0
            for key in ("target", "true_target")
        )
        ious += [(found & true).sum() / (found | true).sum()] if true.any() else []
    assert 0 < np.mean(ious) == pytest.approx(metrics["val/target_iou"], abs=1e-3)


def test_the_probabilities_give_the_matchers_score(tmp_path):
    metrics, lines = scored(tmp_path, "matcher", PAIRS)
    right = np.concatenate([np.diag(line["probabilities"]) for line in lines if line["objects"]])
    assert len(right) == sum(len(line["objects"]) for line in lines)
    assert np.mean(right > 0.5) == pytest.approx(metrics["val/accepts_right"])


@pytest.mark.parametrize("weights", [RUN, RUN / "checkpoints/last.ckpt"])
def test_a_released_run_scores_as_it_did_and_its_table_agrees(tmp_path, weights):
    metrics, lines = scored(tmp_path, "servoer", PAIRS, f"weights={weights}")
    assert metrics == pytest.approx(read_yaml(RUN / "recipe.yaml")["metrics"], abs=1e-3)
    errors = [np.linalg.norm(np.subtract(line["e_xy"], line["true_e_xy"])) for line in lines]
    assert 100 * np.mean(errors) == pytest.approx(metrics["val/e_xy_error_percent"], rel=1e-3)


def test_a_url_scores_as_its_folder_does(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=PAIRS)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        from_url = scored(tmp_path / "url", "servoer", url, f"weights={RUN}")
        server.shutdown()
    metrics, lines = scored(tmp_path / "folder", "servoer", PAIRS, f"weights={RUN}")
    assert from_url == (metrics, [line | {"data": url} for line in lines])


def test_the_goals_give_the_meta_learners_score(tmp_path):
    metrics, lines = scored(tmp_path, "meta", FILES / "0.3.0/episodes")
    located, found, points = (
        np.array([x[k] for x in lines]) for k in ("located", "found", "points")
    )
    assert points.shape == (1, 3, 3, 2)
    assert (located & found)[..., :-1].mean() == pytest.approx(metrics["val/success"])
    assert read_image(tmp_path / "predictions" / lines[0]["queries"]).shape == (3 * 192, 3 * 256, 3)


def test_showonce_score_repeats_the_metrics_whatever_the_videos_are_called(tmp_path, capsys):
    names = ["../../out", "same", "same", ".hid.den.txt"]
    samples = [s for shard in read_manifest(VIDEOS).shards for s in read_samples(VIDEOS, shard)]
    for sample, name in zip(samples, names, strict=True):
        sample[LABELS_FILE] = json.dumps(json.loads(sample[LABELS_FILE]) | {"name": name}).encode()
    shard = write_shard(tmp_path / "a.tar", "val", zip("abcd", samples, strict=True))
    Manifest("videos", {}, 4, [shard]).save(tmp_path)
    given = (f"{tmp_path},{VIDEOS}", f"weights={FILES / '0.2.0'}", "loader.batch_size=2")
    metrics, lines = scored(tmp_path / "out", "actions", *given)
    assert [line["sample"] for line in lines if line["data"] == str(tmp_path)] == names
    capsys.readouterr()
    folder = tmp_path / "out/predictions"
    dispatch(["score", f"truth={folder / 'truth'}", f"predictions={folder / 'labels'}"])
    again = json.loads(capsys.readouterr().out)
    assert again.pop("videos") == 5
    assert again == pytest.approx({name: metrics[f"val/{name}"] for name in again})


def test_a_new_checkpoint_scores_on_its_own_and_an_old_one_says_what_it_lacks(tmp_path):
    run = tmp_path / "run"
    dispatch(["train", "model=servoer", "preset=smoke", f"data={PAIRS}", f"out={run}"])
    lone = shutil.move(run / "checkpoints/best.ckpt", tmp_path / "lone.ckpt")
    _, expected = scored(tmp_path / "a", "servoer", PAIRS, f"weights={run}")
    assert scored(tmp_path / "b", "servoer", PAIRS, f"weights={lone}")[1] == expected
    shutil.copy(RUN / "checkpoints/last.ckpt", lone)
    with pytest.raises(ShowonceError, match="Put it back in its run's checkpoints"):
        scored(tmp_path / "c", "servoer", PAIRS, f"weights={lone}")


def test_whatever_a_model_returns_is_on_disk_after_each_batch(tmp_path):
    writer, batch = PredictionWriter(tmp_path, ["d"], 1), {"origins": [(0, "a", 0), (0, "b", 0)]}
    depths = torch.rand(2, 40, 40)
    scores = torch.tensor([0.5, torch.nan], dtype=torch.bfloat16)
    outputs = {"depth": depths, "score": scores, "name": ["cup", "box"], "loss": torch.tensor(2.0)}
    writer.on_validation_batch_start(None, None, batch)
    writer.on_validation_batch_end(None, None, outputs, batch)
    first, second = lines_in(tmp_path)
    assert (first["score"], second["score"], second["name"], second["loss"]) == (
        0.5,
        None,
        "box",
        2,
    )
    assert (np.load(tmp_path / second["depth"]) == depths[1].numpy()).all()
    with pytest.raises(ShowonceError, match="3 rows of score for 2 examples"):
        writer.on_validation_batch_end(None, None, {"score": torch.ones(3)}, batch)
