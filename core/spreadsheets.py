"""Tables as spreadsheets save them: any separator, title rows, and columns in any order."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import ShowonceError

MAX_FILE_BYTES = 20_000_000
_MAX_LISTED = 10


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet counts
    cells: dict[str, str]  # by column, without stray spaces


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    separator: str


def read_table(path: Path, headings: Mapping[str, str], required: Sequence[str]) -> Table:
    """The rows under the first one that names the `required` columns.

    `headings` has for each column a pattern that its heading matches, as lower-case words.
    """
    text = _text(path)
    nearest: dict[str, list[int]] = {}
    for separator in ",;\t|":
        records = _records(path, text, separator)
        for index, record in enumerate(records):
            columns = _columns(record, headings)
            if all(name in columns for name in required):
                return Table(_rows(path, records, index, columns), separator)
            nearest = max(nearest, columns, key=len)
    missing = ", ".join(name for name in required if name not in nearest)
    raise ShowonceError(
        f"{path} has no column headed {missing}. It needs a row of headings: {','.join(required)}"
    )


def refuse_rows(path: Path, problems: Sequence[str]) -> None:
    """Raises with several problems at once, so that they can be mended in one go."""
    if problems:
        more = [f"and {len(problems) - _MAX_LISTED} more."] if len(problems) > _MAX_LISTED else []
        raise ShowonceError("\n  ".join([f"In {path}:", *problems[:_MAX_LISTED], *more]))


def _text(path: Path) -> str:
    if not path.is_file():
        raise ShowonceError(f"{path} is not a file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ShowonceError(f"{path} is over {MAX_FILE_BYTES:,} bytes, too large for a table.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ShowonceError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error


def _records(path: Path, text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        return [[cell.strip() for cell in record] for record in reader]
    except csv.Error as error:
        raise ShowonceError(f"{path}, line {reader.line_num}, is not CSV: {error}.") from error


def _columns(record: list[str], headings: Mapping[str, str]) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for index, cell in enumerate(record):
        words = " ".join(re.findall(r"[^\W_]+", cell.casefold()))
        for name, pattern in headings.items():
            if re.fullmatch(pattern, words):
                columns.setdefault(name, []).append(index)
    return columns


def _rows(
    path: Path, records: list[list[str]], header_index: int, columns: dict[str, list[int]]
) -> list[Row]:
    header, rows, problems = records[header_index], [], []
    for name, indices in columns.items():
        if len(indices) > 1:
            both = " and ".join(repr(header[index]) for index in indices)
            problems.append(f"row {header_index + 1}: {both} could each be the {name}. Keep one.")
    for number, record in enumerate(records[header_index + 1 :], header_index + 2):
        filled = [cell for cell in record if cell]
        if not filled or record == header or (len(filled) == 1 and filled[0].startswith("#")):
            continue
        if any(record[len(header) :]):
            problems.append(
                f"row {number}: there are more cells than headings. "
                "Put quotes around a cell that holds the separator."
            )
        record += [""] * len(header)
        rows.append(Row(number, {name: record[indices[0]] for name, indices in columns.items()}))
    refuse_rows(path, problems)
    if not rows:
        raise ShowonceError(f"{path} has no rows under its headings.")
    return rows


def as_text(value: object) -> object:
    """A cell to write: a spreadsheet would run text that begins like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
