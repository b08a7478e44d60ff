"""On a rig, the baselines learn one after the other before the first trial."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.errors import ShowonceError
from ...policies.demonstration import Demonstration
from ...policies.demonstration_files import load_demonstration, stage_folder
from ...robot.rig import RigFile
from ...trials.operator.practising import OperatedPractice, PracticeEnded
from ...trials.operator.running import Lesson
from ...trials.operator.starts import AREA_M
from ...trials.operator.station import Station
from ...trials.operator.teaching import taught_poses
from ...trials.practice import Budget, Practice
from ..baselines.learner import Site
from ..baselines.learning import learn, learned_policy
from ..baselines.records import costs_of, is_learned, learned_folder
from ..baselines.reusing import find_learned, take_over
from .rigs import fitted
from .settings import OperatedSettings

DEMONSTRATION = "demonstration"


def already_learned(settings: OperatedSettings, rig: RigFile, out: Path) -> dict[str, Path]:
    """By policy, its folder in this run, or else in one that `learned=` names."""
    folders = {}
    for name in settings.learners:
        if is_learned(own := learned_folder(out, DEMONSTRATION, name)):
            folders[name] = own
        elif settings.learned:
            shown = load_demonstration(settings.demo)
            folders[name] = find_learned(name, shown, settings, rig.simulated)
    return folders


@dataclass
class Learning:
    """`out` holds the run's copy of the demonstration."""

    settings: OperatedSettings
    rig: RigFile
    lesson: Lesson
    out: Path
    connect: Callable[[], AbstractContextManager[Station]]

    def completed(self, sources: Mapping[str, Path]) -> Lesson | None:
        """The lesson with the baselines' policies. None if the operator quits before that.

        In a dry run, it lacks those that would need real practice.
        """
        settings, out, lesson = self.settings, self.out, self.lesson
        for name in settings.learners:
            shown = fitted(load_demonstration(out / DEMONSTRATION), self.rig, out / DEMONSTRATION)
            try:
                if name not in sources:
                    self._learn(name, shown)
                elif sources[name] != learned_folder(out, DEMONSTRATION, name):
                    take_over(sources[name], out, DEMONSTRATION)
            except PracticeEnded:
                if settings.dry_run:
                    continue
                print(f"{name} has not finished learning. Its practice so far is kept.")
                return None
            policy = learned_policy(name, shown, settings, out, DEMONSTRATION)
            lesson = replace(
                lesson,
                policies={**lesson.policies, name: policy},
                costs={**lesson.costs, name: costs_of(out, DEMONSTRATION, name)},
            )
        return lesson

    def _learn(self, name: str, shown: Demonstration) -> None:
        rig, settings, poses = self.rig, self.settings, taught_poses(shown)
        if poses is None or rig.table_height_m is None:
            raise ShowonceError(f"{self.out / DEMONSTRATION} does not say where it was taught.")
        bottleneck = poses[0], stage_folder(self.out / DEMONSTRATION, 0) / "bottleneck.png"

        @contextmanager
        def open_practice(budget: Budget, _width_px: int) -> Iterator[Practice]:
            with ExitStack() as stack:
                yield OperatedPractice(
                    budget,
                    name,
                    self.lesson,
                    bottleneck,
                    lambda: stack.enter_context(self.connect()),
                )

        x_m, y_m = settings.starts.area_m or AREA_M
        start = self.lesson.base_T_start
        site = Site(start, poses[0], rig.table_height_m, (x_m, y_m), rig.limits, open_practice)
        print(
            f"{name} must first learn. The robot is connected only while it practises.", flush=True
        )
        costs = learn(name, shown, site, settings, self.out, DEMONSTRATION, rig.simulated)
        print(f"{name}: {costs}.", flush=True)
