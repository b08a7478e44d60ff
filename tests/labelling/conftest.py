import json
from contextlib import ExitStack
from http.client import HTTPConnection
from urllib.parse import urlencode

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from showonce.labelling.media import Media
from showonce.labelling.server import serving


class Recordings:
    """A folder as a phone fills it, written with none of the project's code."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def photo(self, name, discs, size=(400, 300), is_turned=False):
        """Discs (x, y, radius, colour) on a table. Returns each one's mask, upright."""
        image, masks = np.full((*size[::-1], 3), (196, 186, 170), np.uint8), []
        for x, y, radius, colour in discs:
            masks.append(cv2.circle(np.zeros(size[::-1], np.uint8), (x, y), radius, 1, -1) > 0)
            image[masks[-1]] = colour
        exif = Image.Exif()
        exif[0x0112] = 6 if is_turned else 1
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.rot90(image, int(is_turned))).save(self.folder / name, exif=exif)
        return masks

    def clip(self, name, stamps, codec="libx264", is_turned=False):
        """Frame n is at stamps[n] / 30 s, and shows n as eight bars when upright."""
        options = {"x265-params": "log-level=none:pools=none"} if codec == "libx265" else {}
        with av.open(str(self.folder / name), "w") as container:
            stream = container.add_stream(codec, 30, {"preset": "veryfast", "g": "10", **options})
            codec_context = stream.codec_context
            codec_context.width, codec_context.height = (96, 128) if is_turned else (128, 96)
            codec_context.thread_count = 1
            stream.set_display_rotation(-90 * is_turned)
            for number, stamp in enumerate(stamps):
                bars = np.unpackbits(np.uint8(number)).repeat(16) * np.uint8(255)
                image = np.rot90(np.tile(bars[None, :, None], (96, 1, 3)), int(is_turned))
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
                frame.pts = stamp
                container.mux(stream.encode(frame))
            container.mux(stream.encode())

    @staticmethod
    def number_in(picture):
        grey = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_GRAYSCALE)
        height, width = grey.shape
        bars = grey[height // 2, ((np.arange(8) + 0.5) * width / 8).astype(int)]
        return int(np.packbits(bars > 127)[0])


class Server:
    """A running `showonce label`, and requests as its page makes them."""

    def __init__(self, folder, out):
        self._stack = ExitStack()
        self.link, self.port, _ = self._stack.enter_context(serving(Media(folder), out, 0, 512))
        self.stop = self._stack.close

    def ask(self, path, item="", content=None, headers=None):
        headers = {
            "X-Showonce-Key": self.link.partition("#")[2],
            "Content-Type": "application/json",
        } | (headers or {})
        connection = HTTPConnection("127.0.0.1", self.port)
        method, body = ("GET", None) if content is None else ("POST", json.dumps(content))
        connection.request(method, f"{path}?{urlencode({'item': item})}", body, headers)
        with connection.getresponse() as response:
            return response.status, response.read()

    def edit(self, path, item, status=200, **content):
        answered, body = self.ask(f"/api/{path}", item, content)
        assert answered == status, body
        return json.loads(body)


@pytest.fixture
def recordings(tmp_path):
    return Recordings(tmp_path / "own")


@pytest.fixture
def serve(recordings):
    with ExitStack() as stack:

        def start(out=recordings.folder):
            server = Server(recordings.folder, out)
            stack.callback(server.stop)
            return server

        yield start
