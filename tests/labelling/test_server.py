"""What the page's server saves, keeps and refuses, and that the importers read what it saves."""

import json
import shlex
import shutil
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

from showonce.commands.main import dispatch
from showonce.core.episodes import decode_task
from showonce.core.errors import ShowonceError
from showonce.core.shards import read_manifest
from showonce.datagen.importers.own_videos import read_own_videos
from showonce.datamodules.samples import read_samples
from showonce.labelling import sheet
from showonce.labelling.outlining import Outlining
from showonce.perception.features.extractors import feature_extractor

SHEET = "showonce-ranges.csv"
FORMAT_1 = {
    "masks": "photo,object,mask,reference,split,clicks,choice\n"
    "1.png,mug,../m.png,yes,,in 50 60; out 9 8,0",
    "ranges": "video,start,end,label,split\na.mp4,0.1000,0.5000,pour,",
    "targets": "task,demonstrator,files,x,y,radius,split\nred,robot,1.png; 2.png; 3.png,50,60,20,",
}


@pytest.fixture
def server(recordings, serve):
    recordings.clip("a.mp4", range(30))
    return serve()


def ranges(server):
    return json.loads(server.ask("/api/ranges", "a.mp4")[1])["detail"]["ranges"]


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "libx264"), ("a.ts", "libx265")])
def test_frames_come_in_any_order_at_an_uneven_rate(recordings, serve, name, codec):
    rng = np.random.default_rng(0)
    recordings.clip(name, np.cumsum(rng.integers(1, 6, 70)).tolist(), codec)
    server, order = serve(), [69, 68, 67, 0, *rng.permutation(70)[:20].tolist()]
    pictures = (server.ask(f"/api/ranges/picture/{index}", name)[1] for index in order)
    assert list(map(recordings.number_in, pictures)) == order
    assert server.ask("/api/ranges/picture/70", name)[0] == 400


def test_any_painting_imports_as_the_frames_that_were_painted(recordings, serve, tmp_path):
    recordings.clip("=a, b.mp4", range(60))
    server, rng = serve(tmp_path / "labels"), np.random.default_rng(0)
    painted = np.full(60, "background", object)
    for _ in range(25):
        first, name = int(rng.integers(59)), rng.choice(["pour", 'say "é"; go', None])
        last = min(59, first + int(rng.integers(1, 20)))
        server.edit("ranges/paint", "=a, b.mp4", name=name, first=first, last=last)
        painted[first : last + 1] = name or "background"
    table, extractor = tmp_path / "labels" / SHEET, feature_extractor("tracks")
    read = read_own_videos(table, recordings.folder, extractor, "background")
    assert [read.classes[x] for x in read.sources[0].labels] == painted[::2].tolist()
    assert '\n"./=a, b.mp4",' in table.read_text()
    assert [path.name for path in recordings.folder.iterdir()] == ["=a, b.mp4"]


def test_the_command_that_the_page_shows_imports_its_targets(
    recordings, serve, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for number in range(1, 8):
        recordings.photo(f"my bins/{number}.png", [(40 * number, 90, 9, (9, 9, 9))], (640, 480))
    server = serve(tmp_path / "their labels")
    server.edit("targets/point", "my bins/1.png", name="wrong", x=9, y=9, radius=5)
    server.edit("targets/point", "my bins/1.png", name="red", x=100.9, y=200, radius=40)
    server.edit("targets/point", "my bins/4.png", name="RED", x=300, y=50, radius=40, isRobot=True)
    overview = server.edit("targets/absent", "my bins/7.png", name="red")["overview"]
    assert overview["names"] == [["red", 3]]
    dispatch(shlex.split(overview["command"])[1:])
    out = tmp_path / "data/own-episodes"
    human, robot, absent = decode_task(read_samples(out, read_manifest(out).shards[0])[0]).episodes
    assert human.target.centre_px == pytest.approx((50, 100), abs=0.3)
    assert (human.demonstrator, robot.demonstrator, absent.target) == ("human", "robot", None)


def test_undo_redo_and_rename_are_saved_and_reopened(server, serve):
    server.edit("ranges/paint", "a.mp4", name="pour", first=0, last=14)
    server.edit("ranges/paint", "a.mp4", name="stir", first=15, last=29)
    server.edit("ranges/rename", "a.mp4", 400, name="stir", to="Pour")
    server.edit("ranges/rename", "a.mp4", name="stir", to="mix")
    for action in ("undo", "undo", "undo", "undo"):
        server.edit(f"ranges/{action}", "a.mp4")
    assert ranges(serve()) == []
    for action in ("redo", "redo", "redo"):
        server.edit(f"ranges/{action}", "a.mp4")
    assert ranges(serve()) == [[0, 0.5, "pour"], [0.5, pytest.approx(1, abs=1e-3), "mix"]]


def test_files_of_the_first_format_open(recordings, server, serve):
    (mask,) = recordings.photo("1.png", [(50, 60, 20, (9, 9, 9))])
    Image.fromarray(mask).save(recordings.folder.parent / "m.png")
    for job, text in FORMAT_1.items():
        content = f"# showonce labels format 1\n{text}\n"
        (recordings.folder / f"showonce-{job}.csv").write_text(content, "utf-8-sig", newline="\r\n")
    server = serve()
    assert ranges(server) == [[0.1, 0.5, "pour"]]
    (mug,) = json.loads(server.ask("/api/masks", "1.png")[1])["detail"]["objects"]
    assert (mug["clicks"], mug["isReference"]) == ([[50, 60, True], [9, 8, False]], True)
    (target,) = json.loads(server.ask("/api/targets", "1.png")[1])["detail"]["targets"]
    assert target == {"name": "red", "isRobot": True, "x": 50, "y": 60, "radius": 20}


def test_an_edit_that_cannot_be_written_is_refused_and_loses_nothing(server, monkeypatch):
    def full(path, content):
        raise OSError(28, "No space left on device")

    server.edit("ranges/paint", "a.mp4", name="pour", first=0, last=14)
    with monkeypatch.context() as patch:
        patch.setattr(sheet, "write_atomically", full)
        assert "No space" in server.edit("ranges/undo", "a.mp4", 400)["error"]
        server.edit("ranges/paint", "a.mp4", 400, name="stir", first=0, last=29)
    assert ranges(server) == [[0, 0.5, "pour"]]
    assert server.edit("ranges/undo", "a.mp4")["detail"]["ranges"] == []


def test_a_file_edited_in_a_spreadsheet_is_taken_up_and_kept(recordings, server, serve):
    path, edited = (
        recordings.folder / SHEET,
        "Video;From;To;Action;Split;Note\na.mp4;0;0,5;pour;val;x",
    )
    path.write_text(edited)
    server.edit("ranges/paint", "a.mp4", name="stir", first=15, last=20)
    assert path.read_text().splitlines()[2:] == [
        "a.mp4,0.0000,0.5000,pour,val",
        "a.mp4,0.5000,0.7000,stir,val",
    ]
    assert [copy.read_text() for copy in recordings.folder.glob("*.edited-*")] == [edited]
    path.write_text(path.read_text().replace("format 1", "format 2"))
    with pytest.raises(ShowonceError, match="format version 2"):
        serve()


@pytest.mark.parametrize(
    ("action", "to", "kept"), [(shutil.copy, "first.csv", 2), (shutil.move, "../moved.csv", 3)]
)
def test_a_table_that_is_copied_or_moved_keeps_its_masks(
    recordings, serve, monkeypatch, action, to, kept
):
    discs = [(80 * n, 90, 30, (9, 9, 9)) for n in (1, 2, 3)]
    masks, folder = iter(recordings.photo("1.png", discs)), recordings.folder
    monkeypatch.setattr(Outlining, "mask", lambda *_: next(masks))
    server, click = serve(), {"name": "mug", "x": 80, "y": 90, "inside": True}
    server.edit("masks/click", "1.png", **click)
    action(folder / "showonce-masks.csv", folder / to)
    for _ in range(2):
        server.edit("masks/click", "1.png", **click)
    server.stop()
    assert (folder / (folder / to).read_text().splitlines()[2].split(",")[2]).is_file()
    assert len(list(folder.glob("showonce-masks/*"))) == kept


@pytest.mark.parametrize(
    "content",
    [{"name": "=1+1"}, {"name": " "}, {"name": 3}, {"first": -1}, {"last": 30}, {"last": 1}],
)
def test_a_bad_edit_is_refused(recordings, server, content):
    server.edit("ranges/paint", "a.mp4", 400, **{"name": "pour", "first": 1, "last": 9} | content)
    assert not (recordings.folder / SHEET).exists()


def test_only_the_holder_of_the_link_reads_or_writes(recordings, server):
    (recordings.folder.parent / "private.mp4").write_bytes(
        (recordings.folder / "a.mp4").read_bytes()
    )
    picture, paint = "/api/ranges/picture/0", {"name": "pour", "first": 0, "last": 9}
    for headers, status in (({"X-Showonce-Key": ""}, 403), ({"Host": "other.invalid"}, 400)):
        assert server.ask("/api", headers=headers)[0] == status
        assert server.ask(picture, "a.mp4", headers=headers)[0] == status
        assert server.ask("/api/ranges/paint", "a.mp4", paint, headers)[0] == status
    assert not (recordings.folder / SHEET).exists()
    assert server.ask(picture, "../private.mp4")[0] == 400
    assert server.ask(picture, "a.mp4", headers={"Host": "localhost:9000"})[0] == 200  # a tunnel


def test_the_command_prints_its_link_and_stops_on_a_signal(recordings, server):
    server.edit("ranges/paint", "a.mp4", name="moving_empty", first=0, last=9)
    command = [sys.executable, "-m", "showonce", "label", recordings.folder, "browser=false"]
    with subprocess.Popen([*command, "port=0"], stdout=subprocess.PIPE, text=True) as process:
        link = urlsplit(process.stdout.readline().split()[1])
        process.send_signal(signal.SIGTERM)
        assert process.stdout.read().endswith("own-videos background=idle\n")
    assert (process.returncode, link.hostname) == (0, "127.0.0.1")
    assert link.fragment not in server.link
