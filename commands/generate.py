"""Renders a data set into shards. Repeat the command to continue a run that was stopped."""

from collections.abc import Sequence

from ..configs.loader import load_settings
from ..datagen.generate import generate
from ..datagen.settings import GenerateSettings


def main(argv: Sequence[str]) -> None:
    settings = load_settings(GenerateSettings, argv)
    manifest = generate(settings)
    print(f"{manifest.samples} scenes in {len(manifest.shards)} shards: {settings.out}")
