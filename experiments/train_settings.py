"""Settings of `showonce train`, for a new run or a resumed one."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from omegaconf import MISSING

from ..configs.launching import Launching
from ..configs.loader import (
    CONFIGS,
    Preset,
    check_choice,
    check_range,
    load_settings,
    peek,
    plain,
    wants_help,
    write_yaml,
)
from ..core.errors import ShowonceError
from ..core.weights_files import SETTINGS_NAME
from ..datamodules.data_sets import DataSets, absolute_data, parse_data
from ..datamodules.settings import LoaderSettings
from .artifacts import portable_weights
from .hardware_settings import ParallelSettings
from .models import MODELS, Model, chosen_model, find_model, name_of
from .run_folder import require_new_run
from .sweeps.closed_loop import ClosedLoopSettings

DEFAULT_PRESET = "cpu"
OWN_PRESETS = "own"  # the folder of presets for any model of a user's


@dataclass
class TrainerSettings(ParallelSettings):
    max_steps: int | None = None  # if you give both limits, the first one reached ends it
    max_epochs: int | None = None
    gradient_clip_val: float | None = None  # the largest norm of a step's gradient
    check_val_every_n_epoch: int = 1  # the last step is always validated
    val_check_interval: int | None = None  # steps between validations, in place of the above
    limit_val_batches: int | None = None  # default: the whole validation split
    log_every_n_steps: int = 10
    checkpoint_every_s: float = 120.0  # last.ckpt is also written after each validation

    def __post_init__(self) -> None:
        super().__post_init__()
        counts = ("max_steps", "max_epochs", "check_val_every_n_epoch", "val_check_interval")
        for key in (*counts, "limit_val_batches", "log_every_n_steps"):
            check_range(f"trainer.{key}", getattr(self, key), 1, 10**9)
        for key in ("gradient_clip_val", "checkpoint_every_s"):
            check_range(f"trainer.{key}", getattr(self, key), 0, 10**9)

    def total_steps(self, steps_per_epoch: int) -> int:
        limits = (self.max_steps, self.max_epochs and self.max_epochs * steps_per_epoch)
        if not any(limits):
            raise ShowonceError("Give trainer.max_steps or trainer.max_epochs.")
        return min(limit for limit in limits if limit)


@dataclass
class TrainSettings(Launching):
    model: str = MISSING  # segmenter, matcher, servoer, actions, meta, or your own FILE.py
    data: list[str] = MISSING  # a data set's folder or URL; or several, as in rendered,mine@0.25
    out: Path = MISSING  # a new or empty folder
    preset: str = DEFAULT_PRESET  # smoke, cpu, gpu or paper; actions and meta have more
    weights: str | None = None  # fine-tune these: a file, a run's folder, shipped or wandb://…
    resume: Path | None = None  # continue this run; only data, loader.* and trainer.* may change
    seed: int = 0
    loader: LoaderSettings = field(default_factory=LoaderSettings)
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    closed_loop: ClosedLoopSettings = field(default_factory=ClosedLoopSettings)
    module: Any = None  # the model's own settings

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_data(self.data)
        check_range("seed", self.seed, 0, 2**32 - 1)

    def save(self) -> None:
        """Records the settings, in a form that `resume=` and `config=` read from any folder."""
        weights = portable_weights(self.weights)
        content = plain(asdict(replace(self, data=absolute_data(self.data), weights=weights)))
        del content["out"], content["resume"]
        write_yaml(self.out / SETTINGS_NAME, content)


def read_train_settings(argv: Sequence[str]) -> tuple[Model, TrainSettings]:
    if (resume := peek(argv, "resume")) is not None:
        return _resumed(Path(resume).expanduser(), argv)
    if peek(argv, "model") is None:
        find_model(MODELS[0]).check_keys(TrainSettings, argv)  # `model` itself may be mistyped
        if wants_help(argv):
            argv = [f"model={MODELS[0]}", *argv]
    model = chosen_model(argv)
    model.check_keys(TrainSettings, argv)
    folder = CONFIGS / "train" / (OWN_PRESETS if model.own_source else model.name)
    preset = peek(argv, "preset") or DEFAULT_PRESET
    check_choice("preset", preset, sorted(path.stem for path in folder.glob("*.yaml")))
    presets: list[Preset] = [folder / f"{preset}.yaml", _displaced(argv)]
    if (weights := peek(argv, "weights")) is not None:
        presets.append(model.stored_settings(weights))
    settings = load_settings(model.schema(TrainSettings), argv, presets)
    return model, replace(settings, model=model.source)


def check_paths(model: Model, settings: TrainSettings) -> None:
    """Refuses the commonest slips with no wait for torch. Training checks them again."""
    if settings.resume is None and settings.trainer.processes == 1:  # another may have made `out`
        require_new_run(settings.out)
        DataSets.open(settings.data, model.file.KIND)


def _displaced(argv: Sequence[str]) -> dict[str, Any]:
    """Unsets what a preset says in steps if the user says it in epochs, and the reverse."""
    rivals = {
        "trainer.max_epochs": "trainer.max_steps",
        "trainer.max_steps": "trainer.max_epochs",
        "trainer.check_val_every_n_epoch": "trainer.val_check_interval",
    }
    return {rival: None for key, rival in rivals.items() if peek(argv, key) is not None}


def _resumed(run: Path, argv: Sequence[str]) -> tuple[Model, TrainSettings]:
    saved = run / SETTINGS_NAME
    if not saved.is_file():
        raise ShowonceError(f"resume={run} is not a training run: it has no {SETTINGS_NAME}.")
    model = _resumed_model(saved, argv)
    model.check_keys(TrainSettings, argv)
    schema, presets = model.schema(TrainSettings), (saved, {"out": str(run)}, _displaced(argv))
    before, settings = (load_settings(schema, given, presets) for given in ([], argv))
    for key in ("out", "preset", "weights", "seed", "module"):
        if getattr(settings, key) != getattr(before, key):
            raise ShowonceError(
                f"{key} cannot change in resume={run}. Start a new run with weights={run}."
            )
    for key in ("batch_size", "train_samples"):
        if getattr(settings.loader, key) != getattr(before.loader, key):
            raise ShowonceError(f"loader.{key} cannot change in resume={run}.")
    return model, replace(settings, model=model.source)


def _resumed_model(saved: Path, argv: Sequence[str]) -> Model:
    """The run's model. `model=` may say where a user's file has moved to."""
    run, before = saved.parent, str(peek([f"config={saved}"], "model"))
    try:
        model = find_model(peek(argv, "model") or before)
    except ShowonceError as error:
        raise ShowonceError(f"{error} With resume={run}, model=… says where it is now.") from error
    if model.name != name_of(before):
        raise ShowonceError(f"model cannot change in resume={run}. Start a new run.")
    return model
