"""Labels each frame of new videos with an action, in files that `showonce score` reads."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from omegaconf import MISSING

from ..configs.loader import load_settings
from ..core.actions import segments_of
from ..core.arrays import Array
from ..core.errors import ShowonceError
from ..core.files import write_atomically
from ..core.label_files import read_bundle
from ..datagen.importers.video_files import find_videos
from ..experiments.run_folder import require_unused
from ..perception.settings import FEATURE_KINDS
from .arguments import name_bare_argument

if TYPE_CHECKING:
    from ..networks.actions.predictor import ActionPredictor


@dataclass
class LabellingSettings:
    videos: Path = MISSING  # a video, a .npy file of features, or a folder of either
    out: Path = MISSING  # a new or empty folder, which gets NAME.txt for each video
    weights: Path | None = None  # a training run or its .safetensors; default: the shipped ones
    bundle: Path | None = None  # only the videos that this lists, such as test.split1.bundle
    steps: int | None = None  # sampling steps; default: those stored with the weights
    backbone: Path | None = None  # the S3D weights that made the training features, if any


def main(argv: Sequence[str]) -> None:
    settings = load_settings(LabellingSettings, name_bare_argument(argv, "videos"))
    require_unused(settings.out)
    files = _checked_files(settings)
    from ..networks.actions.predictor import ActionPredictor  # slow, so after the refusals

    predictor = ActionPredictor(settings.weights)
    features_of = _feature_reader(files, predictor, settings.backbone)
    for name, path in files.items():
        labels = predictor(features_of(path), settings.steps).argmax(1)
        settings.out.mkdir(parents=True, exist_ok=True)
        text = "".join(f"{predictor.classes[label]}\n" for label in labels)
        write_atomically(settings.out / f"{name}.txt", text.encode())
        print(name, *_segment_lines(labels, predictor), sep="\n")
    print(f"Wrote a label for each frame, at {predictor.rate_hz:g} Hz, to {settings.out}")


def _checked_files(settings: LabellingSettings) -> dict[str, Path]:
    from ..core.video import probe_clip

    source = settings.videos
    files = {path.stem: path for path in sorted(source.glob("[!.]*.npy"))}
    files = files or find_videos(source)
    if settings.bundle is not None:
        names = read_bundle(settings.bundle)
        if missing := next((name for name in names if name not in files), None):
            raise ShowonceError(f"{settings.bundle} lists {missing}, which is not in {source}.")
        files = {name: files[name] for name in names}
    for path in files.values():
        if path.suffix != ".npy":
            probe_clip(path)
    return files


def _feature_reader(
    files: dict[str, Path], predictor: ActionPredictor, backbone: Path | None
) -> Callable[[Path], Array]:
    """Gives features of the kind that the weights were trained on."""
    from ..core.video import probe_clip
    from ..perception.features.extractors import feature_extractor
    from ..perception.features.precomputed import FOREIGN_KIND, PrecomputedFeatures

    first, wanted = next(iter(files.values())), predictor.feature_kind
    trained = f"{predictor.weights} was trained on {wanted} features"
    if first.suffix == ".npy":
        stored = PrecomputedFeatures(first.parent)
        if stored.kind != wanted and FOREIGN_KIND not in (stored.kind, wanted):
            raise ShowonceError(f"{trained}, but {first.parent} holds {stored.kind} features.")
        stored.orient_by_size(list(files), predictor.feature_size)
        return stored
    if (kind := wanted.partition(":")[0]) not in FEATURE_KINDS:
        raise ShowonceError(f"{trained}. Give .npy files made the same way, not videos.")
    extractor = feature_extractor(kind, backbone)
    if extractor.kind != wanted:
        raise ShowonceError(f"{trained}, not {extractor.kind}. Give the backbone= that made them.")
    for path in files.values():
        probe_clip(path, extractor.max_duration_s)
    return extractor


def _segment_lines(labels: Array, predictor: ActionPredictor) -> Iterator[str]:
    for segment in segments_of(labels):
        start_s, end_s = segment.start / predictor.rate_hz, segment.end / predictor.rate_hz
        yield f"  {start_s:7.2f} to {end_s:7.2f} s  {predictor.classes[segment.label]}"
