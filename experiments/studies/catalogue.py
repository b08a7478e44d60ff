"""Finds study files by name."""

from collections.abc import Sequence
from pathlib import Path

from ...configs.loader import CONFIGS
from ...core.errors import ShowonceError
from ..sweeps.parameters import require_known
from .study_file import StudyFile, read_study_file

SHIPPED = CONFIGS.resolve() / "studies"


def _files_in(folder: Path) -> list[Path]:
    """A name that begins with _ is of a file to include."""
    return sorted(folder.glob("[!_.]*.yaml"))


def _shipped() -> dict[str, list[Path]]:
    """By each name that stands for a paper's studies, or for one."""
    papers = {folder.name: _files_in(folder) for folder in sorted(SHIPPED.glob("*/"))}
    return papers | {_name(path): [path] for paths in papers.values() for path in paths}


def _name(path: Path) -> str:
    return f"{path.parent.name}/{path.stem}" if path.is_relative_to(SHIPPED) else path.stem


def _paths(name: str) -> list[Path]:
    shipped, path = _shipped(), Path(name).expanduser()
    if name in shipped:
        return shipped[name]
    if found := [path] if path.is_file() else _files_in(path):
        return [each.resolve() for each in found]
    if path.suffix:
        raise ShowonceError(f"{name} is not a file.")
    require_known("The list of studies", [name], shipped)
    return []


def find_studies(names: Sequence[str]) -> list[StudyFile]:
    by_name: dict[str, Path] = {}
    for path in (path for name in names for path in _paths(name)):
        if (other := by_name.setdefault(_name(path), path)) != path:
            raise ShowonceError(f"{other} and {path} would share their results. Rename one.")
    return [read_study_file(path, name) for name, path in by_name.items()]


def format_catalogue() -> str:
    lines = ["showonce study NAME runs one study, or all of a paper's. See --help."]
    for paper in (name for name in _shipped() if "/" not in name):
        studies = find_studies([paper])
        lines += ["", paper, *(f"  {study.name:<30} {study.title}" for study in studies)]
        inputs = {key: each for study in studies for key, each in study.inputs.items()}
        for key, each in inputs.items():
            lines += [f"  {key}=… is {each['about']}{' (optional)' * ('default' in each)}."]
    return "\n".join(lines)
