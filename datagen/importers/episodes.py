"""Imports a user's keyframes and clips, with the target's position in each, as placing tasks."""

from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from ...core.episodes import KIND, Episode, PlacingTask, encode_task
from ...core.errors import ShowonceError
from ...core.shards import Manifest, Sample
from ...core.spreadsheets import Row, read_table, refuse_rows
from .episode_rows import HEADINGS, read_episode
from .settings import ImportEpisodesSettings
from .splits import SPLIT_ORDER, held_out, parse_split
from .video_files import name_key
from .writing import fingerprint, write_splits

MAX_ROWS = 20_000  # all are held in memory, so that nothing is written before all is checked


@dataclass
class _Task:
    first_row: Row
    episodes: list[Episode] = field(default_factory=list)
    split: str | None = None

    def add(self, row: Row, folder: Path) -> None:
        if not row.cells["task"]:
            raise ShowonceError("there is no task. Name it on every row.")
        split = parse_split(row.cells.get("split", ""))
        if split and self.split not in (None, split):
            raise ShowonceError(f"its task is in both {self.split} and {split}. Choose one.")
        self.split = self.split or split
        episode = read_episode(row.cells, folder)
        if any(episode.jpegs == other.jpegs for other in self.episodes):
            raise ShowonceError("its task has these pictures already. Delete one of the rows.")
        self.episodes.append(episode)


def import_episodes(settings: ImportEpisodesSettings) -> Manifest:
    """Reads and checks every row, and then writes the shards that `out` does not yet hold."""
    tasks = _read_tasks(settings.labels, settings.files or settings.labels.parent)
    named = {name: task.split for name, task in tasks.items()}
    splits = held_out(named, settings.val_fraction, settings.seed)
    samples: dict[str, list[Sample]] = {split: [] for split in SPLIT_ORDER}
    for name in sorted(tasks):
        samples[splits[name]].append(encode_task(PlacingTask(tuple(tasks[name].episodes))))
    recorded = {"pictures_targets_and_splits": fingerprint(samples)}
    return write_splits(settings.out, KIND, recorded, samples)


def _read_tasks(path: Path, folder: Path) -> dict[str, _Task]:
    rows = read_table(path, HEADINGS, ("task", "files")).rows
    if len(rows) > MAX_ROWS:
        raise ShowonceError(f"{path} has more than {MAX_ROWS:,} rows. Import it in parts.")
    _check_columns(path, set(rows[0].cells))
    tasks: dict[str, _Task] = {}
    problems = []
    for row in tqdm(rows, unit="row", smoothing=0):
        name = name_key(row.cells["task"])
        try:
            tasks.setdefault(name, _Task(row)).add(row, folder)
        except ShowonceError as error:
            problems.append(f"row {row.number}: {error}")
    problems = problems or [
        f"row {task.first_row.number}: the task {task.first_row.cells['task']!r} needs two "
        "demonstrations or more: one to learn from, and one whose first picture is the query."
        for task in tasks.values()
        if sum(episode.demonstrator is not None for episode in task.episodes) < 2
    ]
    refuse_rows(path, problems)
    return tasks


def _check_columns(path: Path, columns: set[str]) -> None:
    if not ({"x", "y"} <= columns or "left" in columns):
        raise ShowonceError(f"{path} needs columns headed x and y, or left, top, right and bottom.")
    if "width" in columns and columns.isdisjoint({"right", "radius"}):
        raise ShowonceError(
            f"{path} has a width, so its position could be a box's corner or its middle. Give "
            "left, top, right and bottom or, if x and y are the middle, delete the width."
        )
