"""The settings of `evaluate.py`."""

from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from ..configs.launching import Launching
from ..configs.loader import check_choice, check_range
from ..core.errors import ShowonceError
from ..robot.safety import Limits
from ..sim.settings import REARRANGE, SORT, WRIST_TASK_NAMES, Imperfections
from .trial_settings import LEARNERS, META, VIDEO, TrialSettings


@dataclass(frozen=True)
class Way:
    """A way of showing a task, with the tasks that are shown so."""

    shown_by: str
    tasks: tuple[str, ...]
    default_task: str


WRIST = Way("the wrist camera", WRIST_TASK_NAMES, "grasp")
_ONE_STAGE = Way(
    "a demonstration of one stage", tuple(task for task in WRIST.tasks if task != "stack"), "grasp"
)
WAYS = {  # by policy; all others learn from the wrist camera
    VIDEO: Way("a person's video", (REARRANGE,), REARRANGE),
    META: Way("three keyframes", (SORT,), SORT),
}
_WITH_MASKS = ("servo", "dome", "dome_h")
_ALL_TASKS = [task for way in (WRIST, *WAYS.values()) for task in way.tasks]


def way_of(policy: str) -> Way:
    return WAYS.get(policy, _ONE_STAGE if policy in LEARNERS else WRIST)


def suits(policy: str, task: str) -> bool:
    return task in way_of(policy).tasks


@dataclass
class EvaluateSettings(Launching, TrialSettings):
    task: list[str] = field(default_factory=list)  # a name, a list or all that suit the policy
    rig: Path | None = None  # a rig file, for trials on a robot; --help then lists their settings
    model: str | None = None  # scores its weights on data=DIR instead; likewise for --help
    clips: Path | None = None  # plans and scores a data set's videos instead; likewise for --help
    distractors: bool = True  # other objects on the table
    objects: int | None = None  # demonstrations per wrist-camera task; default: 1
    meshes: Path | None = None  # a folder of objects for grasp or rearrange
    demo: Path | None = None  # a saved demonstration, in place of the scripted one
    gif: bool = False  # also demo.gif, of each task's first trial
    workers: int | None = None  # processes; default: one per core. Results do not depend on it
    limits: Limits = field(default_factory=Limits)
    sim: Imperfections = field(default_factory=Imperfections)

    def __post_init__(self) -> None:
        TrialSettings.__post_init__(self)
        Launching.__post_init__(self)
        self._resolve_tasks()
        check_range("objects", self.objects, 1, self.trials)
        check_range("workers", self.workers, 1, 256)
        if self.sim.true_masks and not set(self.policy) <= set(_WITH_MASKS):
            raise ShowonceError(
                "sim.true_masks stands in for the segmenter, so it suits only "
                f"policy={','.join(_WITH_MASKS)}."
            )
        if self.gif and not self.video:
            raise ShowonceError("gif=true is made from the videos, so it needs video=true.")
        if self.demo is not None and (self.meshes or self.objects):
            raise ShowonceError("demo=DIR decides the object, so leave out meshes and objects.")
        if self.meshes is not None and not {"grasp", REARRANGE} & set(self.task):
            raise ShowonceError(
                f"meshes=DIR holds objects to grasp, so task must include grasp or {REARRANGE}."
            )
        if self.objects is not None and WAYS.keys() >= set(self.policy):
            raise ShowonceError(
                f"Each trial of {self.task[0]} has its own objects. Leave out objects."
            )

    def _resolve_tasks(self) -> None:
        """Leaves `task` empty only for a saved demonstration to decide."""
        for name in self.task:
            check_choice("task", name, [*_ALL_TASKS, "all"])
        names = self.task
        if "all" in names:
            names = [task for task in _ALL_TASKS if any(suits(p, task) for p in self.policy)]
        elif not (names or self.demo):
            names = [way_of(policy).default_task for policy in self.policy]
        self.task = list(dict.fromkeys(names))
        if self.task:
            self.require_suited(self.task)

    def require_suited(self, tasks: list[str]) -> None:
        """Each policy must have a task to try, and each task a policy."""
        idle = {p for p in self.policy if not any(suits(p, task) for task in tasks)}
        untried = {task for task in tasks if not any(suits(p, task) for p in self.policy)}
        for policy, task in product(self.policy, tasks):
            if policy in idle or task in untried:
                way = way_of(policy)
                raise ShowonceError(
                    f"policy={policy} does not suit task={task}. It learns from {way.shown_by} "
                    f"and does task={','.join(way.tasks)}. Each policy needs a task that it "
                    "suits, and each task a policy."
                )
