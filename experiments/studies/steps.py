"""Reads a step into its command's real settings, which say what it makes and what that takes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...configs.launching import LAUNCHING_KEYS
from ...configs.loader import check_choice, flatten, load_settings, peek, plain
from ...core.errors import ShowonceError
from ...core.weights_files import shipped_weights
from ...datagen.importers.settings import (
    ImportEpisodesSettings,
    ImportPairsSettings,
    ImportVideosSettings,
)
from ...datagen.settings import SETTINGS_BY_KIND, PairSettings
from ..artifacts import SHIPPED
from ..evaluation_settings import EvaluateSettings, suits
from ..models import Model, chosen_model
from ..score_settings import ScoreSettings, read_score_settings
from ..train_settings import read_train_settings
from .inputs import fingerprint

TRIALS = "trials"
_IMPORTS: dict[str, type] = {
    each.kind: each for each in (ImportVideosSettings, ImportEpisodesSettings, ImportPairsSettings)
}
# They say where and how fast a result is made, not what it is.
_CONTENT_FREE = (
    *("out", "resume", "workers", "preset", *LAUNCHING_KEYS, "loader.workers"),
    *("trainer.accelerator", "trainer.threads", "trainer.checkpoint_every_s"),
)
# Rough seconds of one core. They only decide what starts first, and who gets spare cores.
_SCENE_S = {"pairs": 1.0, "episodes": 0.3, "videos": 30.0}
_TRIAL_S, _LEARNING_S, _CLIPS_S, _STEP_S, _SHORT_S = 6.0, 300.0, 600.0, 0.04, 10.0
_TRIALS_PER_PROCESS = 4  # fewer would not repay its start
_STEPS_PER_EPOCH = 100


@dataclass(frozen=True)
class Effort:
    seconds: float
    most_processes: int = 1
    long_jobs: int = 0  # that it begins with, and that are best run side by side
    takes: str | None = None  # the setting that limits its cores: workers or trainer.threads


@dataclass(frozen=True)
class Step:
    kind: str  # begins the name of its run
    settings: dict[str, Any]  # by dotted key: all that decides its results
    effort: Effort = field(default_factory=lambda: Effort(_SHORT_S))


def read_step(command: str, argv: Sequence[str], earlier: Mapping[str, Step]) -> Step:
    """`earlier` has the steps that it needs, by the text that stands for their folders."""
    argv = [*argv, "out=unused"]
    if command == "generate":
        return _generation(argv)
    if command == "import":
        kind = peek(argv, "kind") or ImportVideosSettings.kind
        check_choice("kind", kind, list(_IMPORTS))
        return Step(f"import-{kind}", _content(load_settings(_IMPORTS[kind], argv)))
    weights = peek(argv, "weights") or ""
    maker = next((step for folder, step in earlier.items() if weights.startswith(folder)), None)
    if command == "train":
        return _training(argv, maker)
    if peek(argv, "clips"):
        return _planning(argv)
    return _scoring(argv, maker) if peek(argv, "model") or peek(argv, "data") else _trials(argv)


def _content(settings: Any, model: Model | None = None) -> dict[str, Any]:
    content = {
        key: value
        for key, value in flatten(plain(asdict(settings)))
        if key not in _CONTENT_FREE and key.partition(".")[0] not in _CONTENT_FREE
    }
    if model and model.source.endswith(".py"):
        content["model"] = f"{model.name}.py {fingerprint(Path(model.source))}"
    if model and content["weights"] == SHIPPED:
        content["weights"] = _shipped(model.name)
    return content


def _shipped(model: str) -> str:
    """Another release's weights are other weights."""
    return f"{SHIPPED} {fingerprint(shipped_weights(model))}"


def _generation(argv: Sequence[str]) -> Step:
    kind = peek(argv, "kind") or PairSettings.kind
    check_choice("kind", kind, list(SETTINGS_BY_KIND))
    settings = load_settings(SETTINGS_BY_KIND[kind], argv)
    shards = math.ceil(settings.count / settings.shard_size) + 1
    effort = Effort(settings.count * _SCENE_S[kind], shards, takes="workers")
    return Step(kind, _content(settings), effort)


def _module_of(maker: Step, prefix: str) -> dict[str, Any]:
    """The settings that a run's weights will bring with them, once they exist."""
    if not maker.kind.startswith("train-"):
        raise ShowonceError("weights must be those of a step that trains.")
    return {key: value for key, value in maker.settings.items() if key.startswith(prefix)}


def _training(argv: Sequence[str], maker: Step | None) -> Step:
    model, settings = read_train_settings([*argv, "weights=null"] if maker else argv)
    content = _content(settings, model)
    if maker:
        content |= _module_of(maker, "module.network.") | {"weights": peek(argv, "weights")}
    seconds = _SHORT_S + settings.trainer.total_steps(_STEPS_PER_EPOCH) * _STEP_S
    return Step(f"train-{model.name}", content, Effort(seconds, takes="trainer.threads"))


def _scoring(argv: Sequence[str], maker: Step | None) -> Step:
    if maker is None:
        model, settings = read_score_settings(argv)
    else:
        model, trained = chosen_model(argv), _module_of(maker, "module.")
        if maker.kind != f"train-{model.name}":
            raise ShowonceError(f"weights must be those of a step that trains the {model.name}.")
        settings = load_settings(model.schema(ScoreSettings), argv, [trained])
    effort = Effort(_SHORT_S, takes="trainer.threads")
    return Step(f"score-{model.name}", _content(settings, model), effort)


def _planning(argv: Sequence[str]) -> Step:
    from ..clips.settings import ClipSettings

    content = _content(load_settings(ClipSettings, argv))
    if content["weights"] in (None, SHIPPED):
        content["weights"] = _shipped("actions")
    return Step("clips", content, Effort(_CLIPS_S, 16, takes="workers"))


def _trials(argv: Sequence[str]) -> Step:
    from ..trial_policies import POLICY_MODELS, weights_key

    if peek(argv, "rig"):  # from a config file
        raise ShowonceError("A study's trials are simulated, so its config cannot name a rig.")
    settings = load_settings(EvaluateSettings, argv)
    content = _content(settings)
    for policy in settings.policy:
        check_choice("policy", policy, list(POLICY_MODELS))
        for model in POLICY_MODELS[policy]:
            if content[weights_key(model)] in (None, SHIPPED):
                content[weights_key(model)] = _shipped(model)
    tried = [p for p in settings.policy for task in settings.task if suits(p, task)]
    lessons = sum(policy in settings.learners for policy in tried) * (settings.objects or 1)
    lessons, trials = 0 if settings.learned else lessons, max(1, len(tried)) * settings.trials
    processes = max(lessons, math.ceil(trials / _TRIALS_PER_PROCESS))
    effort = Effort(trials * _TRIAL_S + lessons * _LEARNING_S, processes, lessons, "workers")
    return Step(TRIALS, content, effort)
