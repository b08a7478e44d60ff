"""Writes the features of videos as .npy files. Repeat the command to continue a stopped run."""

from collections.abc import Sequence

from ..configs.loader import load_settings
from ..datagen.importers.feature_settings import FeatureSettings
from .arguments import name_bare_argument


def main(argv: Sequence[str]) -> None:
    settings = load_settings(FeatureSettings, name_bare_argument(argv, "videos"))
    # Slow, so after the settings have been checked.
    from ..datagen.importers.feature_files import write_feature_files

    files = write_feature_files(settings)
    print(f"The {settings.features} features of {len(files)} video(s) are in {files[0].parent}")
