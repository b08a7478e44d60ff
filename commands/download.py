"""Caches every pretrained model, and Blender, so that nothing needs the internet afterwards."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from ..configs.loader import check_choice, load_settings
from ..core.errors import ShowonceError
from ..core.pretrained import PRETRAINED

_BLENDER = "blender"
_S3D = "s3d"  # no default or preset needs it, and a mirror of the hub does not serve it


@dataclass
class DownloadSettings:
    skip: list[str] = field(default_factory=list)  # models to leave out, such as xclip,s3d
    also: list[str] = field(default_factory=list)  # your own hub models; s3d makes that a must

    def __post_init__(self) -> None:
        for name in self.skip:
            check_choice("skip", name, [*PRETRAINED, _BLENDER])


def _size_mb(path: Path) -> float:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path])) / 1e6


def main(argv: Sequence[str]) -> None:
    settings = load_settings(DownloadSettings, argv)
    from ..datagen.blender.environment import blender_python
    from ..networks.hub import hub_folder, s3d_file  # slow, so after the refusals

    listed = [name for name in PRETRAINED if name not in settings.skip]
    failures = {}
    for name in dict.fromkeys([*listed, *settings.also]):
        source = PRETRAINED[name].source if name in PRETRAINED else name
        try:
            path = s3d_file() if name == _S3D else hub_folder(source)
        except ShowonceError as error:  # one host may be blocked while the other answers
            failures[name] = f"{name}: {source}: {str(error.__cause__).strip()}".partition("\n")[0]
        else:
            print(f"{name:<10} {_size_mb(path):5.0f} MB  {path}")
    if _BLENDER not in settings.skip and find_spec("uv"):  # which the datagen extra brings
        try:
            print(f"{_BLENDER:<20} {blender_python()}")
        except ShowonceError as error:
            failures[_BLENDER] = f"{_BLENDER}: {error}".partition("\n")[0]
    _conclude(failures, settings)


def _conclude(failures: dict[str, str], settings: DownloadSettings) -> None:
    if failures.keys() == {_S3D} and _S3D not in settings.also:
        print(
            f"Warning: not cached: {failures[_S3D]}\nOnly features=kinetics needs it. For that, "
            "run this again where its host answers, or give a copy of the file as backbone=FILE.",
            file=sys.stderr,
        )
    elif failures:
        lines = "".join(f"  {line}\n" for line in failures.values())
        advice = "Check their names and the connection, and run this again"
        if failures.keys().isdisjoint(settings.also):
            advice = f"Try again, or do without them: skip={','.join([*settings.skip, *failures])}"
        raise ShowonceError(f"All are cached but these:\n{lines}{advice}.")
    print("The models with a size above now load with no internet.")
