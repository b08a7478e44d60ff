"""The saved labels: a CSV file that an importer reads, rewritten whole after every edit."""

import csv
import hashlib
import io
import re
import unicodedata
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.errors import ShowonceError
from ..core.files import write_atomically
from ..core.spreadsheets import read_table

FORMAT_VERSION = 1
MAX_NAME_LENGTH = 80
_TITLE = "# showonce labels format"
_UNDO_STEPS = 500

type Cells = dict[str, str]


class Sheet:
    """Rows of text, with undo. Changes that another program makes to the file are taken up."""

    def __init__(self, path: Path, columns: Sequence[str], headings: Mapping[str, str]) -> None:
        """`headings` are the importer's, so that both read the file alike."""
        self.path, self._columns, self._headings = path, columns, headings
        self.rows: list[Cells] = []
        self._content = b""
        self._undone: list[list[Cells]] = []
        self._past: deque[list[Cells]] = deque(maxlen=_UNDO_STEPS)
        self._is_ours = True
        self.refresh()
        self.was_changed_outside = False  # since it was opened

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def refresh(self) -> None:
        content = self.path.read_bytes() if self.path.exists() else b""
        if content != self._content:
            self.rows = self._read(content) if content else []
            self._content, self._is_ours = content, content in (b"", self._encode(self.rows))
            self.was_changed_outside = True
            self._past.clear()
            self._undone.clear()

    def save(self, rows: Sequence[Cells]) -> None:
        before, rows = self.rows, [self._complete(row) for row in rows]
        if rows != before:
            self._write(rows)
            self._past.append(before)
            self._undone.clear()

    def undo(self) -> None:
        if self._past:
            before = self.rows
            self._write(self._past[-1])
            self._past.pop()
            self._undone.append(before)

    def redo(self) -> None:
        if self._undone:
            before = self.rows
            self._write(self._undone[-1])
            self._undone.pop()
            self._past.append(before)

    def _complete(self, row: Cells) -> Cells:
        return {column: row.get(column, "") for column in self._columns}

    def _read(self, content: bytes) -> list[Cells]:
        stated = re.search(rf"{_TITLE} (\d+)".encode(), content[:1000])
        if stated and (version := int(stated[1])) != FORMAT_VERSION:
            raise ShowonceError(f"{self.path} has format version {version}. Upgrade showonce.")
        if content == self._encode([]):
            return []
        patterns = {column: column for column in self._columns} | dict(self._headings)
        rows = read_table(self.path, patterns, self._columns[:3]).rows
        for row in rows:
            if lost := [
                name for name in row.cells if row.cells[name] and name not in self._columns
            ]:
                raise ShowonceError(
                    f"{self.path}, row {row.number}: the page cannot keep the column {lost[0]}. "
                    "Rename the file; `showonce import` still reads it."
                )
        return [self._complete(row.cells) for row in rows]

    def _encode(self, rows: Sequence[Cells]) -> bytes:
        text = io.StringIO()
        text.write(f"{_TITLE} {FORMAT_VERSION}\r\n")
        writer = csv.DictWriter(text, self._columns)
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue().encode("utf-8-sig")  # the mark tells Excel the encoding

    def _write(self, rows: list[Cells]) -> None:
        if not self._is_ours:  # it may hold notes or columns that the rows do not
            digest = hashlib.sha256(self._content).hexdigest()[:8]
            write_atomically(self.path.with_suffix(f".edited-{digest}.csv"), self._content)
        content = self._encode(rows)
        write_atomically(self.path, content)
        self.rows, self._content, self._is_ours = rows, content, True


def checked_name(text: object) -> str:
    """The name of an object, class or task, which a spreadsheet will show as it is."""
    name = " ".join(text.split()) if isinstance(text, str) else ""
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise ShowonceError(f"Give a name of 1 to {MAX_NAME_LENGTH} characters.")
    if name[0] in "=+-@#" or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise ShowonceError("A name cannot start with = + - @ or #, or hold a control character.")
    return name


def path_cell(name: str) -> str:
    """A relative path that no spreadsheet takes for a formula, and no reader trims."""
    return (name if name[0].isalnum() else f"./{name}") + "/" * name[-1].isspace()


def cell_path(cell: str) -> str:
    return cell.replace("\\", "/").removeprefix("./").removesuffix("/")
