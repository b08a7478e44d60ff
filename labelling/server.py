"""Serves the page on the loopback address, to whoever holds the key in the printed link."""

import logging
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from flask import Flask, Response, abort, request
from werkzeug.serving import make_server

from ..core.errors import ShowonceError
from .job import Job, Json
from .masks import Masks
from .media import Media
from .ranges import Ranges
from .targets import Targets

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Serving(NamedTuple):
    link: str
    port: int
    jobs: list[Job]


@contextmanager
def serving(media: Media, out: Path, port: int, outliner_px: int) -> Iterator[Serving]:
    """Answers in other threads until the block ends. Port 0 is any free one."""
    out.mkdir(parents=True, exist_ok=True)
    masks, key, lock = Masks(media, out, outliner_px), secrets.token_urlsafe(24), threading.Lock()
    jobs: dict[str, Job] = {
        "masks": masks,
        "ranges": Ranges(media, out),
        "targets": Targets(media, out),
    }
    app = _guarded_app(key)
    _add_routes(app, jobs, masks, lock)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise ShowonceError(
            f"port={port}: {error.strerror}. Give port=0 for a free one."
        ) from error
    with listener:
        port = listener.getsockname()[1]
        server = make_server(HOST, port, app, threaded=True, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield Serving(f"http://{HOST}:{port}/#{key}", port, list(jobs.values()))
        finally:
            server.shutdown()
            with lock:
                masks.drop_unused_masks()
            masks.outlining.finish()


def _guarded_app(key: str) -> Flask:
    """The key travels in a header, which no other page can set. Cookies go to every local port."""
    app = Flask(__name__, static_folder="page", static_url_path="/page")
    # Any port, since a tunnel's end may have another. No other name, which DNS could point here.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=10_000)

    @app.before_request
    def require_key() -> tuple[Json, int] | None:
        given = request.headers.get("X-Showonce-Key", "").encode()
        if request.endpoint in ("page", "static") or secrets.compare_digest(given, key.encode()):
            return None
        return {"error": "Open the link that `showonce label` printed, with its key."}, 403

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(ShowonceError)
    @app.errorhandler(OSError)
    def refuse(error: Exception) -> tuple[Json, int]:
        return {"error": str(error)}, 400

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    return app


def _add_routes(app: Flask, jobs: dict[str, Job], masks: Masks, lock: threading.Lock) -> None:
    def chosen(name: str) -> tuple[Job, str]:
        job, item = jobs.get(name) or abort(404), request.args.get("item", "")
        if item not in job.items:
            raise ShowonceError(f"There is no {item} to label. Reload the page.")
        return job, item

    @app.get("/api")
    def overviews() -> Json:
        with lock:
            for job in jobs.values():
                job.sheet.refresh()
            found = {name: job.overview() for name, job in jobs.items()}
        return {"folder": masks.media.folder.resolve().name, "jobs": found}

    @app.get("/api/<name>")
    def describe(name: str) -> Json:
        job, item = chosen(name)
        with lock:
            job.sheet.refresh()
            return {"item": item, "overview": job.overview(), "detail": job.describe(item)}

    @app.get("/api/<name>/picture/<int:index>")
    def picture(name: str, index: int) -> Response:
        job, item = chosen(name)
        return Response(job.picture(item, index), mimetype="image/jpeg")

    @app.post("/api/masks/prepare")
    def prepare() -> Json:
        masks.outlining.prepare(chosen("masks")[1])
        return {}

    @app.post("/api/<name>/<action>")
    def edit(name: str, action: str) -> Json:
        (job, item), sent = chosen(name), request.get_json()
        with lock:
            job.sheet.refresh()
            item = job.apply(action, item, sent if isinstance(sent, dict) else abort(400))
            return {"item": item, "overview": job.overview(), "detail": job.describe(item)}
