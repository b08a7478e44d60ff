"""Serves a local page on which to label photos and videos. Every edit is saved at once."""

import os
import signal
import threading
import time
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from omegaconf import MISSING

from ..configs.loader import check_choice, check_range, load_settings
from ..core.errors import ShowonceError
from .arguments import name_bare_argument


@dataclass
class LabelSettings:
    folder: Path = MISSING  # of photos and videos; may also be given bare: showonce label DIR
    out: Path | None = None  # where the labels go; default: that folder
    port: int = 8321  # on 127.0.0.1; 0 takes a free one
    browser: bool = True  # open the page, if this computer has a display
    outliner_px: int = 1024  # the size at which SAM sees a photo; 512 is quicker and coarser

    def __post_init__(self) -> None:
        check_range("port", self.port, 0, 65535)
        check_choice("outliner_px", str(self.outliner_px), ("512", "1024"))


def main(argv: Sequence[str]) -> None:
    settings = load_settings(LabelSettings, name_bare_argument(argv, "folder"))
    from ..labelling.media import Media
    from ..labelling.server import HOST, serving

    media, out = Media(settings.folder), settings.out or settings.folder
    if out.exists() and not os.access(out, os.W_OK):
        raise ShowonceError(f"Cannot write in {out}. Give out=DIR for the labels.")
    for name in media.skipped:
        print(f"Skipped {name!r}, which a table cannot name. Rename it.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        serving(media, out, settings.port, settings.outliner_px) as (link, port, jobs),
        suppress(KeyboardInterrupt),
    ):
        print(f"Open {link}")
        print(f"From another computer, first run: ssh -L {port}:{HOST}:{port} THIS_COMPUTER")
        print("Every edit is saved at once. Ctrl-C stops.", flush=True)
        if settings.browser and _has_display():
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        while True:
            time.sleep(1)
    for job in jobs:
        if job.sheet.rows:
            print(f"Next: {job.import_command()}")


def _has_display() -> bool:
    """Without one, a text browser might take over the terminal."""
    is_desktop = os.uname().sysname == "Darwin" and "SSH_CONNECTION" not in os.environ
    return is_desktop or not {"DISPLAY", "WAYLAND_DISPLAY"}.isdisjoint(os.environ)
