"""--help and a mistyped key are answered before any slow library is imported."""

import json
import subprocess
import sys

from showonce.commands.main import COMMANDS
from showonce.configs.loader import plain, write_yaml
from showonce.core.weights_files import shipped_weights
from showonce.experiments.models import MODELS

SLOW = "torch lightning timm transformers wandb webdataset onnx optuna submitit flask fsspec"
SLOW += " cv2 scipy PIL av mujoco mink trimesh shapely bpy requests huggingface_hub"
NEEDED = {"sweep": ["file=configs/sweeps/servoer.yaml"]}  # whose runs take its config=FILE

# In one fresh process: each line's help, then a key of each group that it lists, mistyped. The
# last is also mistyped in a file.
SCRIPT = """
import contextlib, io, json, pathlib, sys
from showonce.commands.main import main

def run(*argv):
    sys.argv[1:], text = argv, io.StringIO()
    with contextlib.redirect_stdout(text), contextlib.redirect_stderr(text):
        try:
            code = main()
        except SystemExit as stop:
            code = stop.code
    print(json.dumps([argv, code, text.getvalue(), sorted(slow & set(sys.modules))]))
    return text.getvalue()

lines, slow = json.loads(sys.argv[1]), set(sys.argv[2].split())
run("--help")
for line in lines:
    rows = run(*line, "--help").splitlines()
    keys = [row.split("=")[0].strip() for row in rows if row[:2] == "  " and "=" in row]
    for key in {key.split(".")[0] if "." in key else "": key for key in keys}.values():
        run(*line, f"{key}q=1")
    pathlib.Path(f"{key}q").write_text(f"{key}q: 1")
    run(*line, f"config={key}q")
"""


def test_every_command_helps_and_names_the_nearest_key_with_no_slow_import(tmp_path):
    (tmp_path / "run").mkdir()
    write_yaml(tmp_path / "run" / "settings.yaml", plain({"model": "meta", "data": tmp_path}))
    lines = [[name, *NEEDED.get(name, [])] for name in COMMANDS]
    lines += [[name, f"model={model}"] for name in ("train", "evaluate") for model in MODELS]
    lines += [["generate", f"kind={kind}"] for kind in ("videos", "episodes")]
    lines += [["import", f"kind={kind}"] for kind in ("pairs", "episodes")]
    lines += [["evaluate", "rig=unread.yaml"], ["train", "resume=run"]]
    lines += [["train", "model=servoer", f"weights={shipped_weights('servoer')}"]]
    program = [sys.executable, "-c", SCRIPT, json.dumps(lines), SLOW]
    result = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    mistyped = set()
    for argv, code, text, slow in map(json.loads, result.stdout.splitlines()):
        assert not slow, argv
        if argv[-1] == "--help":
            assert code == 0 and "key=value" in text, (argv, text)
        else:
            key = argv[-1].removeprefix("config=").removesuffix("=1").removesuffix("q")
            assert code == 2 and f"no setting {key}q. The nearest is {key} " in text, (argv, text)
            mistyped.add(tuple(argv[:-1]))
    assert mistyped == set(map(tuple, lines))


def test_training_refuses_a_wrong_path_with_no_slow_import(tmp_path, numbered_data):
    numbered_data([1])
    script = SCRIPT.partition("lines, slow =")[0] + (
        "slow = set(sys.argv[2].split())\n"
        "for line in json.loads(sys.argv[1]): run('train', 'model=servoer', *line.split())"
    )
    slips = {
        "data=data out=data": "continue a training run with resume=data",
        "data=absent out=run": "absent/manifest.json does not exist",
        "data=data out=run": "holds kind=numbers, but kind=pairs is needed",
        "data=my data out=run": "Quote a value that has spaces",
        "lr=0.1": "The nearest is module.optimiser.learning_rate",
    }
    program = [sys.executable, "-c", script, json.dumps(list(slips)), SLOW]
    result = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)
    answers = map(json.loads, result.stdout.splitlines())
    for message, (_, code, text, slow) in zip(slips.values(), answers, strict=True):
        assert code == 2 and message in text and not slow, text
