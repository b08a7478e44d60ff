"""evaluate.py with the baselines that must first learn. Whether they learn well is tested apart."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from showonce import evaluate
from showonce.core.errors import ShowonceError
from showonce.experiments.baselines.experience import Experience
from showonce.policies.demonstration_files import load_demonstration
from showonce.sim.world import BASE_T_START

SMALL = ["config=configs/evaluate/learners_smoke.yaml", "sim.wrist_width_px=160", "task=reach"]
SMALL += ["trials=1", "timeout_s=4", "video=false", "workers=1", "distractors=false"]
COSTS = ("samples", "collection_min", "training_min")


def by_policy(out):
    return {row["policy"]: row for row in json.loads((out / "summary.json").read_text())}


def costs_in(row):
    return [row[key] for key in COSTS]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("learners") / "run"
    evaluate.main([*SMALL, "policy=ctf,bc,rrl", f"out={out}"])
    return out


def test_each_learner_is_tried_and_its_costs_are_reported(run):
    rows, page = by_policy(run), (run / "report.html").read_text()
    assert [(name, row["trials"]) for name, row in rows.items()] == [
        (name, 1) for name in ("ctf", "bc", "rrl")
    ]
    assert (rows["ctf"]["collection_min"], rows["bc"]["collection_min"]) == (0.1, 0)
    assert rows["rrl"]["collection_min"] > 0 and rows["ctf"]["training_min"] > 0
    for name, row in rows.items():
        record = json.loads((run / f"learned/reach/{name}/learned.json").read_text())
        assert costs_in(row) == costs_in(record["costs"])
        assert row["samples"] > 1
        assert f"<td>{name}</td><td>{row['samples']:.0f}</td>" in page
    (table,) = run.glob("wandb/offline-run-*/files/media/table/costs*")
    assert [cells[0] for cells in json.loads(table.read_text())["data"]] == list(rows)


def test_the_cloned_showing_leads_from_the_start_to_the_task(run):
    from_start = load_demonstration(run / "demonstrations/reach").from_start
    poses = from_start.trajectory.bottleneck_T_tools
    assert from_start.base_T_start == pytest.approx(BASE_T_START)
    assert np.linalg.norm(poses[0, :3, 3]) < 0.002 and np.linalg.norm(poses[-1, :3, 3]) > 0.1
    assert len(from_start.images) == len(poses)


def test_what_was_learned_is_reused_with_its_costs(run, tmp_path, capsys):
    given = ["policy=bc", f"learned={run}", "bc.steps=7", "distractors=true"]
    evaluate.main([*SMALL, *given, f"out={tmp_path}"])
    weights = Path("learned/reach/bc/bc.safetensors")
    assert (tmp_path / weights).read_bytes() == (run / weights).read_bytes()
    assert costs_in(by_policy(tmp_path)["bc"]) == costs_in(by_policy(run)["bc"])
    assert "was learned with bc.steps=5" in capsys.readouterr().err


def test_a_stop_during_practice_loses_no_episode_and_no_finished_learner(tmp_path, monkeypatch):
    add, added = Experience.add, []

    def add_and_stop_once(experience, episode):
        add(experience, episode)
        if experience.folder.parent.name == "rrl":
            added.append(experience.budget.used_s)
            if len(added) == 1:
                raise KeyboardInterrupt

    monkeypatch.setattr(Experience, "add", add_and_stop_once)
    settings = [*SMALL, "policy=ctf,rrl", "rrl.episodes=3", f"out={tmp_path}"]
    with pytest.raises(KeyboardInterrupt):
        evaluate.main(settings)
    finished = (tmp_path / "learned/reach/ctf/learned.json").stat().st_mtime_ns
    evaluate.main([*settings, "resume=true"])
    first_s, second_s, all_s = added
    assert second_s == pytest.approx(2 * first_s)  # the arm of a resumed run is at the start
    assert all_s - second_s > first_s + 0.5  # otherwise its way back counts too
    assert by_policy(tmp_path)["rrl"]["collection_min"] == pytest.approx(all_s / 60, abs=0.001)
    assert (tmp_path / "learned/reach/ctf/learned.json").stat().st_mtime_ns == finished


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("policy=bc task=stack", "a demonstration of one stage"),
        ("policy=servo learned=RUN", "learned=DIR is for"),
        ("policy=ctf learned=nowhere", "nowhere is not a folder"),
        ("policy=ctf learned=RUN seed=1", r"holds no ctf .* from another \(task reach, seed 0"),
        ("policy=ctf ctf.minutes=0", "ctf.minutes"),
    ],
)
def test_refusals_come_before_anything_is_written(run, tmp_path, settings, message):
    given = [each.replace("RUN", str(run)) for each in settings.split()]
    with pytest.raises(ShowonceError, match=message):
        evaluate.main([*SMALL, *given, f"out={tmp_path / 'out'}"])
    assert not (tmp_path / "out").exists()


def test_a_damaged_or_missing_showing_is_named(run, tmp_path):
    demo = shutil.copytree(run / "demonstrations/reach", tmp_path / "demo")
    settings = [*SMALL, "policy=bc", f"demo={demo}", f"out={tmp_path / 'out'}"]
    (demo / "from-start/00003.jpg").unlink()
    with pytest.raises(ShowonceError, match=r"00003\.jpg"):
        evaluate.main(settings)
    index = json.loads((demo / "demonstration.json").read_text())
    del index["from_start"]
    (demo / "demonstration.json").write_text(json.dumps(index))
    with pytest.raises(ShowonceError, match="begins at the bottleneck"):
        evaluate.main(settings)
