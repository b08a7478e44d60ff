"""What the three kinds of labelling share."""

import math
import shlex
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..core.errors import ShowonceError
from ..datagen.importers.video_files import name_key
from .media import Media
from .sheet import Cells, Sheet, cell_path, checked_name

type Json = dict[str, Any]
type Edit = Callable[[str, Json], None]  # takes the item, and what the page sent


class Job(ABC):
    """Labels of one kind on the items (photos, clips or demonstrations) of a folder."""

    kind: str  # of `showonce import`
    folder_key: str  # its setting for the folder of the originals
    item_column: str
    name_column: str

    def __init__(self, media: Media, sheet: Sheet, items: list[str]) -> None:
        self.media, self.sheet, self.items = media, sheet, items

    @abstractmethod
    def describe(self, item: str) -> Json:
        """What the page shows of one item."""

    @abstractmethod
    def picture(self, item: str, index: int) -> bytes:
        """A JPEG of the item, or of one of its frames."""

    @abstractmethod
    def edits(self) -> Mapping[str, Edit]:
        """By the name that the page gives them. Each saves the sheet once."""

    @abstractmethod
    def advice(self) -> list[str]:
        """What is still lacking for an import."""

    def item_of(self, row: Cells) -> str:
        return cell_path(row[self.item_column])

    def parted(self, item: str) -> tuple[list[Cells], list[Cells]]:
        """The item's rows, and all others."""
        own: list[Cells] = []
        others: list[Cells] = []
        for row in self.sheet.rows:
            (own if self.item_of(row) == item else others).append(row)
        return own, others

    def spelling(self, text: object) -> str:
        """A name as it is already spelled, since the importers ignore case."""
        name = checked_name(text)
        return next((x for x in self.names() if name_key(x) == name_key(name)), name)

    def names(self) -> Counter[str]:
        return Counter(filter(None, (row[self.name_column] for row in self.sheet.rows)))

    def overview(self) -> Json:
        counts = Counter(map(self.item_of, self.sheet.rows))
        lost = sorted(counts.keys() - self.items)
        return {
            "items": [[item, counts[item]] for item in self.items],
            "names": list(self.names().items()),
            "canUndo": self.sheet.can_undo,
            "canRedo": self.sheet.can_redo,
            "advice": [f"{item} has labels, but is not there." for item in lost] + self.advice(),
            "command": self.import_command(),
        }

    def import_command(self) -> str:
        words = ["showonce", "import", f"kind={self.kind}", f"labels={self.sheet.path}"]
        if not self.sheet.path.parent.samefile(self.media.folder):
            words.append(f"{self.folder_key}={self.media.folder}")
        return shlex.join([*words, f"out={Path('data', f'own-{self.kind}')}"])

    def apply(self, action: str, item: str, request: Json) -> str:
        """Makes an edit, and returns the item to show: after an undo, the one that changed."""
        if action in ("undo", "redo"):
            before = self._row_set()
            self.sheet.undo() if action == "undo" else self.sheet.redo()
            changed = {self.item_of(dict(row)) for row in before ^ self._row_set()}
            return item if item in changed else min(changed & set(self.items), default=item)
        edits = {"rename": self._rename, **self.edits()}
        if action not in edits:
            raise ShowonceError(f"There is no edit {action}. Reload the page.")
        edits[action](item, request)
        return item

    def _row_set(self) -> set[tuple[tuple[str, str], ...]]:
        return {tuple(row.items()) for row in self.sheet.rows}

    def _rename(self, _item: str, request: Json) -> None:
        old, new, column = request.get("name"), checked_name(request.get("to")), self.name_column
        if any(name != old and name_key(name) == name_key(new) for name in self.names()):
            raise ShowonceError(f"{new} is taken. Choose another name.")
        self.sheet.save(
            [row | {column: new} if row[column] == old else row for row in self.sheet.rows]
        )


def number(request: Json, key: str, low: float, high: float) -> float:
    value = request.get(key)
    if not (isinstance(value, int | float) and math.isfinite(value) and low <= value <= high):
        raise ShowonceError(f"{key} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value)


def pixel(request: Json, size_px: tuple[int, int]) -> tuple[int, int]:
    """The pixel under a click. The page measures from the upright picture's corner."""
    x_px, y_px = (
        min(int(number(request, key, 0, side_px)), side_px - 1)
        for key, side_px in zip("xy", size_px, strict=True)
    )
    return x_px, y_px
