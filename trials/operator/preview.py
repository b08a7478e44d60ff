"""The live picture: coarse in the terminal, and in full on a page that SSH can forward."""

import os
import secrets
import threading
import time
from contextlib import ExitStack, suppress
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from ...core.arrays import Image
from ...core.errors import ShowonceError
from ...core.images import encode_jpeg, resize
from .console import Console
from .settings import PreviewSettings

_TERMINAL_PERIOD_S = 0.25
_MAX_COLUMNS = 96
_TEXT_ROWS = 10  # left for the questions
_PAGE = b"""<!doctype html><meta charset="utf-8"><title>showonce</title>
<body style="margin:0;background:#111">
<img alt="The camera's picture" style="width:100vw;height:99vh;object-fit:contain">
<script>
const picture = document.images[0], next = () => picture.src = "frame.jpg?" + Date.now();
picture.onload = () => setTimeout(next, 100);
picture.onerror = () => setTimeout(next, 1000);
next();
</script>"""


@cache
def _palette() -> KDTree:
    """Colours 16 to 255 of an xterm, which SSH sessions can count on."""
    levels = (0, 95, 135, 175, 215, 255)
    cube = [(r, g, b) for r in levels for g in levels for b in levels]
    return KDTree(cube + [(grey,) * 3 for grey in range(8, 239, 10)])


def terminal_rows(image: Image, columns: int, rows: int) -> list[str]:
    """The picture within so many characters, each of which shows two pixels."""
    scale = min(columns / image.shape[1], 2 * rows / image.shape[0])
    width, height = int(scale * image.shape[1]), int(scale * image.shape[0] / 2)
    if min(width, height) < 1:
        return []
    small = resize(image, width, 2 * height)
    if os.environ.get("COLORTERM") in ("truecolor", "24bit"):
        codes = [["2;{};{};{}".format(*pixel) for pixel in row] for row in small.tolist()]
    else:
        codes = [[f"5;{n + 16}" for n in row] for row in np.asarray(_palette().query(small)[1])]
    return [
        "".join(f"\x1b[38;{a};48;{b}m▀" for a, b in zip(upper, lower, strict=True)) + "\x1b[0m"
        for upper, lower in zip(codes[::2], codes[1::2], strict=True)
    ]


class Preview:
    """A context manager. `show` only keeps the picture, and other threads draw and encode it."""

    def __init__(self, console: Console, settings: PreviewSettings) -> None:
        self._console, self._settings = console, settings
        self.image: Image | None = None
        self._has_news, self._is_closed = threading.Event(), False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self._settings.page:
                self._serve(stack)
            if self._settings.terminal and self._console.screen.is_terminal:
                threading.Thread(target=self._draw, name="preview", daemon=True).start()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        self._has_news.set()
        self._console.picture(())
        self._stack.close()

    def show(self, image: Image) -> None:
        self.image = image
        self._has_news.set()

    def _draw(self) -> None:
        while self._has_news.wait() and not self._is_closed and self.image is not None:
            self._has_news.clear()
            columns, rows = self._console.screen.size
            drawn = terminal_rows(self.image, min(columns, _MAX_COLUMNS), rows - _TEXT_ROWS)
            self._console.picture(() if self._is_closed else drawn)
            time.sleep(_TERMINAL_PERIOD_S)

    def _serve(self, stack: ExitStack) -> None:
        try:
            server = stack.enter_context(_Server(self, self._settings.port))
        except OSError as error:
            raise ShowonceError(
                f"preview.port={self._settings.port} cannot be used: {error.strerror}. "
                "Give another, or 0 for a free one."
            ) from error
        threading.Thread(target=server.serve_forever, args=(0.2,), daemon=True).start()
        stack.callback(server.shutdown)
        port = server.server_address[1]
        self._console.say(f"Live picture: http://127.0.0.1:{port}{server.root}")
        if "SSH_CONNECTION" in os.environ:
            self._console.say(f"To open it from your desk: ssh -N -L {port}:127.0.0.1:{port} HOST")


class _Server(ThreadingHTTPServer):
    def __init__(self, preview: Preview, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.preview = preview
        self.root = f"/{secrets.token_urlsafe(9)}/"  # other users of the machine cannot guess it


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        path, image = self.path.partition("?")[0], self.server.preview.image
        with suppress(ConnectionError):  # the page was closed
            if path == self.server.root:
                self._send("text/html", _PAGE)
            elif path == f"{self.server.root}frame.jpg" and image is not None:
                self._send("image/jpeg", encode_jpeg(image, 80))
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, kind: str, content: bytes) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Requests would scroll the questions away."""
