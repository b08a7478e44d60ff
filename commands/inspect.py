"""Counts and verifies a data set, and draws a contact sheet with the labels on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omegaconf import MISSING

from ..configs.loader import check_choice, check_range, load_settings
from ..datamodules.data_sets import parse_data
from .arguments import name_bare_argument

_SHEET_NAME = "contact_sheet.png"


@dataclass
class InspectSettings:
    data: str = MISSING  # a folder or a URL; may also be given bare: showonce inspect DIR
    sheet: Path | None = None  # .png or .jpg; default: contact_sheet.png in the folder, or here
    count: int = 8  # samples on the sheet, spread over the shards

    def __post_init__(self) -> None:
        check_range("count", self.count, 1, 100)
        if self.sheet is not None:
            check_choice("sheet's suffix", self.sheet.suffix.lower(), (".png", ".jpg", ".jpeg"))


def main(argv: Sequence[str]) -> None:
    settings = load_settings(InspectSettings, name_bare_argument(argv, "data"))
    folder = parse_data([settings.data])[0].location
    sheet = settings.sheet or (folder if isinstance(folder, Path) else Path()) / _SHEET_NAME
    from ..datamodules.inspecting import inspect

    inspect(folder, sheet, settings.count)
