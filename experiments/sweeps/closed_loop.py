"""Simulated trials of freshly trained weights, logged in the training's own W&B run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ...configs.loader import check_range, load_settings
from ...core.errors import ShowonceError
from ...core.provenance import file_sha256

if TYPE_CHECKING:
    from ..evaluation_settings import EvaluateSettings

_USUAL_POLICY = {"servoer": "dome", "actions": "video", "meta": "meta"}


@dataclass
class ClosedLoopSettings:
    trials: int = 0  # simulated trials per task of the best weights, after training
    policy: str | None = None  # default: the one that runs on this model
    task: list[str] = field(default_factory=list)  # default: the policy's usual one
    seed: int = 1000  # apart from the training's, so that all runs meet the same starts
    config: Path | None = None  # a YAML file of further settings of evaluate.py

    def __post_init__(self) -> None:
        check_range("closed_loop.trials", self.trials, 0, 100_000)


def trial_settings(model: str, settings: ClosedLoopSettings, weights: Path) -> EvaluateSettings:
    """The evaluation of a weights file, which need not exist yet."""
    from ..evaluation_settings import EvaluateSettings
    from ..trial_policies import POLICY_MODELS, weights_key

    policy = settings.policy or _USUAL_POLICY.get(model, "servo")
    if model not in POLICY_MODELS.get(policy, ()):
        users = [name for name, models in POLICY_MODELS.items() if model in models]
        advice = f"Choose {' or '.join(users)}." if users else "No policy does."
        raise ShowonceError(f"closed_loop.policy={policy} does not run on the {model}. {advice}")
    argv = [f"config={settings.config}"] if settings.config else []
    argv += [f"policy={policy}", f"trials={settings.trials}", f"seed={settings.seed}"]
    argv += [f"task={','.join(settings.task)}"] if settings.task else []
    argv += [f"{weights_key(model)}={weights.resolve()}", "rig=null", "launcher=local"]
    try:
        return load_settings(EvaluateSettings, argv)
    except ShowonceError as error:
        raise ShowonceError(f"closed_loop: {error}") from error


def check_closed_loop(model: str, settings: ClosedLoopSettings) -> None:
    """Refuses before training what would fail after it."""
    if settings.trials:
        trial_settings(model, settings, Path(f"{model}.safetensors"))


def trials_folder(run: Path, weights_sha256: str) -> Path:
    """One for each content of the weights, which a longer training replaces."""
    return run / "closed_loop" / weights_sha256[:12]


def run_closed_loop(model: str, settings: ClosedLoopSettings, weights: Path) -> None:
    """Call it inside the training's tracked run. It continues trials that were cut short."""
    if not settings.trials:
        return
    from ...trials.results import format_table
    from ..evaluation import evaluate

    trials = trial_settings(model, settings, weights)
    trials.out, trials.resume = trials_folder(weights.parent, file_sha256(weights)), True
    print(format_table(evaluate(trials).results))
