"""The wrist camera's policies from a taught folder, with the objects to lay out and the start."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from ...core.errors import ShowonceError
from ...policies.demonstration import Demonstration
from ...policies.demonstration_files import load_demonstration, save_demonstration
from ...policies.demonstration_review import review_demonstration, reviewed_masks
from ...robot.rig import RigFile
from ...trials.operator.running import Lesson
from ...trials.operator.teaching import taught_poses
from ..baselines.learning import require_learnable
from ..trial_policies import wrist_policies
from ..trial_settings import CLONERS
from .rigs import fitted, gripper_of
from .settings import OperatedSettings
from .wrist_table import props_and_start


def make_lesson(settings: OperatedSettings, rig: RigFile, weights: Mapping[str, Path]) -> Lesson:
    """It lacks the policies that must first learn."""
    shown = fitted(load_demonstration(settings.demo), rig, settings.demo)
    _require_learnable(shown, settings)
    from_start = shown.from_start if set(CLONERS) & set(settings.policy) else None
    if any((each.trajectory.openings_m > 0).any() for each in (*shown.stages, from_start) if each):
        gripper_of(rig)
    policies, masks = wrist_policies(shown, settings, weights)
    outlined = masks or reviewed_masks(shown, settings.demo)
    props, start = props_and_start(shown, outlined, rig, settings.demo, settings.starts.centre_m)

    def save(folder: Path) -> None:
        save_demonstration(shown, folder)
        review_demonstration(shown, outlined, folder)

    start = start if from_start is None else from_start.base_T_start
    closed = shown.origin.get("starts_closed")
    return Lesson("wrist", policies, props, start, closed, shown.stages[0].image, save)


def _require_learnable(shown: Demonstration, settings: OperatedSettings) -> None:
    label = f"demo={settings.demo}"
    if settings.learners and taught_poses(shown) is None:
        raise ShowonceError(
            f"policy={settings.learners[0]} learns at the place where the task was taught, and "
            f"{label} does not say where that was. Record it with `showonce teach`."
        )
    given = [f"rig={settings.rig}", f"out={settings.demo}", "policy=bc", "resume=true"]
    remedy = f"Add that showing with: showonce teach {shlex.join(given)}"
    require_learnable(shown, settings.learners, label, remedy)
