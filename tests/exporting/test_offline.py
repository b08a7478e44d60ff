import hashlib
import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants, hf_api

from showonce.commands.main import dispatch
from showonce.configs.loader import CONFIGS, read_yaml
from showonce.core import pretrained
from showonce.core.errors import ShowonceError
from showonce.core.pretrained import DEFAULT_DETECTOR, PRETRAINED
from showonce.core.weights_files import safetensors_header, shipped_weights
from showonce.experiments.models import MODELS, find_model
from showonce.networks import outliner
from showonce.networks.encoder import timm_model
from showonce.networks.hub import hub_folder, s3d_file
from showonce.networks.open_vocabulary import load_zero_shot_model
from showonce.networks.video_encoders import S3dEncoder, XclipEncoder

ON_THE_HUB = [model for model in PRETRAINED.values() if model.files]
COMMIT, CONTENT = "c" * 40, b"a pretrained model"
OWN_FILES = ("config.json", "model.safetensors", "pytorch_model.bin", "own.py", "onnx/config.json")


class Hub(BaseHTTPRequestHandler):
    """Serves any file of any repository, and notes each request."""

    def do_HEAD(self):
        self.server.requests.append((self.command, self.path))
        listing = {"id": "lab/own", "siblings": [{"rfilename": name} for name in OWN_FILES]}
        body = json.dumps(listing).encode() if self.path.startswith("/api/") else CONTENT
        self.send_response(200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def use_hub(monkeypatch, port, cache):
    url = f"http://127.0.0.1:{port}"
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(hf_api.api, "endpoint", url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(pretrained, "S3D_URL", f"{url}/s3d.pth")
    monkeypatch.setitem(PRETRAINED, "s3d", replace(PRETRAINED["s3d"], source=f"{url}/s3d.pth"))
    monkeypatch.setenv("TORCH_HOME", str(cache / "torch"))


@pytest.fixture
def requests(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        use_hub(monkeypatch, server.server_port, tmp_path)
        yield server.requests
        server.shutdown()


def test_download_fetches_the_needed_files_once(requests, monkeypatch, tmp_path):
    with pytest.raises(ShowonceError, match=r"but these:\n  s3d: .*checksum is wrong\nCheck"):
        dispatch(["download", "also=lab/own,s3d"])
    fetched = {path for verb, path in requests if verb == "GET" and "/resolve/" in path}
    needed = [(model.source, name) for model in ON_THE_HUB for name in model.files]
    needed += [("lab/own", "config.json"), ("lab/own", "model.safetensors")]
    assert {re.sub(r"/resolve/\w+", "", p) for p in fetched} == {f"/{r}/{n}" for r, n in needed}

    requests.clear()
    monkeypatch.setattr(pretrained, "S3D_SHA256_START", hashlib.sha256(CONTENT).hexdigest()[:8])
    with ThreadPoolExecutor(4) as workers:
        assert len(set(workers.map(lambda _: s3d_file(), range(4)))) == 1
    dispatch(["download", "also=lab/own,s3d"])
    assert requests == [("GET", "/s3d.pth")]
    assert (tmp_path / "torch/hub/checkpoints/s3d.pth").read_bytes() == CONTENT

    (hub_folder(DEFAULT_DETECTOR) / "vocab.json").unlink()  # as after an interrupted download
    dispatch(["download"])
    assert (hub_folder(DEFAULT_DETECTOR) / "vocab.json").read_bytes() == CONTENT


def test_download_does_without_s3ds_host_but_not_without_the_hub(
    requests, monkeypatch, tmp_path, capsys
):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        port = unanswered.getsockname()[1]
        monkeypatch.setattr(pretrained, "S3D_URL", f"http://127.0.0.1:{port}/s3d.pth")
        dispatch(["download"])
        printed = capsys.readouterr()
        cached = re.findall(r"^(\w+) +\d+ MB", printed.out, re.MULTILINE)
        assert cached == [name for name in PRETRAINED if name != "s3d"]
        assert re.search(r"not cached: s3d: .*refused.*\nOnly features=kinetics", printed.err)
        use_hub(monkeypatch, port, tmp_path / "empty")
        with pytest.raises(ShowonceError, match=f"skip={','.join(PRETRAINED)}"):
            dispatch(["download"])


def test_the_listed_files_are_enough_and_no_connection_is_tried(monkeypatch, tmp_path):
    for model, folder in [(model, hub_folder(model.source)) for model in ON_THE_HUB]:
        home = tmp_path / "hub" / folder.parents[1].name
        for made in ("refs", f"snapshots/{COMMIT}"):
            (home / made).mkdir(parents=True)
        (home / "refs/main").write_text(COMMIT)
        for name in model.files:
            (home / "snapshots" / COMMIT / name).symlink_to(folder / name)
    use_hub(monkeypatch, 9, tmp_path)
    tried = []

    def refuse(*address):
        tried.append(address)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    for name in (pretrained.RESNET, pretrained.DINO, pretrained.MOBILENET):
        timm_model(name, pretrained=True)
    outliner._model.__wrapped__(512)
    XclipEncoder()
    detector = load_zero_shot_model.__wrapped__(DEFAULT_DETECTOR, ("cup",))
    assert set(detector(np.zeros((96, 96, 3), np.uint8), 0, rough=True).names) == {"cup"}
    assert not tried

    for load, advice in (
        (lambda: S3dEncoder(None), "`showonce download`"),
        (lambda: timm_model("resnet50.a1_in1k", True), "download also=timm/resnet50.a1_in1k`"),
        (lambda: load_zero_shot_model("lab/own", ("cup",)), "download also=lab/own`"),
    ):
        with pytest.raises(ShowonceError, match=advice):
            load()
    assert len(tried) == 3  # no retries


def test_with_no_cache_and_no_server_the_error_names_the_command(monkeypatch, tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        use_hub(monkeypatch, unanswered.getsockname()[1], tmp_path)
        with pytest.raises(ShowonceError, match=r"not cached.*`showonce download`"):
            timm_model(pretrained.RESNET, True)


def test_the_list_holds_every_backbone_of_a_default_a_preset_or_shipped_weights():
    import timm

    networks = [vars(find_model(name).file.Settings().network) for name in MODELS]
    networks += [safetensors_header(shipped_weights(name)).network for name in MODELS]
    texts = [json.dumps(networks)]
    texts += [json.dumps(read_yaml(p, False)) for p in CONFIGS.rglob("*.yaml")]
    texts = [texts[0], *(text for text in texts[1:] if '"pretrained": false' not in text)]
    words = {word for text in texts for word in re.findall(r'"([\w.]+)"', text)}
    used = {f"timm/{word}" for word in words if timm.is_model(word)}
    assert used == {model.source for model in ON_THE_HUB if model.source.startswith("timm/")}


def test_pretrained_models_are_loaded_only_where_these_tests_look():
    loads = (
        r"from_pretrained|create_model\(|huggingface_hub|torch\.hub|get_state_dict\(|weights=\w+_W"
    )
    root = Path(__file__).parents[2]
    packages = [path.parent for path in root.glob("*/__init__.py")]
    files = {p.name for f in packages for p in f.rglob("*.py") if re.search(loads, p.read_text())}
    assert files == {
        "hub.py",
        "encoder.py",
        "outliner.py",
        "open_vocabulary.py",
        "video_encoders.py",
    }
