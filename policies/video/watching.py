"""Watches a clip and makes its plan."""

from collections.abc import Sequence
from pathlib import Path

from ...core.actions import ACTION_RATE_HZ, ACTIONS, segments_of
from ...core.arrays import Array
from ...core.errors import ShowonceError
from ...core.video import MAX_PLAN_DURATION_S, probe_clip
from ...networks.actions.predictor import ActionPredictor
from ...perception.detector import Detector
from ...perception.features.extractors import TrackFeatures, feature_extractor
from ...perception.video.observing import watch
from ...perception.video.watched import Watched
from ...robot.rig import Rig, load_rig
from .grounding import ground
from .plan import Plan, Span
from .planner import make_plan
from .settings import PlanSettings


def planning_predictor(weights: str | Path | None) -> ActionPredictor:
    predictor = ActionPredictor(weights)
    if not set(predictor.classes) <= set(ACTIONS) or predictor.rate_hz != ACTION_RATE_HZ:
        raise ShowonceError(
            f"{predictor.weights} knows the classes {', '.join(predictor.classes)} at "
            f"{predictor.rate_hz:g} Hz. "
            f"Planning needs {', '.join(ACTIONS)} at {ACTION_RATE_HZ:g} Hz."
        )
    return predictor


def plan_of(
    watched: Watched, labels: Array, classes: Sequence[str], calibrated: bool = False
) -> Plan:
    """The plan in pixels, given each frame's class by the action model."""
    timeline = [
        Span(classes[each.label], each.start / ACTION_RATE_HZ, each.end / ACTION_RATE_HZ)
        for each in segments_of(labels)
    ]
    camera_moved = watched.camera_lost or (calibrated and watched.camera_drifted)
    return make_plan(watched.transfers, timeline, watched.size_px, camera_moved)


def plan_video(
    path: str | Path,
    rig: Rig | str | Path | None = None,
    *,
    settings: PlanSettings | None = None,
    weights: str | Path | None = None,
) -> Plan:
    """The moves that a person makes in a clip. With a rig, or its file, also in metres.

    `weights` are the action model's. Check `doubts` before acting on the plan.
    """
    path, settings = Path(path), settings or PlanSettings()
    info = probe_clip(path, MAX_PLAN_DURATION_S)
    rig = load_rig(Path(rig)) if isinstance(rig, str | Path) else rig
    if rig is not None:  # refuses another shape of picture before the slow part
        rig.fixed_camera.at_size(info.width_px, info.height_px, str(path))
    predictor, detector = planning_predictor(weights), Detector(settings.detector, settings.prompts)
    watched, features = watch(path, detector)
    if predictor.feature_kind != TrackFeatures.kind:
        features = feature_extractor(predictor.feature_kind)(path)
    labels = predictor(features, settings.steps).argmax(1)
    plan = plan_of(watched, labels, predictor.classes, calibrated=rig is not None)
    return plan if rig is None else ground(plan, path, rig)
