"""The settings of `evaluate.py`."""

from dataclasses import dataclass, field
from pathlib import Path

from ..configs.loader import check_choice, check_range
from ..core.errors import ShowonceError
from ..policies.dome import DomeSettings
from ..policies.imitation import REPLAYS
from ..robot.safety import Limits
from ..sim.setup import Imperfections
from ..sim.tasks import TASKS


@dataclass
class EvaluateSettings:
    policy: list[str] = field(default_factory=lambda: ["servo"])  # servo, dome, or a list
    task: list[str] = field(default_factory=list)  # a name, a list or all; default: grasp
    trials: int = 10  # per policy and task
    seed: int = 0  # decides the objects, the table, the poses and the noise
    out: Path | None = None  # a new folder; default: runs/evaluate-<time>
    distractors: bool = True  # three to five other objects on the table
    objects: int | None = None  # demonstrations per task, each of other objects; default: 1
    meshes: Path | None = None  # a folder of objects for grasp; `objects` then defaults to all
    demo: Path | None = None  # a saved demonstration, in place of the scripted one
    weights: Path | None = None  # the segmenter's file or run folder; default: shipped
    matcher_weights: Path | None = None  # the same for the segmenter's matcher
    servoer_weights: Path | None = None  # the same for dome's servoer
    replay: str | None = None  # poses or velocities; default: poses, but velocities for dome
    timeout_s: float = 30.0  # of the robot's time, for aligning with one object
    video: bool = True  # a video of each trial
    gif: bool = False  # also demo.gif, of each task's first trial
    workers: int | None = None  # processes; default: one per core. Results do not depend on it
    dome: DomeSettings = field(default_factory=DomeSettings)
    limits: Limits = field(default_factory=Limits)
    sim: Imperfections = field(default_factory=Imperfections)

    def __post_init__(self) -> None:
        for name in self.task:
            check_choice("task", name, [*TASKS, "all"])
        self.task = list(TASKS if "all" in self.task else dict.fromkeys(self.task))
        self.policy = list(dict.fromkeys(self.policy))
        if not self.policy:
            raise ShowonceError("policy is empty. Name at least one.")
        if self.replay is not None:
            check_choice("replay", self.replay, REPLAYS)
        check_range("trials", self.trials, 1, 100_000)
        check_range("seed", self.seed, 0, 2**32 - 1)
        check_range("objects", self.objects, 1, self.trials)
        check_range("timeout_s", self.timeout_s, 0.1, 600)
        check_range("workers", self.workers, 1, 256)
        if self.gif and not self.video:
            raise ShowonceError("gif=true is made from the videos, so it needs video=true.")
        if self.demo is not None and (self.meshes or self.objects):
            raise ShowonceError("demo=DIR decides the object, so leave out meshes and objects.")
        if self.meshes is not None and self.task and "grasp" not in self.task:
            raise ShowonceError("meshes=DIR holds objects to grasp, so task must include grasp.")
