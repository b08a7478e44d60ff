"""How Coarse-to-Fine imitation learns: it collects pictures by itself, and trains two networks."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ...core.arrays import Array, Image, Pose
from ...core.errors import ShowonceError
from ...core.images import encode_jpeg
from ...networks.ctf import CtfNetwork
from ...networks.weights import load_weights
from ...policies.baselines.ctf import CtfAligner, CtfFacts, Predictor
from ...policies.baselines.ctf_collection import Airspace, Survey
from ...policies.baselines.ctf_views import SmallCamera
from ...policies.demonstration import Demonstration
from ...policies.imitation import Imitation
from ...policies.policy import Outcome, Policy
from ...trials.loop import Tick
from ..trial_settings import TrialSettings
from .ctf_examples import Examples, table_swatches
from .ctf_pictures import Face, Picture, as_episode, find_face, from_episodes, outline_px
from .ctf_training import fit
from .learner import Given, Learned

_LOW_M = 0.01  # above the bottleneck, up to which a picture is one of the last inch
_FINE_TURN_RAD = np.radians(35)
_LEAST_PICTURES = 2  # one to train on, and one to hold out
_LEAST_SPREAD_M = 0.01  # of the prior, since a person puts the object down


def learn(given: Given) -> Learned:
    camera = SmallCamera.of(given.shown.K, given.shown.stages[0].image)
    _collect(given, camera)
    with given.experience.training():
        return _train(given, camera, from_episodes(given.experience))


def make_policy(weights: Path, shown: Demonstration, settings: TrialSettings) -> Policy:
    stored, state = load_weights(weights, "ctf")
    coarse, fine = CtfNetwork().eval(), CtfNetwork().eval()
    try:
        nn.ModuleDict({"coarse": coarse, "fine": fine}).load_state_dict(state)
        poses = np.array([stored["base_T_camera"], stored["base_T_object"]], float).reshape(2, 4, 4)
        spreads_m = float(stored["prior_spread_m"]), float(stored["coarse"]["spread_m"])
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ShowonceError(f"{weights} does not fit this release's ctf. Learn anew.") from error
    facts = CtfFacts(poses[0], poses[1], *spreads_m)
    reference, corrections = shown.stages[0].image, settings.ctf.corrections
    aligner = CtfAligner(
        _predictor(coarse), _predictor(fine), facts, reference, shown.K, corrections
    )
    return Imitation(shown, [aligner], settings.replay or "velocities", settings.timeout_s)


def _predictor(network: CtfNetwork) -> Predictor:
    @torch.inference_mode()
    def predict(view: Image) -> Array:
        return np.asarray(network(torch.from_numpy(view)[None])[0].numpy(), float)

    return predict


def _collect(given: Given, camera: SmallCamera) -> None:
    site, settings, pictures = given.site, given.settings, list[Picture]()
    airspace = Airspace(
        site.base_T_bottleneck,
        site.base_T_start,
        given.shown.tool_T_camera,
        site.area_m,
        np.radians(settings.ctf.turn_deg),
        site.limits,
    )

    def keep(tick: Tick) -> None:
        if (sight := tick.observation.sight) is not None:
            pictures.append(Picture(encode_jpeg(camera.shrink(sight.image)), sight.base_T_camera))

    with given.practice(settings.ctf.minutes, camera.size_px[0]) as practice:
        outcome = None
        while practice.left_s:
            if outcome != Outcome.COMPLETED:
                practice.reset(site.base_T_bottleneck)
            legs = airspace.round(np.random.default_rng([given.seed, 0, len(given.experience)]))
            end = practice.run(Survey(legs, settings.timeout_s), [keep])
            outcome = end.outcome
            given.experience.add(as_episode(pictures))
            pictures.clear()
            if outcome == Outcome.TIMEOUT and practice.left_s:
                raise ShowonceError(
                    f"ctf stopped collecting: {end.reason}. If a joint is at its limit, lower "
                    "ctf.turn_deg. If the arm is just slow, raise timeout_s."
                )


def _face(given: Given, camera: SmallCamera, pictures: Sequence[Picture], at: Pose) -> Face:
    stage, point_px = given.shown.stages[0], camera.centre_px
    if stage.point_px is not None:
        point_px = np.array(stage.point_px) * camera.size_px / stage.image.shape[1::-1]
    outline = outline_px(camera.shrink(stage.image), point_px)
    return find_face(camera, outline, at, pictures, given.site.table_height_m)


def _shows(camera: SmallCamera, face: Face, picture: Picture) -> bool:
    """Whether the object's middle is in the picture."""
    middle_px = face.outline_px(camera, picture).mean(axis=0)
    return bool((np.abs(middle_px - camera.centre_px) < camera.centre_px).all())


def _require_enough(pictures: Sequence[Picture]) -> None:
    if len(pictures) < _LEAST_PICTURES:
        raise ShowonceError(
            f"ctf has {len(pictures)} picture(s) of the object from the bottleneck's height. "
            "Raise ctf.minutes."
        )


def _train(given: Given, camera: SmallCamera, pictures: Sequence[Picture]) -> Learned:
    settings, rng = given.settings.ctf, np.random.default_rng([given.seed, 1])
    base_T_camera = given.site.base_T_bottleneck @ given.shown.tool_T_camera
    _require_enough(pictures)
    face = _face(given, camera, pictures, base_T_camera)
    swatches = table_swatches(camera, face, pictures) if settings.swap_table else []
    pictures = [each for each in pictures if _shows(camera, face, each)]
    low = [each for each in pictures if each.base_T_camera[2, 3] < base_T_camera[2, 3] + _LOW_M]
    _require_enough(low)
    coarse_m, fine_m = camera.pixels_m(base_T_camera, face.base_T_object[2, 3])
    coarse, fine = CtfNetwork(), CtfNetwork()
    examples = Examples(camera, face, pictures, swatches, coarse_m, np.pi)
    coarse_error = fit(coarse, examples, settings.steps, rng, given.device)
    fine.load_state_dict(coarse.state_dict())
    examples = Examples(camera, face, low, swatches, fine_m, _FINE_TURN_RAD)
    fine_error = fit(fine, examples, settings.steps, rng, given.device)
    uniform_spread_m = float(np.sqrt(np.mean(np.square(given.site.area_m)) / 12))
    stored = {
        "base_T_camera": base_T_camera.tolist(),
        "base_T_object": face.base_T_object.tolist(),
        "prior_spread_m": max(uniform_spread_m, _LEAST_SPREAD_M),
        "coarse": asdict(coarse_error),
        "fine": asdict(fine_error),
    }
    tensors = nn.ModuleDict({"coarse": coarse, "fine": fine}).state_dict()
    return Learned(stored, tensors, len(pictures))
