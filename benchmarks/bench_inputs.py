"""The inputs of `make bench`, made from a seed. Each is made on first use, and then kept."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import count, cycle, islice
from pathlib import Path

import cv2
import numpy as np

from showonce.core.actions import ACTION_RATE_HZ
from showonce.core.geometry import intrinsics, make_pose
from showonce.core.images import resize, write_image
from showonce.core.video import read_frames, write_video

# The arguments of `showonce generate`, apart from the count.
KINDS = {
    "pairs": "kind=pairs",
    "episodes": "kind=episodes renderer=mujoco",
    "videos": "kind=videos renderer=mujoco features=none width_px=320 height_px=240",
}
BOARD = "chessboard:9x6:0.025"
CLIP_S = 6
_CLASSES, _FEATURES, _FRAMES = 11, 2048, 440  # as in GTEA


def showonce(*words: object) -> list[str]:
    return [sys.executable, "-m", "showonce", *map(str, words)]


@dataclass(frozen=True)
class Inputs:
    folder: Path
    seed: int

    def data(self, kind: str, samples: int) -> Path:
        """`showonce generate` continues a data set, so a finished one costs nothing."""
        out = self.data_folder(kind, samples)
        subprocess.run(showonce(*self.generate(kind, samples)), check=True, capture_output=True)
        return out

    def data_folder(self, kind: str, samples: int) -> Path:
        return self.folder / f"{kind}-{samples}"

    def generate(self, kind: str, samples: int) -> list[str]:
        out = f"out={self.data_folder(kind, samples)}"
        return ["generate", *KINDS[kind].split(), f"count={samples}", f"seed={self.seed}", out]

    def wrist_photos(self, width_px: int) -> Path:
        """reference.jpg, with the object in the middle, and image.jpg."""

        def make(folder: Path) -> None:
            from showonce.sim.settings import Imperfections
            from showonce.sim.setup import Origin, build_setup
            from showonce.trials.scripted import demonstrate
            from showonce.trials.simulated import trial_world

            origin = Origin("grasp", self.seed)
            setup = build_setup(origin, Imperfections(wrist_width_px=1280))
            _write(folder / "reference.jpg", demonstrate(setup, origin).stages[0].image, width_px)
            with closing(trial_world(setup, origin.trial_rng(self.seed, 0), True)) as world:
                live = world.scene.image(world.camera_view(world.snapshot()))
            _write(folder / "image.jpg", live, width_px)

        return self._kept(f"wrist-{width_px}", make)

    def bin_photos(self, width_px: int) -> Path:
        """demo/, with three keyframes, and image.jpg."""

        def make(folder: Path) -> None:
            from showonce.sim.settings import Imperfections
            from showonce.sim.setup import Origin
            from showonce.trials.sorting import SortStaging, read_recorded_keyframes

            origin = Origin("sort", self.seed)
            staging = SortStaging(origin, Imperfections())
            staging.record(folder)
            (folder / "demo").mkdir()
            for index, keyframe in enumerate(read_recorded_keyframes(folder)):
                _write(folder / f"demo/{index}.jpg", keyframe, width_px)
            with closing(staging.trial_world(origin.trial_rng(self.seed, 0))) as world:
                _write(folder / "image.jpg", world.close_up_image(0, 1), width_px)

        return self._kept(f"bins-{width_px}", make)

    def clip(self, repeats: int) -> Path:
        """A person moves an object in about CLIP_S seconds. Repeats play it back and forth."""

        def repeat(folder: Path) -> None:
            frames = list(read_frames(self.clip(1), ACTION_RATE_HZ))
            there_and_back = islice(cycle(frames + frames[::-1]), repeats * len(frames))
            write_video(folder / "clip.mp4", there_and_back, ACTION_RATE_HZ)

        return self._kept(f"clip-{repeats}", self._film if repeats == 1 else repeat) / "clip.mp4"

    def field_set(self, videos: int) -> Path:
        """Features and frame labels in the field's layout, at GTEA's size."""

        def make(folder: Path) -> None:
            rng = np.random.default_rng(self.seed)
            looks = rng.normal(size=(_FEATURES, _CLASSES))
            for part in ("features", "groundTruth"):
                (folder / part).mkdir()
            for video in range(videos):
                labels = np.repeat(rng.permutation(2 * _CLASSES) % _CLASSES, _FRAMES // 22)
                features = looks[:, labels] + rng.normal(size=(_FEATURES, len(labels)))
                np.save(folder / f"features/{video}.npy", features.astype(np.float32))
                lines = "".join(f"action{label}\n" for label in labels)
                (folder / f"groundTruth/{video}.txt").write_text(lines)

        return self._kept(f"field-{videos}", make)

    def imported(self, videos: int) -> Path:
        def make(folder: Path) -> None:
            command = showonce("import", f"dataset={self.field_set(videos)}", f"out={folder}")
            subprocess.run(command, check=True, capture_output=True)

        return self._kept(f"imported-{videos}", make)

    def tracks(self, frames: int) -> Path:
        """Features of the kind that the shipped action model reads."""
        from showonce.perception.features.extractors import feature_extractor

        def make(folder: Path) -> None:
            features = feature_extractor("tracks")(self.clip(1))
            np.save(folder / "clip.npy", np.resize(features, (frames, features.shape[1])).T)

        return self._kept(f"tracks-{frames}", make)

    def board_photos(self, width_px: int) -> Path:
        """Fifteen views of BOARD."""

        def make(folder: Path) -> None:
            rng, size_px = np.random.default_rng(self.seed), (width_px, width_px * 3 // 4)
            squares = np.pad(np.indices((7, 10)).sum(0) % 2 * 255, 1, constant_values=255)
            board = np.kron(squares, np.ones((100, 100))).astype(np.uint8)
            board_from_px = np.array([[0.00025, 0, -0.15], [0, 0.00025, -0.1125], [0, 0, 1]])
            for index in range(15):
                place_m = (*rng.uniform(-0.06, 0.06, 2), rng.uniform(0.45, 0.55))
                pose = make_pose(place_m, rng.uniform(-0.5, 0.5, 3))
                warp = intrinsics(*size_px, 0.9) @ pose[:3, [0, 1, 3]] @ board_from_px
                photo = cv2.warpPerspective(board, warp, size_px, borderValue=150)
                write_image(folder / f"{index}.jpg", np.dstack([photo] * 3))

        return self._kept(f"board-{width_px}", make)

    def _film(self, folder: Path) -> None:
        film_of_length(self.seed, CLIP_S, folder / "clip.mp4")

    def _kept(self, name: str, make: Callable[[Path], None]) -> Path:
        folder, partial = self.folder / name, self.folder / f"{name}-partial"
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            make(partial)
            partial.rename(folder)
        return folder


def film_of_length(seed: int, length_s: float, path: Path) -> tuple[int, int]:
    """Films the first random performance of the wanted length. Gives its frames and moves."""
    from showonce.datagen.assets import Assets
    from showonce.datagen.videos.backdrop import random_backdrop
    from showonce.datagen.videos.filming import film
    from showonce.datagen.videos.sampling import random_performance
    from showonce.datagen.videos.truth import truth_of
    from showonce.sim.scene_renderer import MujocoRenderer

    for index in count():
        rng = np.random.default_rng([seed, index])
        truth = truth_of(performance := random_performance(rng, cut_share=0))
        if truth.moves and abs(len(truth.actions) / ACTION_RATE_HZ - length_s) < 0.5:
            break
    backdrop = random_backdrop(rng, Assets(), performance.table)
    film(performance, backdrop, MujocoRenderer(), rng, path)
    return len(truth.actions), len(truth.moves)


def _write(path: Path, image: np.ndarray, width_px: int) -> None:
    write_image(path, resize(image, width_px, width_px * 3 // 4))
