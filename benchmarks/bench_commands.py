"""The rows of `make bench` for the commands. Each time includes starting Python and the imports."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from bench_functions import PHOTO_WIDTHS_PX
from bench_inputs import BOARD, CLIP_S, Inputs, showonce
from bench_timing import Case, Timing, command_time, running

from showonce.configs.loader import CONFIGS
from showonce.experiments.models import MODELS

SAMPLES = (10, 100)
VIDEOS = (8, 80)


def _fresh(inputs: Inputs) -> Path:
    return Path(mkdtemp(dir=inputs.folder, prefix="out-"))


def _command(
    name: str, unit: str, sizes: tuple, words: Callable[..., Sequence[object]], out: str | None = ""
) -> Case:
    """`name` is also the start of the command line. `out` is within a new folder, if it has one."""

    def time(inputs: Inputs, size: object) -> Timing:
        to = [] if out is None else [f"out={_fresh(inputs) / out}"]
        return command_time(showonce(*name.split(), *words(inputs, size), *to))

    return Case(name, unit, sizes, time)


def _help(_: Inputs, command: str) -> Timing:
    return command_time(showonce(*command.split()[1:], "--help"))


def _mistyped(_: Inputs, line: str) -> Timing:
    return command_time(showonce(*line.split()), exit_code=2)


def _generate(kind: str, inputs: Inputs, samples: int) -> Timing:
    shutil.rmtree(inputs.data_folder(kind, samples), ignore_errors=True)
    return command_time(showonce(*inputs.generate(kind, samples)))


def _epoch(kind: str, inputs: Inputs, samples: int) -> list[str]:
    data = inputs.imported(samples) if kind == "videos" else inputs.data(kind, samples)
    return [f"data={data}", "trainer.max_epochs=1"]


def _sweep(inputs: Inputs, runs: int) -> list[object]:
    data = inputs.data("pairs", SAMPLES[0])
    return [
        CONFIGS / "sweeps/servoer.yaml",
        f"run_cap={runs}",
        f"data={data}",
        "trainer.max_steps=5",
    ]


def _study(inputs: Inputs, trials: int) -> list[str]:
    return ["wrist_tasks=grasp", f"gain_poses={trials}", f"gains.seed={inputs.seed}"]


def _trials(inputs: Inputs, trials: int) -> list[str]:
    return [f"trials={trials}", f"seed={inputs.seed}"]


def _segment(inputs: Inputs, width_px: int) -> list[str]:
    folder = inputs.wrist_photos(width_px)
    return [f"reference={folder}/reference.jpg", f"image={folder}/image.jpg"]


def _place(inputs: Inputs, width_px: int) -> list[str]:
    folder = inputs.bin_photos(width_px)
    return [f"demo={folder}/demo", f"image={folder}/image.jpg"]


def _of_model(_: Inputs, model: str) -> list[str]:
    return [f"model={model}"]


def _clip(inputs: Inputs, length_s: int) -> list[Path]:
    return [inputs.clip(length_s // CLIP_S)]


def _score(inputs: Inputs, videos: int) -> list[str]:
    labels = inputs.field_set(videos) / "groundTruth"
    return [f"truth={labels}", f"predictions={labels}"]


def _label(inputs: Inputs, width_px: int) -> Timing:
    photos = shutil.copytree(inputs.wrist_photos(width_px), _fresh(inputs) / "photos")
    with running(
        showonce("label", photos, "browser=false", "port=0"), photos.parent / "log", "http://"
    ) as took:
        return took


def _rehearsal(inputs: Inputs, width_px: int, folder: Path) -> AbstractContextManager[Timing]:
    words = [f"seed={inputs.seed}", f"shrink={640 // width_px}", f"out={folder}/lab"]
    return running(showonce("rehearse", "ur", *words), folder / "log", "Ready.")


def _rehearse(inputs: Inputs, width_px: int) -> Timing:
    with _rehearsal(inputs, width_px, _fresh(inputs)) as took:
        return took


def _on_stand_in(name: str, inputs: Inputs, width_px: int) -> Timing:
    with _rehearsal(inputs, width_px, folder := _fresh(inputs)):
        command = showonce(name, f"rig={folder}/lab/rig.yaml")
        if name != "teach":
            return command_time(command)
        with running([*command, f"out={folder}/demo"], folder / "teach", "Enter") as took:
            return took


_TYPOS = ("segment imgae=a.jpg", "train model=meta module.network.blokcs=3")
_CLIPS_S = (CLIP_S, 10 * CLIP_S)
CASES = [
    Case("--help", "`{}`", ("showonce", "showonce train model=meta"), _help),
    Case("a mistyped key", "`{}`", _TYPOS, _mistyped),
    Case("generate kind=pairs", "{} scenes", SAMPLES, partial(_generate, "pairs")),
    Case("generate kind=episodes", "{} tasks", SAMPLES, partial(_generate, "episodes")),
    Case("generate kind=videos", "{} clips", (2, 20), partial(_generate, "videos")),
    _command("inspect", "{} scenes", SAMPLES, lambda i, n: [i.data("pairs", n)], out=None),
    _command("import", "{} videos", VIDEOS, lambda i, n: [f"dataset={i.field_set(n)}"]),
    _command("train model=segmenter", "{} scenes", SAMPLES, partial(_epoch, "pairs")),
    _command("train model=matcher", "{} scenes", SAMPLES, partial(_epoch, "pairs")),
    _command("train model=servoer", "{} scenes", SAMPLES, partial(_epoch, "pairs")),
    _command("train model=actions", "{} videos", VIDEOS, partial(_epoch, "videos")),
    _command("train model=meta", "{} tasks", SAMPLES, partial(_epoch, "episodes")),
    _command("sweep", "{} runs", (1, 10), _sweep),
    _command("study dome/gains scale=smoke", "{} trials a row", (1, 10), _study),
    _command(
        "evaluate model=segmenter split=train",
        "{} scenes",
        SAMPLES,
        lambda inputs, samples: [f"data={inputs.data('pairs', samples)}"],
    ),
    _command("evaluate policy=servo", "{} trials", (2, 20), _trials),
    _command("evaluate policy=meta", "{} trials", (2, 20), _trials),
    _command("evaluate policy=video", "{} trials", (1, 4), _trials),
    _command("segment", "{} px", PHOTO_WIDTHS_PX, _segment),
    _command("place", "{} px", PHOTO_WIDTHS_PX, _place),
    _command("plan", "{} s", _CLIPS_S, _clip),
    _command("features", "{} s", _CLIPS_S, _clip),
    _command("actions", "{} frames", (900, 9000), lambda i, n: [f"videos={i.tracks(n)}"]),
    _command("score", "{} videos", VIDEOS, _score, out=None),
    _command(
        "calibrate",
        "15 photos, {} px",
        PHOTO_WIDTHS_PX,
        lambda inputs, width_px: [f"board={BOARD}", f"images={inputs.board_photos(width_px)}"],
        out="rig.yaml",
    ),
    Case("label, until it serves", "{} px", PHOTO_WIDTHS_PX, _label),
    _command("export format=onnx", "{}", ("servoer", "segmenter"), _of_model),
    _command("download", "cached, skip={}", ("s3d,xclip", "s3d"), lambda _, n: [f"skip={n}"], None),
    _command("workspace save=false", "{}", ("meta", ",".join(MODELS)), _of_model, out=None),
    Case("rehearse, until it serves", "{} px", (160, 640), _rehearse),
    Case("doctor", "{} px", (160, 640), partial(_on_stand_in, "doctor")),
    Case("conform", "{} px", (160, 640), partial(_on_stand_in, "conform")),
    Case("teach, until it asks", "{} px", (160, 640), partial(_on_stand_in, "teach")),
]
