"""Writes the features of users' videos, and their labels if any, in the field's layout."""

from pathlib import Path

from tqdm import tqdm

from ...core.errors import ShowonceError
from ...core.files import write_atomically
from ...core.video import probe_clip
from ...perception.features.extractors import FeatureExtractor, feature_extractor
from ...perception.features.precomputed import FeatureRecord, read_record, write_features
from .feature_settings import FeatureSettings
from .field_layout import FEATURES, MAPPING, TRUTH
from .own_videos import read_own_videos
from .sources import Collection
from .video_files import claim_name, find_videos


def write_feature_files(settings: FeatureSettings) -> list[Path]:
    """Checks every video first, and then makes the files that are not there yet."""
    extractor = feature_extractor(settings.features, settings.backbone)
    videos, texts = find_videos(settings.videos), {}
    for path in videos.values():
        probe_clip(path, extractor.max_duration_s)
    if settings.labels is not None:
        base = settings.videos if settings.videos.is_dir() else settings.videos.parent
        collection = read_own_videos(settings.labels, base, extractor, settings.background)
        for source in collection.sources:
            claim_name(videos, source.name, source.path)
        texts = _label_files(collection, settings.out)
    folder = settings.out / FEATURES
    record = _record(folder, extractor, videos)
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, text)
    files = [folder / f"{name}.npy" for name in videos]
    for file, video in zip(files, tqdm(videos.values(), unit="video", smoothing=0), strict=True):
        if not file.exists():
            features = extractor(video)
            record.video_bytes[file.stem] = video.stat().st_size
            record.save(folder)
            write_features(file, features)
    return files


def _record(folder: Path, extractor: FeatureExtractor, videos: dict[str, Path]) -> FeatureRecord:
    """A new record, or that of earlier features which these can join."""
    record = read_record(folder)
    if record is None:
        if any(folder.glob("[!.]*")):
            raise ShowonceError(f"{folder} holds files from elsewhere. Choose another out.")
        return FeatureRecord(extractor.kind, extractor.rate_hz)
    if record.kind != extractor.kind:
        raise ShowonceError(
            f"{folder} holds {record.kind} features, not {extractor.kind}. Choose another out."
        )
    for name, video in videos.items():
        file = folder / f"{name}.npy"
        if file.exists() and record.video_bytes.get(name) != video.stat().st_size:
            raise ShowonceError(
                f"{file} is of another video than {video}. Delete it, or choose another out."
            )
    return record


def _label_files(collection: Collection, out: Path) -> dict[Path, bytes]:
    classes = collection.classes
    lines = {out / MAPPING: [f"{number} {name}" for number, name in enumerate(classes)]}
    for source in collection.sources:
        lines[out / TRUTH / f"{source.name}.txt"] = [classes[index] for index in source.labels]
    texts = {path: "".join(f"{line}\n" for line in rows).encode() for path, rows in lines.items()}
    for path, text in texts.items():
        if path.exists() and path.read_bytes() != text:
            raise ShowonceError(f"{path} holds other labels. Delete it, or choose another out.")
    return texts
