"""Reads a plan from a clip of a person moving objects, and writes it as JSON and as a video."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omegaconf import MISSING

from ..configs.loader import load_settings
from ..core.files import write_atomically
from ..experiments.run_folder import new_folder, require_unused
from ..policies.video.settings import PlanSettings
from .arguments import name_bare_argument

VIDEO_FILE = "plan.mp4"


@dataclass
class PlanCommandSettings(PlanSettings):
    clip: Path = MISSING  # may also be given bare: showonce plan clip.mp4
    out: Path | None = None  # a new or empty folder; default: a new one under runs/plans
    rig: Path | None = None  # a rig file, to add positions on the table in metres
    weights: Path | None = None  # of the action model; default: the shipped ones


def main(argv: Sequence[str]) -> None:
    settings = load_settings(PlanCommandSettings, name_bare_argument(argv, "clip"))
    # Slow, so after the settings have been checked.
    from ..core.video import MAX_PLAN_DURATION_S, probe_clip
    from ..core.video_truth import PLAN_FILE
    from ..policies.video.annotating import write_annotated_video
    from ..policies.video.describing import describe_plan, encode_plan
    from ..robot.rig import load_rig

    probe_clip(settings.clip, MAX_PLAN_DURATION_S)
    if settings.out is not None:
        require_unused(settings.out)
    rig = None if settings.rig is None else load_rig(settings.rig)
    from ..policies.video.watching import plan_video  # slow, so after the refusals

    plan = plan_video(settings.clip, rig, settings=settings, weights=settings.weights)
    print(describe_plan(plan), flush=True)
    out = settings.out or new_folder(Path("runs/plans"), settings.clip.stem)
    require_unused(out)  # again: planning takes a while
    out.mkdir(parents=True, exist_ok=True)
    write_atomically(out / PLAN_FILE, encode_plan(plan))
    write_annotated_video(out / VIDEO_FILE, settings.clip, plan)
    print(f"\nWrote {PLAN_FILE} and {VIDEO_FILE} to {out}")
