"""The weights and the wrist-camera policies of a run, in the simulator and on a rig alike."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..configs.loader import check_choice, plain
from ..core.arrays import Mask
from ..core.errors import NoObjectError, ShowonceError
from ..core.provenance import code_version, file_sha256
from ..core.weights_files import shipped_weights
from ..networks.weights import load_weights
from ..perception.segmenter import Segmenter
from ..policies.catalogue import POLICIES, Ingredients
from ..policies.demonstration import Demonstration
from ..policies.imitation import Imitation
from ..policies.policy import Policy, Refusal
from ..policies.servo.finding import Finder
from .artifacts import local_weights
from .trial_settings import LEARNERS, META, VIDEO, TrialSettings

POLICY_MODELS = {name: recipe.models for name, recipe in POLICIES.items()}
POLICY_MODELS |= {VIDEO: ("actions",), META: ("meta",)} | dict.fromkeys(LEARNERS, ())


def weights_key(model: str) -> str:
    """The setting that names a model's weights."""
    return f"{model}_weights" if model in ("matcher", "servoer") else "weights"


def checked_weights(settings: TrialSettings) -> dict[str, Path]:
    """The file of each model that the policies need, read once so that a bad one fails early."""
    files = {}
    for name in settings.policy:
        check_choice("policy", name, list(POLICY_MODELS))
        for model in POLICY_MODELS[name]:
            if model not in files:
                files[model] = _checked_file(settings, name, model)
    for key in ("weights", "matcher_weights", "servoer_weights"):
        if getattr(settings, key) and key not in map(weights_key, files):
            print(f"warning: policy={','.join(settings.policy)} ignores {key}.", file=sys.stderr)
    return files


def _checked_file(settings: TrialSettings, policy: str, model: str) -> Path:
    given = getattr(settings, weights_key(model))
    file = local_weights(given or shipped_weights(model), model)
    try:
        load_weights(file, model)
    except ShowonceError as error:
        keys = ", ".join(f"the {each} as {weights_key(each)}=" for each in POLICY_MODELS[policy])
        raise ShowonceError(f"{error} policy={policy} takes {keys}.") from error
    return file


def provenance_of(settings: TrialSettings, weights: Mapping[str, Path]) -> dict[str, Any]:
    """The content of run.json."""
    return {
        "code_version": code_version(),
        "weights_sha256": {model: file_sha256(file) for model, file in weights.items()},
        "settings": plain(asdict(settings)),
    }


def wrist_policies(
    shown: Demonstration, settings: TrialSettings, weights: Mapping[str, Path]
) -> tuple[dict[str, Policy], list[Mask]]:
    """Those named that find the object, and each stage's mask. One that cannot align is a Refusal.

    If there are none, there are no masks either, and no network is loaded.
    """
    if not (names := [name for name in settings.policy if name in POLICIES]):
        return {}, []
    masks = [np.zeros(stage.image.shape[:2], bool) for stage in shown.stages]
    finders, segmenter, matcher = [], weights["segmenter"], weights["matcher"]
    try:
        for index, stage in enumerate(shown.stages):
            finders.append(Segmenter(stage.image, stage.point_px, segmenter, matcher=matcher))
            masks[index] = finders[index].reference_mask
    except NoObjectError as error:
        return dict.fromkeys(names, Refusal(str(error))), masks
    return {name: imitation(name, shown, finders, settings, weights) for name in names}, masks


def imitation(
    name: str,
    shown: Demonstration,
    finders: Sequence[Finder],
    settings: TrialSettings,
    weights: Mapping[str, Path],
) -> Policy:
    recipe = POLICIES[name]
    try:
        aligners = [
            recipe.make_aligner(Ingredients(stage, shown.K, find, weights, settings.dome))
            for stage, find in zip(shown.stages, finders, strict=True)
        ]
    except ShowonceError as error:  # this policy cannot align with such a picture
        return Refusal(str(error))
    return Imitation(shown, aligners, settings.replay or recipe.replay, settings.timeout_s)
