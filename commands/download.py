"""Caches every pretrained model, so that nothing needs the internet afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..configs.loader import check_choice, load_settings
from ..core.errors import ShowonceError
from ..core.pretrained import PRETRAINED


@dataclass
class DownloadSettings:
    skip: list[str] = field(default_factory=list)  # models to leave out, such as xclip,s3d
    also: list[str] = field(default_factory=list)  # hub names of your own backbones or detectors

    def __post_init__(self) -> None:
        for name in self.skip:
            check_choice("skip", name, list(PRETRAINED))


def _size_mb(path: Path) -> float:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path])) / 1e6


def main(argv: Sequence[str]) -> None:
    settings = load_settings(DownloadSettings, argv)
    from ..networks.hub import hub_folder, s3d_file  # slow, so after the refusals

    sources = {name: each.source for name, each in PRETRAINED.items() if name not in settings.skip}
    failures = {}
    for name, source in (sources | {name: name for name in settings.also}).items():
        try:
            path = s3d_file() if name == "s3d" else hub_folder(source)
        except ShowonceError as error:  # one host may be blocked while the other answers
            failures[name] = f"{name}: {source}: {str(error.__cause__).strip()}".partition("\n")[0]
        else:
            print(f"{name:<10} {_size_mb(path):5.0f} MB  {path}")
    if failures:
        lines = "".join(f"  {line}\n" for line in failures.values())
        advice = "Check their names and the connection, and run this again"
        if failures.keys() <= sources.keys():
            advice = f"Try again, or do without them: skip={','.join([*settings.skip, *failures])}"
        raise ShowonceError(f"All are cached but these:\n{lines}{advice}.")
    print("These models now load with no internet.")
