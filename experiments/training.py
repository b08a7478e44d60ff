"""Trains a model, or resumes its training, in one process or several."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from lightning import Callback, seed_everything

from ..configs.loader import plain
from ..core.errors import ShowonceError
from ..core.weights_files import SETTINGS_NAME, weights_file
from ..datamodules.data_sets import DataSets
from ..datamodules.shards import ShardDataModule
from ..networks.weights import save_weights
from .artifacts import log_weights, use_data, use_weights
from .checkpoints import LAST, Checkpoints, Export, finish_saving
from .hardware import chosen_device, chosen_precision, make_trainer
from .models import Model, TrainableModule
from .monitoring import Curves, MetricsFile, Pictures, Progress
from .parallel import TeamStrategy
from .preparation import CHECKPOINTS, Prepared, prepare
from .processes import Team, joined
from .recipe import start_recipe, write_recipe
from .seeding import SeedEachStep
from .sweeps.closed_loop import run_closed_loop
from .termination import Termination
from .tracking import tracked_run
from .train_settings import TrainSettings

if TYPE_CHECKING:
    import wandb


@dataclass(frozen=True)
class _Briefing:
    """What rank 0 has found out, and all processes must agree on."""

    sets: DataSets
    module_settings: Any
    steps_done: int


@dataclass(frozen=True)
class _Process:
    model: Model
    settings: TrainSettings
    team: Team
    termination: Termination


def train(model: Model, settings: TrainSettings, argv: Sequence[str]) -> Path | None:
    """Returns the best weights' file, or None in a process other than the first."""
    termination, weights = Termination(), settings.out / f"{model.name}.safetensors"
    with termination.handled(), _explained(settings.out), ExitStack() as held:
        with joined(settings.trainer, argv) as team:
            if not team.leads:
                _follow(_Process(model, settings, team, termination))
                return None
            held.enter_context(termination.announced(lambda: _advice(settings.out)))
            prepared = prepare(model, settings, argv, held)
            run = _lead(_Process(model, prepared.settings, team, termination), prepared, held)
        if run is not None:
            log_weights(run, model.name, weights)
            run_closed_loop(model.name, settings.closed_loop, weights)
            replace(prepared.record, finished_at=prepared.total_steps).save(settings.out)
    return weights


def start_run(model: Model, settings: TrainSettings, argv: Sequence[str]) -> None:
    """Checks all but the hardware, and readies the folder for `resume=` on other machines."""
    with ExitStack() as held:
        prepare(model, settings, argv, held)


def _lead(process: _Process, prepared: Prepared, held: ExitStack) -> wandb.Run | None:
    """Trains as rank 0. Returns the open W&B run, or None if all was done before."""
    model, settings = process.model, process.settings
    out, steps_done, module = settings.out, prepared.saved.step, prepared.module
    export = _exporter(process, prepared)
    finish_saving(prepared.saved, module, export)
    if not prepared.has_steps_left:
        process.team.from_leader(None)
        print(f"All {steps_done} steps are done. For more, raise trainer.max_steps or max_epochs.")
        unfinished = prepared.record.finished_at is None or settings.closed_loop.trials
        return _open_run(process, prepared, held) if unfinished else None
    run = _open_run(process, prepared, held)
    if not steps_done:
        use_weights(run, model.name, settings.weights)
    if not (steps_done or settings.weights) and hasattr(module, "start_from_data"):
        cast(Any, module).start_from_data(prepared.data.unaugmented("train"))
    monitors = [
        Curves(
            MetricsFile(out / "metrics.csv", steps_done), run, settings.trainer.log_every_n_steps
        ),
        Progress(steps_done, prepared.total_steps),
        Pictures(out / "pictures", run),
    ]
    process.team.from_leader(_Briefing(prepared.data.sets, settings.module, steps_done))
    with process.termination.deferred():
        _fit(process, module, prepared.data, steps_done, _Output(monitors, export, run.id))
    return run


def _follow(process: _Process) -> None:
    """Trains as any other rank. DDP copies rank 0's starting weights and buffers to it."""
    model, settings = process.model, process.settings
    with process.termination.deferred():
        briefing = process.team.from_leader(cast(_Briefing | None, None))
        if briefing is not None:
            seed_everything(settings.seed, verbose=False)
            module = model.module(briefing.module_settings, None)
            data = model.data(
                briefing.module_settings, briefing.sets, settings.loader, settings.seed
            )
            _fit(process, module, data, briefing.steps_done, _Output([], lambda *_: None, ""))


@dataclass(frozen=True)
class _Output:
    monitors: list[Callback]
    export: Export
    wandb_id: str


def _fit(
    process: _Process,
    module: TrainableModule,
    data: ShardDataModule,
    steps_done: int,
    output: _Output,
) -> None:
    settings, team, options = process.settings, process.team, process.settings.trainer
    folder, steps_per_epoch = settings.out / CHECKPOINTS, data.steps_per_epoch(team.size)
    about = {
        "wandb_id": output.wandb_id,
        "model": process.model.name,
        "network": plain(asdict(settings.module.network)),
        "processes": team.size,
    }
    checkpoints = Checkpoints(
        folder, options.checkpoint_every_s, about, output.export, team, process.termination
    )
    callbacks, parallel = [SeedEachStep(settings.seed), *output.monitors, checkpoints], {}
    if team.size > 1:
        strategy = TeamStrategy(team)
        callbacks.insert(0, strategy.validation)
        parallel = {
            "strategy": strategy,
            "devices": options.devices,
            "num_nodes": options.num_nodes,
        }
    trainer = make_trainer(
        options,
        max_steps=options.total_steps(steps_per_epoch),
        gradient_clip_val=options.gradient_clip_val,
        check_val_every_n_epoch=None,  # counted in steps, so that the last one can be validated
        val_check_interval=options.val_check_interval
        or options.check_val_every_n_epoch * steps_per_epoch,
        callbacks=callbacks,
        **parallel,
    )
    # Lightning's SIGTERM handler starts a broadcast wherever the signal finds the process, and the
    # other processes then mistake it for gradients. It has no switch.
    vars(trainer._signal_connector)["register_signal_handlers"] = lambda: None
    data.limit_val_batches = options.limit_val_batches
    data.for_gpu = chosen_device(options) == "cuda"
    trainer.fit(module, data, ckpt_path=folder / LAST if steps_done else None, weights_only=True)


def _open_run(process: _Process, prepared: Prepared, held: ExitStack) -> wandb.Run:
    settings, record = prepared.settings, prepared.record
    # W&B's start, if interrupted, can leave a lock held that its own thread then waits for.
    with process.termination.deferred():
        tracked = tracked_run(settings.out, "train", asdict(settings), record.wandb_id)
        run = held.enter_context(tracked)
        record.wandb_id, record.finished_at = run.id, None  # a sweep's agent chooses its own id
        record.save(settings.out)
        use_data(run, prepared.data.sets.manifests)
    return run


def _exporter(process: _Process, prepared: Prepared) -> Export:
    name, settings, network = process.model.name, process.settings, prepared.module.network
    hardware = {
        "device": chosen_device(settings.trainer),
        "precision": chosen_precision(settings.trainer),
        "processes": process.team.size,
    }
    recipe = start_recipe(name, settings, prepared.data.sets, prepared.record.commands, hardware)

    def export(step: int, metrics: dict[str, float]) -> None:
        path = weights_file(settings.out, name)
        save_weights(path, name, settings.module.network, network.learned_state())
        write_recipe(recipe, path, step, metrics)

    return export


def _advice(out: Path) -> str:
    return f"Continue with resume={out}." if (out / SETTINGS_NAME).is_file() else "Start it again."


@contextmanager
def _explained(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        where = error.filename or out
        raise ShowonceError(f"{where}: {error.strerror}. Make room. {_advice(out)}") from error
