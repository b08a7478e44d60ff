"""Keyframes from photos and clips, and their import as placing tasks."""

from uuid import NAMESPACE_URL, uuid5

import cv2
import numpy as np
import pytest

from showonce.core.episodes import decode_task
from showonce.core.errors import ShowonceError
from showonce.core.images import write_image
from showonce.core.shards import read_manifest
from showonce.core.video import write_video
from showonce.datagen.importers.episodes import import_episodes
from showonce.datagen.importers.settings import ImportEpisodesSettings
from showonce.datamodules.samples import read_samples
from showonce.perception.keyframes import read_keyframes

START_X, BIN_X = 30, 120
CLEAN = """task,demonstrator,files,x,y,radius
red,human,a,320,120.5,40
red,robot,b/1.png;b/2.png;b/10.png,100,200,
red,,a/1.png,,,
blue,human,clip.mp4,120,60,15
blue,human,b,50,60,20
"""


def write_clip(path, idle_s, withdraws=True):
    """A white hand comes up from below, carries an object to the right, and lets go."""
    stops = [(START_X, 150), (START_X, 60), (START_X, 60), (BIN_X, 60), (BIN_X, 60)]
    stops = np.array(stops + [(BIN_X, 150)] * withdraws)
    frames = []
    for time_s in np.arange(-idle_s, len(stops) / 2 + idle_s, 0.1):
        x, y = (int(np.interp(2 * time_s, range(len(stops)), axis)) for axis in stops.T)
        frame = np.full((120, 160, 3), 60, np.uint8)
        cv2.circle(frame, (x, 50), 6, (200, 0, 0), -1)
        frames.append(cv2.rectangle(frame, (x - 10, y), (x + 10, 200), (255, 255, 255), -1))
    write_video(path, frames, 10)


def hand_x(image):
    columns = np.nonzero(image.min(axis=2) > 200)[1]
    return columns.mean() if len(columns) else None


@pytest.fixture
def folder(tmp_path):
    for name, level in (("a", 0), ("b", 100)):
        (tmp_path / name).mkdir()
        for number in (1, 2, 10):
            image = np.full((480, 640, 3), level + 10 * number, np.uint8)
            write_image(tmp_path / name / f"{number}.png", image)
    write_clip(tmp_path / "clip.mp4", 0.2)
    return tmp_path


def imported(folder, text, out="out"):
    (folder / "labels.csv").write_text(text)
    manifest = import_episodes(
        ImportEpisodesSettings(out=folder / out, labels=folder / "labels.csv")
    )
    return [sample for shard in manifest.shards for sample in read_samples(folder / out, shard)]


@pytest.mark.parametrize("idle_s", [0.2, 20])
def test_a_clip_gives_the_moment_of_letting_go_however_long_it_idles(tmp_path, idle_s):
    write_clip(tmp_path / "clip.mp4", idle_s)
    before, release, after = read_keyframes([tmp_path / "clip.mp4"])
    assert hand_x(before) is None and hand_x(after) is None
    assert hand_x(release) == pytest.approx(BIN_X, abs=5)
    assert before[50, START_X, 0] > 150 and after[50, BIN_X, 0] > 150


def test_a_hand_that_stays_at_the_bin_is_in_the_last_keyframe(tmp_path):
    write_clip(tmp_path / "clip.mp4", 3, withdraws=False)
    assert hand_x(read_keyframes([tmp_path / "clip.mp4"])[2]) == pytest.approx(BIN_X, abs=2)


def test_a_clip_in_which_nothing_moves_is_refused(tmp_path):
    write_video(tmp_path / "still.mp4", [np.zeros((48, 64, 3), np.uint8)] * 10, 10)
    with pytest.raises(ShowonceError, match="Nothing moves"):
        read_keyframes([tmp_path / "still.mp4"])


def test_a_folder_is_read_by_number_and_never_by_alphabet(folder):
    assert [image[0, 0, 0] for image in read_keyframes([folder / "a"])] == [10, 20, 100]
    for number, word in ((1, "before"), (2, "during"), (10, "after")):
        (folder / f"a/{number}.png").rename(folder / f"a/{word}.png")
    with pytest.raises(ShowonceError, match="do not tell their order"):
        read_keyframes([folder / "a"])


def test_digits_in_random_names_tell_no_order(folder):
    assert len(read_keyframes(str(folder / "a"))) == 3
    for photo in list((folder / "a").iterdir()):
        photo.rename(photo.with_stem(str(uuid5(NAMESPACE_URL, photo.name)).upper()))
    with pytest.raises(ShowonceError, match="do not tell their order"):
        read_keyframes(folder / "a")


def test_photos_of_different_shapes_are_refused(folder):
    write_image(folder / "a/2.png", np.zeros((640, 480, 3), np.uint8))
    with pytest.raises(ShowonceError, match=r"2\.png is 480x640"):
        read_keyframes([folder / "a"])


def test_import_scales_targets_with_their_pictures(command, folder):
    (folder / "labels.csv").write_text(CLEAN)
    out = folder / "out"
    printed = command("import", "kind=episodes", f"labels={folder / 'labels.csv'}", f"out={out}")
    assert "Imported 2 tasks" in printed.stdout
    shards = read_manifest(out, "episodes").shards
    assert [(shard.split, shard.samples) for shard in shards] == [("train", 1), ("val", 1)]
    tasks = [decode_task(sample) for shard in shards for sample in read_samples(out, shard)]
    human, robot, without = max(tasks, key=lambda task: len(task.episodes)).episodes
    assert (human.demonstrator, robot.demonstrator, without.target) == ("human", "robot", None)
    assert human.image(0).shape == (240, 320, 3)
    assert [robot.image(k)[0, 0, 0] for k in range(3)] == [110, 120, 200]
    assert human.target.centre_px == pytest.approx([159.75, 60])
    assert human.target.contains((178, 60)) and not human.target.contains((182, 60))


def test_a_spreadsheet_from_another_country_gives_the_same_tasks(folder):
    typed = """My demonstrations
Task;Demonstrator;Files;X (px);Y (px);Radius

Red;Human;a;320;120,5;40
RED ;Robot;"b\\1.PNG; b\\2.png; b\\10";100;200;
red;;a/1.png;;;
blue;person;Clip;120;60;15
blue;human;b/;50;60;20
"""
    assert imported(folder, typed, "typed") == imported(folder, CLEAN)


def test_names_may_hold_commas(folder):
    (folder / "a").rename(folder / "red, 1")
    (folder / "b").rename(folder / "red, 2")
    photos = "red, 2/1.png; red, 2/2.png; red, 2/10.png"
    (sample,) = imported(folder, f'task,files,x,y\nt,".\\red, 1",9,9\nt,"{photos}",9,9\n')
    assert [episode.image(2)[0, 0, 0] for episode in decode_task(sample).episodes] == [100, 200]


def test_a_box_is_a_target_too(folder):
    (sample,) = imported(folder, "task,files,left,top,right,bottom\nt,a,0,0,200,80\nt,b,0,0,9,9\n")
    target = decode_task(sample).episodes[0].target
    assert target.centre_px == pytest.approx([49.75, 19.75])
    assert target.contains((98, 2)) and not target.contains((50, 42))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("320,120.5", "900,120", "row 2: the target at .* is outside"),
        ("320,120.5", "0.5,0.2", "row 2: .*fractions"),
        ("y,radius", "y,Width", "a box's corner or its middle"),
        ("320,120.5", "1.200,120", "row 2: .*thousands"),
        ("320,120.5", "320,", "row 2: the target has no y"),
        ("robot", "dog", "row 3: the demonstrator"),
        (";b/10.png", "", "row 3: .*Give three photos"),
        ("clip.mp4", "lost.mp4", "row 5: there is no file"),
        ("blue,human,b", "green,human,b", "row 5: the task 'blue' needs two"),
        ("human,b,", "human,clip,", "row 6: its task has these pictures"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_written(folder, old, new, message):
    with pytest.raises(ShowonceError, match=message):
        imported(folder, CLEAN.replace(old, new))
    assert not (folder / "out").exists()


def test_repeating_an_import_mends_it_but_never_replaces_it(folder):
    samples = imported(folder, CLEAN)
    (folder / "out/val-000000.tar").write_bytes(b"cut")
    assert imported(folder, CLEAN) == samples
    with pytest.raises(ShowonceError, match="choose another out"):
        imported(folder, CLEAN.replace("320", "300"))
