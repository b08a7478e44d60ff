import base64
import json
import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from showonce import evaluate, train
from showonce.commands import inspect
from showonce.core import remote
from showonce.core.errors import ShowonceError
from showonce.core.labelled_videos import LabelledVideo, encode_labelled_video
from showonce.core.shards import Manifest, read_manifest, write_shard
from showonce.datamodules.data_sets import DataSets, absolute_data, parse_data
from showonce.datamodules.settings import LoaderSettings
from showonce.datamodules.shards import ShardDataModule
from showonce.experiments.train_settings import read_train_settings

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


class Handler(SimpleHTTPRequestHandler):
    """Like `python -m http.server`, it knows nothing of ranges."""

    def do_GET(self):
        server = self.server
        server.asked[self.path.rpartition("/")[2]] += 1
        fault = server.faults.pop(0) if server.faults else None
        if server.login and self.headers["Authorization"] != f"Basic {server.login}":
            self.send_error(401)
        elif fault == "cut":
            self.send_response(200)
            self.send_header("Content-Length", "1000")
            self.end_headers()
            self.wfile.write(b"a part")
        elif fault:
            self.send_error(fault)
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `tmp_path` at `.url`."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(remote, "RETRY_WAITS_S", (0, 0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.asked, server.faults, server.login = Counter(), [], None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def make_examples(sample, rng, training):
    return [{"id": np.array(int(sample["txt"])), "noise": np.array(rng.random())}]


def data_module(data, **loader):
    settings = LoaderSettings(batch_size=3, **loader)
    return ShardDataModule(DataSets.open([str(data)]), make_examples, 1, settings)


def epoch(module):
    return [(batch["id"].tolist(), batch["noise"].tolist()) for batch in module.train_dataloader()]


def copies(tmp_path):
    return [path for path in (tmp_path / "cache/showonce/shards").iterdir() if path.is_file()]


def test_a_url_gives_its_folders_batches_and_each_shard_is_fetched_once(numbered_data, server):
    folder = numbered_data([5, 2, 6], name="a set::{0..1}[x]")
    url = f"{server.url}/{folder.name}/"
    for workers in (0, 2):
        assert epoch(data_module(url, workers=workers)) == epoch(data_module(folder))
    assert server.asked == {"manifest.json": 2, "train0.tar": 1, "train1.tar": 1, "train2.tar": 1}


def test_data_larger_than_the_cache_is_still_read(numbered_data, server, tmp_path, monkeypatch):
    folder = numbered_data([4] * 6)
    monkeypatch.setenv("SHOWONCE_CACHE_GB", str(2.5 * (folder / "train0.tar").stat().st_size / 1e9))
    module = data_module(f"{server.url}/data", shuffle_buffer=1, workers=2)
    module.verify("train")
    assert epoch(module) == epoch(data_module(folder, shuffle_buffer=1))
    # Workers read ahead, and hold this lock from making room for a copy until it is written.
    with FileLock(tmp_path / "cache/showonce/shards/locks/room"):
        assert len(copies(tmp_path)) == 2


def test_a_damaged_copy_is_replaced_and_a_damaged_original_refused(numbered_data, server, tmp_path):
    folder, module = numbered_data([4]), data_module(f"{server.url}/data")
    module.verify("train")
    (copy,) = copies(tmp_path)
    copy.write_bytes(bytes(copy.stat().st_size))
    assert epoch(module) == epoch(data_module(folder))
    (folder / "val0.tar").write_bytes((folder / "train0.tar").read_bytes())
    with pytest.raises(ShowonceError, match=r"http://.*/data/val0\.tar is damaged"):
        module.verify("val")
    assert [path.read_bytes() for path in copies(tmp_path)] == [
        (folder / "train0.tar").read_bytes()
    ]


def test_passing_faults_are_retried_and_lasting_ones_named(numbered_data, server):
    numbered_data([4])
    server.faults = [503, "cut", 429]
    assert DataSets.open([f"{server.url}/data"]).samples("train") == 4
    server.faults = [503] * 4
    with pytest.raises(ShowonceError, match=r"Cannot read .*/manifest\.json \(HTTP 503\)"):
        DataSets.open([f"{server.url}/data"])
    with pytest.raises(ShowonceError, match=r"/other/manifest\.json does not exist"):
        DataSets.open([f"{server.url}/other"])
    assert server.asked["manifest.json"] == 4 + 4 + 1


def test_a_password_comes_from_netrc(numbered_data, server, tmp_path):
    numbered_data([4])
    server.login = base64.b64encode(b"me:dummy").decode()
    with pytest.raises(ShowonceError, match=r"is refused \(HTTP 401\).*netrc"):
        DataSets.open([f"{server.url}/data"])
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password dummy\n")
    assert DataSets.open([f"{server.url}/data"]).samples("train") == 4


@pytest.mark.parametrize(
    "data",
    [
        "http://me:hunter2@127.0.0.1/data",
        "folder,https://hunter2@127.0.0.1/data@0.5",
        "http://me:hunter2,/x@127.0.0.1/data",
        "http://127.0.0.1/data?token=hunter2",
        "s3://key:hunter2/x@bucket/data",
        "ftp://me:hunter2@127.0.0.1/data",
        "zip::http://127.0.0.1/hunter2.zip",
        "pipe:curl http://127.0.0.1/hunter2",
    ],
)
def test_credentials_and_other_schemes_are_refused_with_the_settings_and_not_echoed(data):
    with pytest.raises(ShowonceError, match="A URL must") as error:
        read_train_settings(["model=actions", f"data={data}", "out=run"])
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "change",
    [{"name": name} for name in ("../a.tar", "/a.tar", "a/../../b", "..\\a", "file://a", "", 3)]
    + [{"sha256": "../a"}, {"samples": -1}, {"size_bytes": "9"}],
)
def test_a_manifest_cannot_reach_outside_its_data_set(numbered_data, change):
    path = numbered_data([2]) / "manifest.json"
    content = json.loads(path.read_text())
    content["shards"][0] |= change
    path.write_text(json.dumps(content))
    with pytest.raises(ShowonceError, match=r"manifest\.json is not a showonce manifest"):
        read_manifest(path.parent)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a,b@25", "over 0 and at most 1"),
        ("a,b@0", "over 0 and at most 1"),
        ("a@0.5,b@0.25", "add up to 0.75"),
        ("a,b@100%", "leave nothing"),
        ("a,./a/", "twice"),
        ("", "data is empty"),
    ],
)
def test_shares_that_cannot_hold_are_refused(data, message):
    with pytest.raises(ShowonceError, match=message):
        read_train_settings(["model=actions", f"data={data}", "out=run"])


def test_data_is_read_as_people_type_it_and_saved_to_mean_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a,b", "take@2"):
        Path(name).mkdir()
        (source,) = parse_data(read_train_settings(["model=meta", f"data={name}", "out=x"])[1].data)
        assert (source.location, source.share) == (Path(name), None)
    typed = "data=[x/manifest.json, y @ 25 %, S3://bucket/z/@.1]"
    data = read_train_settings(["model=meta", typed, "out=x"])[1].data
    expected = [f"{Path.cwd()}/x", f"{Path.cwd()}/y@0.25", "s3://bucket/z@0.1"]
    assert absolute_data(data) == absolute_data(expected) == expected


def videos(folder, count, classes=("rest", "move", "grasp"), size=4):
    folder.mkdir()
    manifest, labels = Manifest("videos", {"made": folder.name}, count + 1), np.arange(12) // 6
    for split, names in (("train", range(count)), ("val", [count])):
        made = (
            LabelledVideo(f"v{n}", np.eye(size)[labels] + n / 10, labels, classes, "file", 10)
            for n in names
        )
        samples = ((video.name, encode_labelled_video(video)) for video in made)
        manifest.shards.append(write_shard(folder / f"{split}.tar", split, samples))
    manifest.save(folder)
    return folder


def test_the_commands_take_a_mix_of_a_url_and_a_folder(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    videos(Path("large"), 6), videos(Path("mine"), 1, ("move", "rest"))
    data = f"data=mine@0.25,{server.url}/large"
    train.main(["model=actions", "preset=smoke", data, "out=run", "trainer.max_epochs=1"])
    train.main(["resume=run", "trainer.max_epochs=2"])
    assert Path("run/metrics.csv").read_text().splitlines()[-1].startswith("4,")  # 8 in fours
    with pytest.raises(ShowonceError, match="began with 2 data sets"):
        train.main(["resume=run", "data=large", "trainer.max_epochs=3"])
    evaluate.main(["model=actions", "weights=run", data, "out=scores"])
    assert json.loads(Path("scores/summary.json").read_text())[0]["samples"] == 2
    assert server.asked["train.tar"] == server.asked["val.tar"] == 1
    inspect.main([f"{server.url}/large"])
    assert "2 of 2 shards are intact" in capsys.readouterr().out
    assert Path("contact_sheet.png").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"size": 5}, "has 5 features"), ({"classes": ("rest", "pour")}, "has the class pour")],
)
def test_a_data_set_that_does_not_fit_the_others_is_named(tmp_path, change, message):
    data = f"data={videos(tmp_path / 'mine', 1, **change)},{videos(tmp_path / 'large', 6)}"
    with pytest.raises(ShowonceError, match=f"mine: The video v0 {message}"):
        train.main(["model=actions", "preset=smoke", data, f"out={tmp_path / 'run'}"])
    assert not (tmp_path / "run").exists()


def test_kinds_do_not_mix(numbered_data, tmp_path):
    with pytest.raises(ShowonceError, match="holds kind=numbers, but kind=videos is needed"):
        DataSets.open([str(videos(tmp_path / "clips", 1)), str(numbered_data([1]))])
