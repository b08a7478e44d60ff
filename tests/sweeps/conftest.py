import json
import struct
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import forkserver
from pathlib import Path

import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

BLOCK_BYTES, HEADER_BYTES = 32768, 7


@pytest.fixture(scope="module")
def own_fork_server():
    """Python has one fork server a process, and other tests preload other things in theirs."""
    forkserver._forkserver._stop()
    yield
    forkserver._forkserver._stop()


def _records(file):
    """W&B's log has LevelDB's layout: pieces with a checksum, a length and a kind, in blocks."""
    content, at, pieces = file.read_bytes(), HEADER_BYTES, b""
    while at + HEADER_BYTES <= len(content):
        if (room := BLOCK_BYTES - at % BLOCK_BYTES) < HEADER_BYTES:
            at += room
            continue
        _, length, kind = struct.unpack_from("<IHB", content, at)
        at += HEADER_BYTES + length
        pieces += content[at - length : at]
        if kind in (1, 4) and at <= len(content):  # a whole record, or its last piece
            yield Record.FromString(pieces)
            pieces = b""


def _values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


@dataclass
class Logged:
    """What `wandb sync` would upload from a folder."""

    runs: list = field(default_factory=list)
    config: dict = field(default_factory=dict)
    history: list = field(default_factory=list)
    summary: dict = field(default_factory=dict)
    exit_codes: list = field(default_factory=list)
    used: dict = field(default_factory=dict)  # artifacts by name
    made: dict = field(default_factory=dict)

    def add(self, record):
        match record.WhichOneof("record_type"):
            case "run":
                self.runs.append(record.run)
                self.config |= _values(record.run.config.update)
            case "history":
                self.history.append(_values(record.history.item))
                self.summary |= self.history[-1]
            case "summary":
                self.summary |= _values(record.summary.update)
            case "exit":
                self.exit_codes.append(record.exit.exit_code)
            case "artifact":
                side = self.used if record.artifact.use_after_commit else self.made
                side[record.artifact.name] = record.artifact


@pytest.fixture(scope="session")
def logged():
    def read(folder):
        result = Logged()
        files = Path(folder).glob("wandb/offline-run-*/*.wandb")
        for file in sorted(files, key=lambda path: path.stat().st_mtime_ns):
            for record in _records(file):
                result.add(record)
        return result

    return read


@pytest.fixture
def mock_wandb(monkeypatch, tmp_path):
    """A loopback server in W&B's place. `answers` maps a word of a query to `f(variables)`."""
    user = {"id": "1", "entity": "lab", "username": "lab", "flags": "{}", "teams": {"edges": []}}
    answers, files = {"viewer": lambda _: {"viewer": user}}, {}

    def go_online():
        monkeypatch.setenv("WANDB_MODE", "online")
        wandb.teardown()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            known = [word for word in answers if word in request["query"]]
            data = answers[known[-1]](request.get("variables")) if known else {}
            self._send(json.dumps({"data": data}).encode())

        def do_GET(self):
            self._send(files[self.path])

        def _send(self, content):
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.files, server.go_online = answers, files, go_online
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        wandb.teardown()
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        yield server
        wandb.teardown()
        server.shutdown()
