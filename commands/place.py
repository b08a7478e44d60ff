"""Finds, in a new photo, the bin into which a demonstration put something."""

from collections.abc import Sequence

from ..configs.loader import load_settings
from ..experiments.placing_settings import PlaceSettings


def main(argv: Sequence[str]) -> None:
    settings = load_settings(PlaceSettings, argv)
    from ..experiments.placing import place  # slow, so after the refusals

    place(settings)
