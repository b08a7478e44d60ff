"""Finding users' videos, and naming them."""

import unicodedata
from collections.abc import Callable
from pathlib import Path

from ...core.errors import ShowonceError

VIDEO_SUFFIXES: tuple[str, ...] = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".3gp")
VIDEO_SUFFIXES += (".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv", ".mxf")


def name_of(path: Path, folder: Path) -> str:
    """`anna/take1.mp4` is `anna_take1`, since the field's layout has no subfolders."""
    inside = path.is_relative_to(folder) and ".." not in path.relative_to(folder).parts
    return "_".join(path.relative_to(folder).with_suffix("").parts) if inside else path.stem


def find_videos(source: Path) -> dict[str, Path]:
    """One video, or those anywhere in a folder, by name."""
    if not source.is_dir():
        return {source.stem: source}
    found: dict[str, Path] = {}
    for path in sorted(source.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(source).parts)
        if path.suffix.lower() in VIDEO_SUFFIXES and not hidden:
            claim_name(found, name_of(path, source), path)
    if not found:
        raise ShowonceError(f"{source} holds no files that end in {', '.join(VIDEO_SUFFIXES)}.")
    return found


def claim_name(found: dict[str, Path], name: str, path: Path) -> None:
    if found.setdefault(name, path) != path:
        raise ShowonceError(f"{found[name]} and {path} would both be called {name}. Rename one.")


def spellings_in(folder: Path) -> dict[str, list[Path]]:
    """Its files, by their folded names with and without the suffix."""
    files: dict[str, list[Path]] = {}
    for file in sorted(folder.glob("*")):
        for name in {folded(file.name), folded(file.stem)}:
            files.setdefault(name, []).append(file)
    return files


def locate(
    written: str,
    folder: Path,
    suffixes: tuple[str, ...] = VIDEO_SUFFIXES,
    noun: str = "video",
    listing: Callable[[Path], dict[str, list[Path]]] = spellings_in,
) -> Path:
    """The file that a person means, who may have left off its suffix or changed its case.

    For thousands of names, give a cached `listing`.
    """
    path = folder / written.replace("\\", "/")
    if path.is_file():
        return path
    named = listing(path.parent).get(folded(path.name), [])
    matches = [file for file in named if file.suffix.lower() in suffixes]
    if len(matches) > 1:
        raise ShowonceError(f"{written} could be {' or '.join(m.name for m in matches)}.")
    if not matches:
        raise ShowonceError(f"there is no {noun} {path}. Correct the name, or give {noun}s=DIR.")
    return matches[0]


def folded(text: str) -> str:
    """Equal for spellings that differ in case, a full stop, or how their letters are stored."""
    return unicodedata.normalize("NFKC", text).casefold().rstrip(".")


def name_key(name: str) -> str:
    """Equal for spellings of the name of one task or object."""
    return " ".join(folded(name).split())
