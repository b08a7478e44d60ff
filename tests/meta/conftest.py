"""Placing tasks of flat coloured squares, which a small network learns in seconds."""

import cv2
import numpy as np
import pytest

from showonce.core.episodes import PlacingTask, Thing, encode_task, episode_of
from showonce.core.shards import Manifest, write_shard

SIDE_PX, HALF_PX = 64, 9
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
COLOURS = [(220, 30, 30), (30, 200, 30), (40, 40, 230), (230, 220, 30), (200, 40, 200)]


def flat_episode(rng, colours, demonstrator):
    """Three squares. A white disc ends on the first, which a table with no demonstrator lacks."""
    centres = SIDE_PX // 2 + 16 * rng.permutation(CORNERS) + rng.integers(-5, 6, (4, 2))
    table, things = np.full((SIDE_PX, SIDE_PX, 3), 90, np.uint8), []
    for identity in range(demonstrator is None, 3):
        outline = centres[identity] + HALF_PX * CORNERS
        cv2.fillPoly(table, [outline.astype(np.int32)], colours[identity])
        things.append(Thing(identity, True, centres[identity], outline))
    stops = [centres[3], (centres[3] + centres[0]) // 2, centres[0]]
    frames = [cv2.circle(table.copy(), at.tolist(), 5, (255, 255, 255), -1) for at in stops]
    return episode_of(demonstrator, frames if demonstrator else frames[:1], things)


def flat_task(rng, background=None):
    colours = [COLOURS[index] for index in rng.permutation(len(COLOURS))]
    kinds = ("human", "human", "robot", "robot", "robot", None)
    return PlacingTask(tuple(flat_episode(rng, colours, kind) for kind in kinds), background)


@pytest.fixture(scope="session")
def flat_data(tmp_path_factory):
    return write_flat_data(tmp_path_factory.mktemp("flat"))


def write_flat_data(folder):
    rng, manifest = np.random.default_rng(0), Manifest("episodes", {}, 288)
    for split, count in (("train", 256), ("val", 32)):
        tasks = [flat_task(rng, "plain" if n % 3 else "complex") for n in range(count)]
        samples = [(f"{split}-{n}", encode_task(task)) for n, task in enumerate(tasks)]
        manifest.shards.append(write_shard(folder / f"{split}.tar", split, samples))
    manifest.save(folder)
    return folder
